"""What timing every launch costs a workload, beside what profilers cost it."""

import random
import statistics
import time

import estimates
import readings
from alternation import Alternation
from results import Results, show
from runner import Runner
from worker_group import Worker, WorkerGroup, for_each_workload, steps_lasting

import tools

WORKLOADS = ("decode", "resnet", "train")
LIMITS = {"resnet": 0.055}
DECODE_SHARE_OF_NSYS = 0.55
# Decode is bound by the host, whose speed varies; the others by the GPU, whose speed hardly does.
ON_SECONDS = {"decode": 6, "resnet": 1.5, "train": 1.5}
TURNS_SECONDS = {"decode": 16, "resnet": 3, "train": 3}
TURN_SECONDS = 0.01
MIN_ROUNDS = 5


def run_interleaved(
    runner: Runner, workers: list[Worker], seconds: float
) -> dict[str, list[float]]:
    """A step's mean time in each of each worker's turns."""
    steps = steps_lasting(TURN_SECONDS, workers[0].step_ns())
    times_ns: dict[str, list[float]] = {worker.name: [] for worker in workers}
    order = random.Random(0)
    end = time.monotonic() + seconds * runner.scale
    while time.monotonic() < end or len(times_ns["plain"]) < MIN_ROUNDS:
        for worker in order.sample(workers, len(workers)):
            # The first step is dropped: it wakes the CPU and takes the GPU from another process.
            times_ns[worker.name].append(worker.run([(False, 1), (False, steps)])[1] / steps)
    return times_ns


def compare_processes(
    runner: Runner, results: Results, group: WorkerGroup, seconds: float
) -> dict[str, float]:
    """Returns each profiler's slowdown."""
    times_ns = run_interleaved(
        runner, [worker for name, worker in group.items() if name != "gtime"], seconds
    )
    results.keep("step_ns", dict(times_ns))
    first, second = times_ns.pop("plain"), times_ns.pop("plain again")
    plain = [(a + b) / 2 for a, b in zip(first, second, strict=True)]
    low, high = (show(ns, "ms") for ns in estimates.quartiles(plain))
    results.figure("a step, plain", statistics.median(plain), "ms", f"quartiles {low}, {high}")
    slowdowns = {}
    for name, times in times_ns.items():
        slowdown = estimates.slowdown(times, plain)
        detail = (
            f"median of {len(times)} turns {show(estimates.median_slowdown(times, plain), '%')}"
        )
        results.figure(name, slowdown, "%", detail)
        slowdowns[name] = slowdown.value
    results.figure("noise: plain against plain", estimates.slowdown(second, first), "%")
    return slowdowns


def measure_workload(runner: Runner, results: Results, workload: str, group: WorkerGroup) -> None:
    alternation = Alternation(group["gtime"])
    while not alternation.has_run(ON_SECONDS[workload] * runner.scale):
        alternation.run(0.5 * runner.scale)
    ours = alternation.show(results, "gtime, every launch timed", LIMITS.get(workload))
    # Its threads must not run beside the others' turns.
    group["gtime"].finish()
    report = runner.report(group["gtime"].output)
    results.note(readings.own_estimate(report))
    readings.note_run(results, "report", report)

    nsys = compare_processes(runner, results, group, TURNS_SECONDS[workload]).get(
        "Nsight Systems", 0
    )
    if workload == "decode" and nsys > 0:
        results.figure("gtime over Nsight Systems", ours / nsys, "×", limit=DECODE_SHARE_OF_NSYS)
    group.finish()


def baselines(runner: Runner, results: Results) -> dict[str, tools.Tool]:
    """What `compare_processes` compares."""
    under = {"plain": tools.plain(), "plain again": tools.plain()}
    cupti = tools.cupti(runner, keeps_trace=False) if runner.has_cupti() else None
    nsys = None if runner.simulated else tools.nsys()
    for name, tool in (("CUPTI", cupti), ("Nsight Systems", nsys)):
        if tool is None:
            results.note(f"{name} is not available")
        else:
            under[name] = tool
    return under


def measure(runner: Runner, results: Results) -> None:
    under = {"gtime": tools.gtime(runner)} | baselines(runner, results)
    for_each_workload(runner, results, WORKLOADS, under, measure_workload)
