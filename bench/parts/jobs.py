"""How fast a large job is reported, and one host of it scraped. It needs no GPU."""

import http.client
import statistics
import subprocess
import time
from pathlib import Path

from results import BenchError, Results, show
from runner import Runner, environment

from parts.exports import cost_of

RANKS = 1024
RANKS_OF_HOST = 8
KERNELS = 500
# A live file holds a snapshot and later writes. This many make it as large as it gets.
WRITES = 8
SCRAPES = 40
GIB = 2**30


def make_job(runner: Runner, ranks: int, writes: int) -> Path:
    run = runner.folder("jobs") / "run"
    runner.run(runner.program("large_job", run, ranks, KERNELS, writes), limit_s=120)
    return run


def measure_reports(runner: Runner, results: Results, run: Path) -> None:
    size = sum(file.stat().st_size for file in run.iterdir())
    results.note(f"{show(size, 'MiB')} of files, in the page cache")
    report = [runner.build / "bin/gtime", "report", run]
    costs = [cost_of(report) for _ in range(runner.repeats or 5)]
    times_ns = [wall_ns for wall_ns, _ in costs]
    slowest = f"the slowest of {len(costs)}: {show(max(times_ns), 'ms')}"
    results.figure("report", statistics.median(times_ns), "ms", slowest, limit=3e9)
    results.figure("report, memory", max(peak for _, peak in costs), "MiB", limit=GIB)
    for flags in (["--last", "5m"], ["--by", "rank"]):
        wall_ns, peak = cost_of([*report, *flags])
        results.figure(f"with {' '.join(flags)}", wall_ns, "ms", show(peak, "MiB"))


def time_scrape(address: str) -> tuple[int, int]:
    began_ns = time.perf_counter_ns()
    connection = http.client.HTTPConnection(address, timeout=10)
    connection.request("GET", "/metrics")
    body = connection.getresponse().read()
    connection.close()
    if b"gtime_kernel_launches_total{" not in body:
        raise BenchError(f"the scrape has no kernel: {body[:200]!r}")
    return time.perf_counter_ns() - began_ns, len(body)


def measure_scrapes(runner: Runner, results: Results, run: Path) -> None:
    command = [str(runner.build / "bin/gtime"), "serve", "--listen", "0", str(run)]
    with subprocess.Popen(
        command, env=environment({}), stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            address = server.stderr.readline().split("/")[2] if server.stderr else ""
            (first_ns, size), *later = (time_scrape(address) for _ in range(SCRAPES))
        finally:
            server.terminate()
    times_ns = [wall_ns for wall_ns, _ in later]
    detail = f"the slowest {show(max(times_ns), 'ms')}, the first {show(first_ns, 'ms')}"
    results.note(f"{show(size, 'MiB')} of metrics")
    results.figure(
        "a scrape, which reads every file afresh",
        statistics.median(times_ns),
        "ms",
        detail,
        limit=50e6,
    )


def measure(runner: Runner, results: Results) -> None:
    ranks = round(RANKS * runner.scale)
    with results.case(f"a synthetic job of {ranks:,} ranks of {KERNELS} kernels"):
        measure_reports(runner, results, make_job(runner, ranks, 0))
    with results.case(f"one host of {RANKS_OF_HOST} such ranks"):
        measure_scrapes(runner, results, make_job(runner, RANKS_OF_HOST, WRITES))
