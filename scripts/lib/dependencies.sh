# shellcheck shell=bash
# The table of dependencies, and the probes that tell whether each is there.

# shellcheck source=scripts/lib/common.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/common.sh"

# A toolchain row must match the compiler and its C library, so conda-forge supplies all of those
# rows or none. In the apt column, a/b is the first of the two that the release has.
dependency_table() {
  cat <<'TABLE'
name          | for   | kind      | probe                          | apt                               | conda-forge
g++           | build | toolchain | has_compiler                   | g++                               | gxx=12 binutils sysroot_linux-64=2.28
CMake         | build | separate  | has_version cmake 3.22         | cmake                             | cmake>=3.22
Ninja         | build | separate  | have ninja                     | ninja-build                       | ninja
fmt           | build | toolchain | has_header fmt/format.h        | libfmt-dev                        | fmt=10
CLI11         | build | toolchain | has_header CLI/CLI.hpp         | libcli11-dev                      | cli11=2
nlohmann-json | build | toolchain | has_header nlohmann/json.hpp   | nlohmann-json3-dev                | nlohmann_json=3
msgpack-cxx   | build | toolchain | has_header msgpack.hpp         | libmsgpack-cxx-dev/libmsgpack-dev | msgpack-cxx=7
xxHash        | build | toolchain | has_header xxhash.h            | libxxhash-dev                     | xxhash=0.8
libelf        | build | toolchain | has_library libelf.a           | libelf-dev                        | elfutils=0.194
libdw         | build | toolchain | has_library libdw.a            | libdw-dev                         | elfutils=0.194
LZ4           | build | toolchain | has_library liblz4.a           | liblz4-dev                        | lz4-c-static
zlib          | build | toolchain | has_library libz.a             | zlib1g-dev                        | zlib
zstd          | build | toolchain | has_library libzstd.a          | libzstd-dev                       | zstd-static
SQLite        | build | toolchain | has_header sqlite3.h           | libsqlite3-dev                    | libsqlite=3
libevent      | build | toolchain | has_header event2/http.h       | libevent-dev                      | libevent=2.1
ncurses       | build | toolchain | has_header curses.h            | libncurses-dev                    | ncurses
LLVM headers  | build | separate  | has_demangler                  | llvm-22-dev/llvm-21-dev           | llvmdev=22.1
CUDA headers  | build | wheel     | find_cuda_headers              | python3-pip                       | cuda-cudart-dev_linux-64=13.0 cuda-nvtx-dev=13.0
GoogleTest    | test  | toolchain | has_header gtest/gtest.h       | libgtest-dev                      | gtest=1.14
GoogleMock    | test  | toolchain | has_header gmock/gmock.h       | libgmock-dev                      | gmock=1.14
Python        | test  | separate  | has_python                     | python3 python3-venv              | python=3.12
git           | test  | separate  | have git                       | git                               | git
ccache        | test  | separate  | have ccache                    | ccache                            | ccache
clang-format  | lint  | separate  | have clang-format-14           | clang-format-14                   | clang-format-14
clang-tidy    | lint  | separate  | have clang-tidy-22             | clang-tidy-22                     | clang-tools=22.1 clang-22
ShellCheck    | lint  | separate  | has_version shellcheck 0.8     | shellcheck                        | shellcheck
TABLE
}

compiler() { "${CXX:-c++}" "$@"; }

has_version() {
  local found
  found=$("$1" --version | grep -Eo '[0-9]+(\.[0-9]+)+') || return
  printf '%s\n' "$2" "${found%%$'\n'*}" | sort --version-sort --check=quiet
}

has_compiler() {
  compiler -std=c++20 -fsyntax-only -x c++ - <<'CODE'
#include <version>
static_assert(_GLIBCXX_RELEASE >= 11);
CODE
}

has_header() {
  if has_conda_toolchain; then
    [[ -f $conda/include/$1 ]]
  elif have "${CXX:-c++}"; then
    printf '#if !__has_include(<%s>)\n#error\n#endif\n' "$1" | compiler -E -x c++ -
  else
    [[ -f /usr/include/$1 ]]
  fi
}

has_archive() { [[ $(compiler -print-file-name="$1") == /* ]]; }

has_library() {
  if has_conda_toolchain; then [[ -f $conda/lib/$1 ]]; else has_archive "$1"; fi
}

has_demangler() {
  compgen -G '/usr/lib/llvm-2[1-9]/include/llvm/Demangle' || [[ -d $conda/include/llvm/Demangle ]]
}

has_python() { has_version python3 3.10 && python3 -c 'import ensurepip, venv'; }

# read_row ROW: sets name, kind, apt and conda_forge, which the caller declares.
read_row() {
  # shellcheck disable=SC2034
  IFS='|' read -r name _ kind _ apt conda_forge <<<"$1"
}

# rows_for PURPOSE...: prints the rows that these purposes need, without their padding.
rows_for() {
  local IFS='|'
  dependency_table | sed 's/ *| */|/g' | grep -E "^[^|]*\|($*)\|"
}

is_installed() {
  local probe words
  IFS='|' read -r _ _ _ probe _ <<<"$1"
  read -ra words <<<"$probe"
  "${words[@]}" </dev/null &>/dev/null
}
