# shellcheck shell=bash
# For scripts/setup: what only some tests need, and they can do without. Most take Debian and root.

# shellcheck source=scripts/lib/common.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"
declare install

rocm_6_package=hip-runtime-amd=6.3.3
# The tests hold gtime's declarations against these.
newest_header_wheels=(nvidia-cuda-runtime==13.5.76 nvidia-nvml-dev==13.5.79
  nvidia-cuda-crt==13.5.79 nvidia-cublas==13.11.0.59 nvidia-nccl-cu13==2.32.7
  rocm-bindings-hip==10.0.0.0.1.2 rocm-bindings-libraries==10.0.0.0.1.2
  rocm-bindings-systems==10.0.0.0.1.2)

has_rocm_5() { [[ -x /usr/bin/hipcc && $(ldconfig_list) == *librocrand.so.1* ]]; }

ldconfig_list() { PATH=$PATH:/sbin ldconfig --print-cache; }

install_rocm5() {
  has_rocm_5 && return
  can_use_apt || return
  announce "with apt"
  list_item "ROCm 5.2" "hipcc librocrand1"
  $install || return
  apt_get update || true
  # The tests know the ways of this one release, which Debian 12 has.
  [[ $(LC_ALL=C apt-cache policy hipcc) == *'Candidate: 5.2.'* ]] &&
    apt_get install -y --no-install-recommends hipcc librocrand1 >/dev/null
}

# Its programs are compiled by ROCm 5's hipcc. In a subshell, since a failure to fetch micromamba must
# not end the script.
install_rocm6() (
  has_rocm_5 || return
  [[ -e $deps/rocm6/lib/libamdhip64.so.6 ]] && return
  announce "from conda-forge into .deps/rocm6"
  list_item "ROCm 6.3" "$rocm_6_package"
  $install && conda_install "$deps/rocm6" "$rocm_6_package"
)

# Only declarations are read, so one platform's wheels serve every machine.
install_headers() {
  local folder=$deps/newest-headers
  [[ -f $folder/wheels && $(<"$folder/wheels") == "${newest_header_wheels[*]}" ]] && return
  announce "from PyPI into .deps/newest-headers"
  list_item "newest headers" "${newest_header_wheels[*]}"
  $install || return
  rm -rf "$folder"
  PIP_ROOT_USER_ACTION=ignore python3 -m pip install --quiet --disable-pip-version-check --no-deps \
    --no-compile --only-binary :all: --python-version 3.11 --platform manylinux2014_x86_64 \
    --platform manylinux_2_27_x86_64 --no-cache-dir --target "$folder" "${newest_header_wheels[@]}" &&
    rm -rf "$folder"/nvidia/*/lib &&
    echo "${newest_header_wheels[*]}" >"$folder/wheels"
}

# with_apt TITLE PACKAGE...
with_apt() {
  can_use_apt || return
  announce "with apt"
  list_item "$1" "${*:2}"
  $install || return
  [[ -n $(apt_candidate "$2") ]] || apt_get update || true
  apt_get install -y --no-install-recommends "${@:2}" >/dev/null
}

# unpack FOLDER ARCHITECTURE PACKAGE...: into .deps. Another architecture gets lists of its own, so
# that the machine's apt need not know it.
unpack() (
  local work file get=(apt-get -qq -o APT::Sandbox::User=root)
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  mkdir -p "$work/partial" "$deps/$1" && cd "$work" || return
  if [[ $2 != "$(dpkg --print-architecture)" ]]; then
    get+=(-o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "Dir::State::Lists=$work"
      -o "Dir::Cache=$work" -o Dir::State::status=/dev/null)
    "${get[@]}" update || return
  fi
  "${get[@]}" download "${@:3}" || return
  for file in *.deb; do dpkg --extract "$file" "$deps/$1" || return; done
)

has_viewers() { have chromium-headless-shell && [[ -f /usr/share/perl5/Devel/NYTProf/flamegraph.pl ]]; }

# Debian has flamegraph.pl only within a profiler for Perl.
install_viewers() {
  has_viewers || with_apt viewers chromium-headless-shell fonts-dejavu-core libdevel-nytprof-perl
}

has_integrations() {
  have mpirun && have tmux && have java && have node && have musl-gcc &&
    /usr/bin/python3 -c 'import test.test_ctypes' && [[ -x $deps/prometheus/usr/bin/promtool ]]
}

# Prometheus is only unpacked, since installing it would start a server on this machine.
install_integrations() {
  has_integrations 2>/dev/null && return
  with_apt integrations openmpi-bin tmux default-jre-headless nodejs musl-tools python3 \
    '^libpython3\.[0-9]+-testsuite$' &&
    unpack prometheus "$(dpkg --print-architecture)" prometheus
}

install_shells() { { have zsh && have fish && have groff && have lexgrog; } || with_apt shells fish zsh man-db; }

install_aarch64() {
  have aarch64-linux-gnu-g++ && have qemu-aarch64-static && [[ -f $deps/aarch64/usr/include/zlib.h ]] && return
  with_apt aarch64 qemu-user-static g++-aarch64-linux-gnu &&
    unpack aarch64 arm64 lib{dw,elf,event,gmock,gtest,lz4,ncurses,sqlite3,zstd}-dev zlib1g-dev
}
