"""Counts, memory and disk over a long time of launching flat out from many threads."""

import contextlib
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from results import Results
from runner import Runner

from parts.footprint import GROWTH_LIMIT_BYTES

THREADS = 16
SIMULATED_LAUNCHES = 100_000_000
GPU_SECONDS = 300
CAP_BYTES = 64 << 20


def folder_bytes(run: Path) -> int:
    total = 0
    for file in list(run.iterdir()):
        with contextlib.suppress(FileNotFoundError):
            total += file.stat().st_size
    return total


def measure(runner: Runner, results: Results) -> None:
    launches, seconds = (SIMULATED_LAUNCHES, 0) if runner.simulated else (0, GPU_SECONDS)
    program = runner.program(
        "soak", THREADS, round(launches * runner.scale), round(seconds * runner.scale)
    )
    run = runner.folder("soak")
    command = [*runner.gtime_run(run, "--max-size", str(CAP_BYTES)), *program]
    largest = 0
    with ThreadPoolExecutor() as pool:
        running = pool.submit(runner.run, command, limit_s=2 * seconds or 1800)
        while not wait([running], timeout=0.02).done:
            largest = max(largest, folder_bytes(run))
    output = running.result()
    progress, made = output.lines[:-THREADS], output.lines[-THREADS:]
    results.keep("progress", progress)

    report = runner.report(run)
    counted = {row["name"]: row["launches"] for row in report["kernels"]}
    miscounted = sum(abs(counted.get(each["name"], 0) - each["launches"]) for each in made)
    results.figure("launches", report["launches"], "", f"in {output.wall_ns / 1e9:.0f} s")
    results.figure("miscounted", miscounted, "", limit=0)
    results.figure(
        "timed", report["timed"] / report["launches"], "%", f"others: {report['untimed']}"
    )
    resident = [line["resident_bytes"] for line in progress]
    half = len(resident) // 2
    results.figure("resident at most", max(resident), "MiB")
    growth = max(resident) - max(resident[: half + 1])
    results.figure("growth in the second half", growth, "MiB", limit=GROWTH_LIMIT_BYTES)
    results.figure("the run at its largest", largest, "MiB", limit=CAP_BYTES)
