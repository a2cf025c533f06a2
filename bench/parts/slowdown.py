"""What timing every launch costs a workload, beside what profilers cost it."""

import random
import statistics
import time

import estimates
import readings
from crew import Crew, Worker, for_each_workload, steps_lasting
from rig import Rig
from sheet import Sheet, show
from switching import Alternation

import tools

WORKLOADS = ("decode", "resnet", "train")
LIMITS = {"resnet": 0.055}
DECODE_SHARE_OF_NSYS = 0.55
# Decode is bound by the host, whose speed varies; the others by the GPU, whose speed hardly does.
ON_SECONDS = {"decode": 6, "resnet": 1.5, "train": 1.5}
TURNS_SECONDS = {"decode": 16, "resnet": 3, "train": 3}
TURN_SECONDS = 0.01
LEAST_ROUNDS = 5


def take_turns(rig: Rig, workers: list[Worker], seconds: float) -> dict[str, list[float]]:
    """A step's mean time in each of each worker's turns."""
    steps = steps_lasting(TURN_SECONDS, workers[0].step_ns())
    times_ns: dict[str, list[float]] = {worker.name: [] for worker in workers}
    order = random.Random(0)
    end = time.monotonic() + seconds * rig.scale
    while time.monotonic() < end or len(times_ns["plain"]) < LEAST_ROUNDS:
        for worker in order.sample(workers, len(workers)):
            # The first step is dropped: it wakes the CPU and takes the GPU from another process.
            times_ns[worker.name].append(worker.run([(False, 1), (False, steps)])[1] / steps)
    return times_ns


def compare_processes(rig: Rig, sheet: Sheet, crew: Crew, seconds: float) -> dict[str, float]:
    """Returns each profiler's slowdown."""
    times_ns = take_turns(
        rig, [worker for name, worker in crew.items() if name != "gtime"], seconds
    )
    sheet.keep("step_ns", dict(times_ns))
    first, second = times_ns.pop("plain"), times_ns.pop("plain again")
    plain = [(a + b) / 2 for a, b in zip(first, second, strict=True)]
    low, high = (show(ns, "ms") for ns in estimates.quartiles(plain))
    sheet.figure("a step, plain", statistics.median(plain), "ms", f"quartiles {low}, {high}")
    slowdowns = {}
    for name, times in times_ns.items():
        slowdown = estimates.slowdown(times, plain)
        detail = (
            f"median of {len(times)} turns {show(estimates.median_slowdown(times, plain), '%')}"
        )
        sheet.figure(name, slowdown, "%", detail)
        slowdowns[name] = slowdown.value
    sheet.figure("noise: plain against plain", estimates.slowdown(second, first), "%")
    return slowdowns


def measure_workload(rig: Rig, sheet: Sheet, workload: str, crew: Crew) -> None:
    alternation = Alternation(crew["gtime"])
    while not alternation.has_run(ON_SECONDS[workload] * rig.scale):
        alternation.run(0.5 * rig.scale)
    ours = alternation.show(sheet, "gtime, every launch timed", LIMITS.get(workload))
    # Its threads must not run beside the others' turns.
    crew["gtime"].finish()
    report = rig.report(crew["gtime"].output)
    sheet.note(readings.own_estimate(report))
    readings.note_run(sheet, "report", report)

    nsys = compare_processes(rig, sheet, crew, TURNS_SECONDS[workload]).get("Nsight Systems", 0)
    if workload == "decode" and nsys > 0:
        sheet.figure("gtime over Nsight Systems", ours / nsys, "×", limit=DECODE_SHARE_OF_NSYS)
    crew.finish()


def rivals(rig: Rig, sheet: Sheet) -> dict[str, tools.Tool]:
    """What `compare_processes` compares."""
    under = {"plain": tools.plain(), "plain again": tools.plain()}
    cupti = tools.cupti(rig, keeps_trace=False) if rig.has_cupti() else None
    nsys = None if rig.simulated else tools.nsys()
    for name, tool in (("CUPTI", cupti), ("Nsight Systems", nsys)):
        if tool is None:
            sheet.note(f"{name} is not available")
        else:
            under[name] = tool
    return under


def measure(rig: Rig, sheet: Sheet) -> None:
    under = {"gtime": tools.gtime(rig)} | rivals(rig, sheet)
    for_each_workload(rig, sheet, WORKLOADS, under, measure_workload)
