"""The tarball on glibc 2.28 itself: the loader and the libraries of the toolchain's sysroot."""

import re
import shutil

import demo
import pytest
from installations import PORTABLE, install_tarball, only, output_of

COMPILER = "bin/*-conda-linux-gnu-g++"


@pytest.fixture(scope="module")
def glibc():
    folder = only(PORTABLE, "*/sysroot/lib64")
    banner = output_of(folder / "ld-2.28.so", "--library-path", folder, folder / "libc.so.6")
    assert "version 2.28" in banner
    return folder


@pytest.fixture(scope="module")
def old_prefix(packages, glibc, tmp_path_factory):
    prefix = install_tarball(packages, tmp_path_factory.mktemp("old"))
    # A command finds ../lib from /proc/self/exe, which is the loader if that is what was run.
    shutil.copy(glibc / "ld-2.28.so", prefix / "bin")
    return prefix


@pytest.fixture(scope="module")
def old_build(old_prefix, tmp_path_factory):
    """The demo and the simulated driver for that glibc, from the source that the package holds."""
    source = tmp_path_factory.mktemp("source")
    output_of("tar", "-xf", old_prefix / "share/licenses/gtime/gtime-source.tar.gz", "-C", source)
    headers = only(PORTABLE, "wheels/nvidia_cuda_runtime*"), only(PORTABLE, "wheels/nvidia_nvtx*")
    for wheel in headers:
        shutil.unpack_archive(wheel, source / ".deps/cuda", "zip")
    # Unoptimised, which compiles several times as fast.
    options = ["-GNinja", "-DCMAKE_BUILD_TYPE=None", "-DGTIME_BUILD_TESTS=OFF"]
    toolchain = {"CXX": only(PORTABLE, COMPILER), "CMAKE_PREFIX_PATH": PORTABLE}
    output_of("cmake", "-S", source, "-B", source / "build", *options, **toolchain)
    output_of("cmake", "--build", source / "build", "--target", "gtime_demo")
    return source / "build"


def test_nothing_comes_from_this_machine(old_prefix, glibc):
    for file in ("bin/gtime", "bin/gtime-run", "lib/libgtime.so"):
        command = [old_prefix / "bin/ld-2.28.so", "--list", old_prefix / file]
        paths = re.findall(r"=> (.*) \(0x", output_of(*command, LD_LIBRARY_PATH=glibc))
        assert f"{glibc}/libc.so.6" in paths
        assert [
            path for path in paths if not path.startswith((f"{glibc}/", f"{old_prefix}/"))
        ] == []


def test_it_times_a_program(old_prefix, old_build, glibc, tmp_path):
    loader = old_prefix / "bin/ld-2.28.so"

    def run(command, *arguments):
        variables = {"LD_LIBRARY_PATH": f"{glibc}:{old_build}/sim", "LD_BIND_NOW": 1}
        return output_of(
            loader, old_prefix / "bin" / command, *arguments, cwd=tmp_path, **variables
        )

    run("gtime-run", "--stacks", loader, old_build / "demo/gtime-demo")
    demo.assert_all_counted(run("gtime", "report", "--format", "json"))
    assert "demo::Gpu::launch" in run("gtime", "report", "--by", "site")
