"""The packages need nothing of a machine but glibc 2.28."""

import platform
import re

from installations import only, output_of

GLIBC = re.compile(r"lib(c|dl|m|pthread|rt)\.so\.\d|ld-linux-.*")


def bundled(prefix):
    return [file for file in prefix.glob("libexec/gtime/*") if file.name != "libgtime.so"]


def standalone(prefix):
    return [
        prefix / "bin/gtime-run",
        prefix / "lib/libgtime.so",
        *prefix.glob("libexec/gtime/libgtime.so"),
    ]


def binaries(prefix):
    return [prefix / "bin/gtime", *standalone(prefix), *bundled(prefix)]


def dynamic_entries(file, kind):
    return re.findall(rf"\((?:{kind})\).*\[(.*)\]", output_of("readelf", "-d", file, LC_ALL="C"))


def other_than_glibc(file):
    needed = dynamic_entries(file, "NEEDED")
    assert "libc.so.6" in needed
    return {name for name in needed if not GLIBC.fullmatch(name)}


def test_no_symbol_is_newer_than_glibc_2_28_or_private(portable_prefix):
    for file in binaries(portable_prefix):
        versions = set(
            re.findall(r"Name: GLIBC_(\S+)", output_of("readelf", "-VW", file, LC_ALL="C"))
        )
        assert versions
        for version in versions:
            assert re.fullmatch(r"[\d.]+", version), file
            assert [int(number) for number in version.split(".")] <= [2, 28], file


def test_what_runs_with_a_users_program_needs_glibc_alone(portable_prefix):
    for file in standalone(portable_prefix):
        assert other_than_glibc(file) == set()
        assert dynamic_entries(file, "RPATH|RUNPATH") == []


def test_gtime_brings_the_rest_and_no_more(portable_prefix):
    needed = set().union(*map(other_than_glibc, binaries(portable_prefix)))
    assert needed == {file.name for file in bundled(portable_prefix)}
    command = portable_prefix / "bin/gtime"
    assert dynamic_entries(command, "RPATH|RUNPATH") == ["$ORIGIN/../libexec/gtime"]
    loaded = output_of(command, LD_TRACE_LOADED_OBJECTS=1)
    for name in needed:
        assert f"{name} => {portable_prefix}/" in loaded


def test_the_packages_say_what_they_need(packages, needs):
    machine = platform.machine()
    assert only(packages, "*.whl").name.endswith(f"-py3-none-manylinux_2_28_{machine}.whl")
    assert only(packages, "*.tar.gz").name.endswith(f"-{machine}-glibc2.28.tar.gz")
    architecture = output_of(needs("dpkg"), "--print-architecture").strip()
    fields = output_of("dpkg", "--field", only(packages, "*.deb")).splitlines()
    assert {"Package: gtime", f"Architecture: {architecture}", "Depends: libc6 (>= 2.28)"} <= set(
        fields
    )
