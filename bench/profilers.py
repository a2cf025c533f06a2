"""What profilers cost a workload. They have no switch, so processes are compared."""

import random
import statistics
import time
from collections.abc import Mapping

import estimates
from results import Results, show
from runner import Runner
from worker_group import Worker, steps_lasting

import tools

PLAIN = ("plain", "plain again")
CUPTI = "CUPTI"
NSYS = "Nsight Systems"
TURN_SECONDS = 0.01
MIN_ROUNDS = 5


def take_turns(workers: Mapping[str, Worker], seconds: float) -> dict[str, list[float]]:
    """A step's mean time in each of each worker's turns, with gtime off."""
    steps = steps_lasting(TURN_SECONDS, workers["plain"].step_ns())
    times_ns: dict[str, list[float]] = {name: [] for name in workers}
    order = random.Random(0)
    end = time.monotonic() + seconds
    while time.monotonic() < end or len(times_ns["plain"]) < MIN_ROUNDS:
        for name in order.sample(list(workers), len(workers)):
            # The first step is dropped: it wakes the CPU and takes the GPU from another process.
            times_ns[name].append(workers[name].run([(False, 1), (False, steps)])[1] / steps)
    return times_ns


def compare(results: Results, workers: Mapping[str, Worker], seconds: float) -> None:
    """Shows the slowdown of each worker against the two that are named in PLAIN."""
    times_ns = take_turns(workers, seconds)
    results.keep("step_ns", dict(times_ns))
    first, second = map(times_ns.pop, PLAIN)
    plain = [(a + b) / 2 for a, b in zip(first, second, strict=True)]
    low, high = (show(ns, "ms") for ns in estimates.quartiles(plain))
    results.figure("a step, plain", statistics.median(plain), "ms", f"quartiles {low}, {high}")
    for name, times in times_ns.items():
        median = show(estimates.median_slowdown(times, plain), "%")
        detail = f"median of {len(times)} turns {median}"
        results.figure(f"{name}: slowdown", estimates.slowdown(times, plain), "%", detail)
    results.figure("noise: plain against plain", estimates.slowdown(second, first), "%")


def available(runner: Runner, results: Results, names: list[str]) -> dict[str, tools.Tool]:
    cupti = tools.cupti(runner, keeps_trace=False) if runner.has_cupti() else None
    nsys = tools.nsys() if NSYS in names and not runner.simulated else None
    found = {}
    for name in names:
        if tool := {CUPTI: cupti, NSYS: nsys}[name]:
            found[name] = tool
        else:
            results.note(f"{name} is not available")
    return found
