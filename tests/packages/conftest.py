"""Options and fixtures. Each package is installed once, outside the checkout."""

import functools
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("demo", "installations", "terminal")

import installations  # noqa: E402

PORTABLE_WAYS = ["tarball", "deb", "wheel"]


def pytest_addoption(parser):
    root = installations.ROOT
    parser.addoption("--build", type=Path, default=root / "build", help="the build, with its demo")
    parser.addoption("--packages", type=Path, default=root / "build-packages/tested")
    parser.addoption("--no-skips", action="store_true", help="fail a test that lacks a program")


@pytest.fixture(scope="session")
def build(request):
    return request.config.getoption("--build").resolve()


@pytest.fixture(scope="session")
def packages(request):
    return request.config.getoption("--packages").resolve()


@pytest.fixture(scope="session")
def needs(request):
    report = pytest.fail if request.config.getoption("--no-skips") else pytest.skip
    return lambda name: shutil.which(name) or report(f"{name} is not installed; see scripts/setup")


@pytest.fixture(scope="session")
def install(build, packages, needs, tmp_path_factory):
    @functools.cache
    def prefix_of(way):
        if way == "deb":
            needs("dpkg")
        origin = build if way == "build" else packages
        folder = tmp_path_factory.mktemp(way)
        return getattr(installations, f"install_{way}")(origin, folder)

    return prefix_of


@pytest.fixture(params=["build", *PORTABLE_WAYS])
def prefix(request, install):
    return install(request.param)


@pytest.fixture(params=PORTABLE_WAYS)
def portable_prefix(request, install):
    return install(request.param)


@pytest.fixture
def tarball(install):
    return install("tarball")


@pytest.fixture
def record_demo(build, tmp_path):
    """Times the demo with the gtime-run of a prefix, and returns the run."""

    def record(prefix):
        run = tmp_path / "demo.gtime"
        command = [prefix / "bin/gtime-run", "-o", run, build / "demo/gtime-demo"]
        installations.output_of(*command, cwd=tmp_path, LD_LIBRARY_PATH=build / "sim")
        return run

    return record
