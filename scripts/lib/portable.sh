# shellcheck shell=bash
# The toolchain of scripts/package, in .deps/portable: conda-forge's, for glibc 2.28. No other script
# builds with it.

# shellcheck source=scripts/lib/dependencies.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/dependencies.sh"

portable=$deps/portable
# The build requirements of pyproject.toml, so that packing needs no network.
# shellcheck disable=SC2034
portable_wheels=$portable/wheels

# This build of SQLite does without ICU, which would add 35 MB to each package.
portable_sqlite=libsqlite=3.54.1=h0737f62_100

portable_packages() {
  rows_for build | awk -F '|' '$3 != "wheel" { print $6 }' | tr ' ' '\n' | sort -u |
    sed "s/^libsqlite=.*/$portable_sqlite/"
  printf '%s\n' python=3.12 pip
}

# What the folder was made from.
portable_contents() {
  portable_packages
  grep '^requires = ' "$root/pyproject.toml"
}

has_portable_toolchain() { portable_contents | cmp --quiet - "$portable/contents.txt"; }

portable_pip() { "$portable/bin/python" -I -m pip --disable-pip-version-check "$@"; }
