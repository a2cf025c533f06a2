# shellcheck shell=bash
# What every script shares: the checkout's folders, messages, and the tools to use.

root=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/../.." && pwd -P)
deps=$root/.deps
conda=$deps/conda
venv=$deps/venv
conda_cxx=$conda/bin/x86_64-conda-linux-gnu-g++
script=scripts/${0##*/}

say() { printf '%s: %s\n' "$script" "$*" >&2; }

die() {
  say "$@"
  exit 1
}

refuse() {
  say "$*; see $script --help"
  exit 2
}

have() { command -v "$1" >/dev/null; }

has_conda_toolchain() { [[ -x $conda_cxx ]]; }

# Puts what scripts/setup installed in the checkout before the machine's own tools.
use_deps() {
  PATH=$conda/bin:$PATH
  hash -r
  if has_conda_toolchain; then
    export CXX=$conda_cxx CC=${conda_cxx%++}cc CMAKE_PREFIX_PATH=$conda
  fi
}

venv_python() { "$venv/bin/python" "$@"; }

# Prints the first folder with driver headers that are new enough.
find_cuda_headers() {
  local folder version
  local folders=("$deps/cuda/nvidia/cu13/include" "$conda/targets/x86_64-linux/include"
    "${CUDA_HOME:-/usr/local/cuda}/include" "${CUDA_PATH:-/usr/local/cuda}/include"
    /usr/local/cuda/include)
  # conda-forge's compiler has its own C library, which the headers in /usr/include would hide.
  has_conda_toolchain || folders+=(/usr/include)
  for folder in "${folders[@]}"; do
    [[ -f $folder/cuda.h && -f $folder/cudaTypedefs.h && -d $folder/nvtx3 ]] || continue
    version=$(sed -n 's/^#define CUDA_VERSION \([0-9]*\).*/\1/p' "$folder/cuda.h")
    if ((version >= 13000)); then
      printf '%s\n' "$folder"
      return
    fi
  done
  return 1
}

failed_steps=()

# step TITLE COMMAND...: a failure is kept for finish_steps, so that one run shows them all.
step() {
  local title=$1 start=$SECONDS status=0
  shift
  say "== $title"
  "$@" || status=$?
  if ((status == 0)); then
    say "$title: passed in $((SECONDS - start)) s"
  else
    say "$title: FAILED with status $status after $((SECONDS - start)) s"
    failed_steps+=("$title")
  fi
}

finish_steps() {
  ((${#failed_steps[@]} > 0)) || return 0
  local list
  printf -v list '%s, ' "${failed_steps[@]}"
  die "failed: ${list%, }"
}
