"""How fast a long run is reported and exported, and in how much memory. It needs no GPU."""

import os
import subprocess
import time
from pathlib import Path

from results import BenchError, Results, show
from runner import Command, Runner, environment

LAUNCHES = 10_000_000
KERNELS = 200
MIB = 2**20
# Nanoseconds a launch.
LIMITS = {"t.pftrace": 1000, "t.json": 1000, "t.json.gz": 1000, "t.html": 1000, "t.sqlite": 3333}
TRACES = ["t.pftrace", "t.json", "t.json.gz"]
TABLES = ["csv", "markdown", "nsys-csv", "rocprof-csv", "folded"]


def cost_of(command: Command) -> tuple[int, int]:
    """The wall time, and the most resident bytes."""
    began_ns = time.perf_counter_ns()
    words = [str(word) for word in command]
    with subprocess.Popen(
        words, env=environment({}), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
        wall_ns = time.perf_counter_ns() - began_ns
        if status != 0 and process.stderr:
            raise BenchError(process.stderr.read().decode(errors="replace"))
    return wall_ns, usage.ru_maxrss * 1024


def measure_run(
    runner: Runner, results: Results, run: Path, launches: int, keeps_traces: bool
) -> None:
    gtime = runner.build / "bin/gtime"
    results.figure("report", cost_of([gtime, "report", run])[0], "ms", limit=200e6)
    slowest_ns = max(cost_of([gtime, "export", "--format", name, run])[0] for name in TABLES)
    results.figure("the slowest table", slowest_ns, "ms", limit=launches * 1000)
    for name, limit_ns in LIMITS.items():
        file = run.parent / name
        if name in TRACES and not keeps_traces:
            file.symlink_to(os.devnull)
        wall_ns, peak = cost_of([gtime, "export", "-o", file, run])
        size = file.stat().st_size
        file.unlink()
        detail = f"{show(size, 'MiB')} written" if size else "written to /dev/null"
        results.figure(f"{name}, a launch", wall_ns / launches, "ns", detail, limit=limit_ns)
        results.figure(f"{name}, memory", peak, "MiB", limit=256 * MIB)
        if name == "t.html":
            results.figure(f"{name}, size", size, "MiB", limit=5e6)


def measure(runner: Runner, results: Results) -> None:
    usual = round(LAUNCHES * runner.scale)
    for launches in (usual, 10 * usual):
        with results.case(f"a synthetic run of {launches:,} launches of {KERNELS} kernels"):
            run = runner.folder("exports") / "run"
            runner.run(runner.program("large_run", run, launches, KERNELS), limit_s=120)
            # The longer run's traces would take 80 GB.
            measure_run(runner, results, run, launches, keeps_traces=launches == usual)
