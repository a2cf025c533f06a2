"""Runs each program once plainly and once under gtime and CUPTI together, for all its tests."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cupti
import pytest

TIMEOUT_S = 120
# Processes that share a GPU get slices of its time, so only the rest run side by side.
RUN_ALONE = ["static", "shared", "per_thread", "resnet", "compile", "jax", "cupy"]
WITH_GRAPHS = ["graph", "reduce_overhead", "jax_buffers", "generate"]
RUN_TOGETHER = [*WITH_GRAPHS, "libraries", "fork", "spawn", "pool", "torch_profiler"]


@dataclass
class Outcome:
    plain_stdout: str
    stdout: str
    summary: str
    report: dict
    trace: cupti.Trace


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, default=Path(__file__).parents[2] / "build")


def run(command, variables, status=0):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GTIME_")}
    environment |= {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "COLUMNS": "120", **variables}
    with subprocess.Popen(
        command,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    assert process.returncode == status, f"{command}\n{stderr}"
    return stdout, stderr


class Programs:
    def __init__(self, build, folder):
        self.build = build
        self.folder = folder
        self.plain = {}
        self.timed = {}

    def command(self, name):
        if name in ("static", "shared", "per_thread"):
            return [self.build / f"tests/runtime_app_{name}"]
        return [sys.executable, Path(__file__).with_name("workloads.py"), name]

    def run_plain(self, name):
        is_shared = name == "shared"
        variables = {"LD_LIBRARY_PATH": cupti.toolkit_library_path()} if is_shared else {}
        return run(self.command(name), variables)[0]

    def run_timed(self, name):
        folder = self.folder / name
        folder.mkdir()
        # CUPTI serves one client at a time.
        variables = {} if name == "torch_profiler" else cupti.tracer_variables(self.build)
        variables["CUPTI_TRACER_FOLDER"] = str(folder)
        gtime_run = [self.build / "bin/gtime-run", "-o", folder / "run"]
        # By default, gtime instruments no graph and launches no stamp beside a profiler.
        gtime_run += ["--graphs", "every", "--timing", "stamps"]
        stdout, summary = run(gtime_run + self.command(name), variables)
        report, _ = run([self.build / "bin/gtime", "report", "--format=json", folder / "run"], {})
        return stdout, summary, json.loads(report), cupti.read_trace(folder)

    def run_all(self, names):
        with ThreadPoolExecutor(max_workers=12) as pool:
            self.plain = {n: pool.submit(self.run_plain, n) for n in names}
            self.timed = {n: pool.submit(self.run_timed, n) for n in names if n in RUN_TOGETHER}
        with ThreadPoolExecutor(max_workers=1) as pool:
            self.timed |= {n: pool.submit(self.run_timed, n) for n in names if n in RUN_ALONE}


@pytest.fixture(scope="session")
def programs(request, tmp_path_factory):
    programs = Programs(request.config.getoption("build").resolve(), tmp_path_factory.mktemp("gpu"))
    items = [item for item in request.session.items if "outcome" in item.fixturenames]
    programs.run_all({item.callspec.params["outcome"] for item in items})
    return programs


@pytest.fixture
def outcome(request, programs):
    return Outcome(programs.plain[request.param].result(), *programs.timed[request.param].result())


@pytest.fixture(scope="session")
def app(request, tmp_path_factory):
    # It imports this module.
    from streams import App

    return App(request.config.getoption("build").resolve(), tmp_path_factory)
