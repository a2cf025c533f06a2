"""Options, markers and the fixtures of the end-to-end tests."""

import shutil
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("exports", "harness", "jobs", "rocm", "running")

DEFAULT_BUILD = Path(__file__).resolve().parents[2] / "build"


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, default=DEFAULT_BUILD, help="the build folder to test")
    parser.addoption("--gpu", action="store_true", help="use the real driver, not the simulated")
    parser.addoption("--sanitized", choices=["asan", "tsan"], help="the build's sanitizer")
    parser.addoption("--kills", type=int, default=8, help="how often to kill a program at random")
    parser.addoption("--attaches", type=int, default=12, help="how often to attach to one job")
    parser.addoption("--mutants", type=int, default=70, help="how many mutated runs to read")
    parser.addoption("--no-skips", action="store_true", help="fail a test that lacks a program")
    parser.addoption("--defer-to", type=Path, help="list there the tests to repeat on their own")


def pytest_configure(config):
    for marker in (
        "simulator_only: needs the simulator's controls, or has no use for a GPU",
        "unsanitized: cannot run on a build with a sanitizer",
        "commands_only: tests the commands, which ThreadSanitizer's build does not instrument",
        "rocm6: runs on ROCm 6, which is a stage of its own in scripts/test",
        "viewer: reads an export with a viewer, which is a stage of its own in scripts/test",
    ):
        config.addinivalue_line("markers", marker)


def pytest_collection_modifyitems(config, items):
    for item in items:
        if "rocm" in item.fixturenames:
            # AMD's libraries are not instrumented, so the sanitizers get the fake runtime.
            item.add_marker("simulator_only")
            item.add_marker("unsanitized")
            if item.callspec.params["rocm"] == 6:
                item.add_marker("rocm6")
    options = {"simulator_only": "--gpu", "unsanitized": "--sanitized"}
    unwanted = [marker for marker, option in options.items() if config.getoption(option)]
    if config.getoption("--sanitized") == "tsan":
        unwanted.append("commands_only")
    deselected = [item for item in items if any(map(item.get_closest_marker, unwanted))]
    config.hook.pytest_deselected(items=deselected)
    items[:] = [item for item in items if item not in deselected]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Tests that share the cores hold one another up, and the simulated GPU keeps real time. So a
    test that fails on what it measured is judged by a run on its own."""
    report = yield
    deferred = item.config.getoption("--defer-to")
    if not deferred or not report.failed or not call.excinfo or call.when == "teardown":
        return report
    from harness import FINAL_CHECKS

    if FINAL_CHECKS.isdisjoint(entry.frame.code.raw for entry in call.excinfo.traceback):
        with deferred.open("a") as tests:
            print(item.nodeid, file=tests)
        cause = call.excinfo.exconly().splitlines()[0][:200]
        report.outcome, report.wasxfail = "skipped", f"to be repeated alone, after {cause}"
    return report


@pytest.fixture(scope="session")
def lacks(request):
    """Call it with the name of what a test needs and this machine does not have."""
    report = pytest.fail if request.config.getoption("--no-skips") else pytest.skip
    return lambda name: report(f"{name} is not installed; see scripts/setup")


@pytest.fixture
def installed(lacks):
    """Gives the path of a program from another package."""
    unpacked = DEFAULT_BUILD.with_name(".deps") / "prometheus/usr/bin"
    return lambda name: shutil.which(name, path=unpacked) or shutil.which(name) or lacks(name)


@pytest.fixture(scope="session")
def container():
    """What runs a command as process 1, with mounts of its own."""
    words = ["unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc"]
    if subprocess.run([*words, "true"], check=False).returncode != 0:
        pytest.skip("this machine allows no namespaces")
    return words


@pytest.fixture(params=[5, 6], ids=["rocm5", "rocm6"])
def rocm(request, gtime, lacks):
    """As `gtime`, on one of AMD's real runtimes above the stand-in for the HSA library."""
    from rocm import Rocm

    if not (gtime.build / f"rocm/{request.param}").exists():
        lacks(f"ROCm {request.param}")
    return Rocm(gtime.build, gtime.folder, request.param)


@pytest.fixture
def gtime(request, tmp_path):
    # Imported late, so that pytest can explain the harness's failed assertions.
    from harness import Gtime, Tolerance, is_emulated

    build = request.config.getoption("--build").resolve()
    Tolerance.judges_times = not is_emulated(build / "tests/scenarios")
    if request.config.getoption("--sanitized"):
        Tolerance.usual = Tolerance.SANITIZED
    if not (build / "tests/scenarios").exists():
        pytest.exit(f"{build} holds no built tests; run scripts/build or pass --build=DIR")
    return Gtime(build, tmp_path, on_gpu=request.config.getoption("--gpu"))


@pytest.fixture(params=["cuda", pytest.param("hip", marks=pytest.mark.simulator_only)])
def steps(request, gtime):
    from harness import Steps

    return Steps(gtime, request.param)


@pytest.fixture
def cuda_steps(gtime):
    from harness import Steps

    return Steps(gtime, "cuda")


@pytest.fixture
def trained(cuda_steps):
    from exports import TRAINING

    cuda_steps.run(TRAINING)
    return cuda_steps.gtime
