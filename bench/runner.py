"""Runs programs plainly, under gtime or under CUPTI, and reads what they leave."""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from results import BenchError

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests/gpu"))

import cupti  # noqa: E402

Json = dict[str, Any]
Command = Sequence[object]

BUDGET = "1%"


@dataclass
class Output:
    lines: list[Json]
    stderr: str
    wall_ns: int


def environment(variables: Mapping[str, str]) -> dict[str, str]:
    return {k: v for k, v in os.environ.items() if not k.startswith("GTIME_")} | dict(variables)


def kill_group(process: subprocess.Popen[Any]) -> None:
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def execute(command: Command, variables: Mapping[str, str], limit_s: float) -> tuple[str, str, int]:
    """Returns stdout, stderr and the wall time."""
    words = [str(word) for word in command]
    began_ns = time.perf_counter_ns()
    process = subprocess.Popen(
        words,
        env=environment(variables),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    )
    # A wait with a timeout polls, which would round the wall time up by as much as 50 ms.
    watchdog = threading.Timer(limit_s, kill_group, [process])
    watchdog.start()
    try:
        stdout, stderr = process.communicate()
        wall_ns = time.perf_counter_ns() - began_ns
    finally:
        watchdog.cancel()
        kill_group(process)
    if process.returncode != 0:
        late = wall_ns > limit_s * 1e9
        how = f"took over {limit_s:.0f} s" if late else f"ended with status {process.returncode}"
        raise BenchError(f"{shlex.join(words)} {how}\n{stderr[-2000:]}".rstrip())
    return stdout, stderr, wall_ns


@dataclass
class Runner:
    """The build that is measured, the options of this benchmark run, and ways to run programs."""

    build: Path
    scratch: Path
    workloads: list[str] | None
    measurements: list[str]
    timing: str | None
    budget_seconds: float
    repeats: int | None
    scale: float  # of every length of time and count of launches
    cases: str = ""
    simulated: bool = False

    def folder(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.scratch))

    def program(self, name: str, *arguments: object) -> Command:
        return [self.build / "bench" / name, *arguments]

    def run(
        self, command: Command, variables: Mapping[str, str] | None = None, limit_s: float = 30
    ) -> Output:
        stdout, stderr, wall_ns = execute(command, variables or {}, limit_s)
        return Output([json.loads(line) for line in stdout.splitlines()], stderr, wall_ns)

    def gtime_run(self, run: Path, *flags: str) -> list[object]:
        timing = ["--timing", self.timing] if self.timing else []
        return [self.build / "bin/gtime-run", "-o", run, *timing, *flags, "--"]

    def report(self, run: Path, *flags: str) -> Json:
        command = [self.build / "bin/gtime", "report", "--format", "json", *flags, run]
        report: Json = json.loads(execute(command, {}, 30)[0])
        if report["launches"] + report["copy_totals"]["launches"] == 0:
            raise BenchError(f"gtime saw no launch in {run}: {report['warnings']}")
        return report

    def has_cupti(self) -> bool:
        """The simulated driver loads no tracer."""
        return not self.simulated and (self.build / "tests/libcupti_tracer.so").exists()

    def cupti_variables(self, trace: Path | None = None) -> dict[str, str]:
        """Without a folder the tracer works as hard, but writes nothing."""
        if not self.has_cupti():
            raise BenchError("this needs a real GPU, and a build made where there is CUPTI")
        folder = {"CUPTI_TRACER_FOLDER": str(trace)} if trace else {}
        return cupti.tracer_variables(self.build) | folder

    def library_variables(self) -> dict[str, str]:
        """The tracer's library path can select another cuBLAS, so every worker must have it."""
        return {"LD_LIBRARY_PATH": cupti.toolkit_library_path()}
