"""Whether an overhead budget holds on the workloads, and how good its totals are."""

import statistics

import estimates
import readings
from alternation import Alternation
from results import BenchError, Results, show
from runner import BUDGET, Json, Runner
from worker_group import WorkerGroup, for_each_workload, steps_lasting

import tools

# Steps that are bound by the GPU vary so little that a few with gtime off are enough.
ON_PER_OFF = {"decode": 1, "resnet": 4, "train": 4, "graph": 4}
SLOWDOWN_LIMIT = 0.01
TOTAL_LIMIT = 0.03
# Those that time every launch have their turns in between, at the same clocks and temperature.
TURNS = 10
REFERENCE_SHARE = 0.04
# Readings of a few microseconds differ by some percent between processes.
REFERENCES = [f"every launch {number}" for number in (1, 2, 3)]


def compare_totals(results: Results, report: Json, steps: int, reference: dict[str, float]) -> None:
    totals = readings.totals_by_name(report, steps)
    results.keep("totals_per_step_ns", {"budget": totals, "every launch": reference})
    ours, theirs = sum(totals.values()), sum(reference.values())
    if theirs == 0:
        raise BenchError("the process that times every launch has no total")
    interval_ns = report.get("total_ci95_ns")
    interval = "none" if interval_ns is None else f"± {show(interval_ns / steps / theirs, '%')}"
    detail = f"{show(ours, 'µs')} a step; reported interval {interval}"
    label = "total against every launch"
    results.figure(label, ours / theirs - 1, "%", detail, limit=TOTAL_LIMIT, either_way=True)
    unknown = sum(row["total_ns"] is None for row in readings.rows_by_name(report).values())
    detail = f"{unknown} of {len(totals)} kernels never timed"
    results.figure("error by name", estimates.error_by_name(totals, reference), "%", detail)


def measure_workload(runner: Runner, results: Results, workload: str, group: WorkerGroup) -> None:
    seconds = runner.budget_seconds * runner.scale
    sampled, complete = group["budget"], [group[name] for name in REFERENCES]
    alternation = Alternation(sampled, ON_PER_OFF[workload])
    turn_seconds = min(seconds / TURNS, 2)
    turn_steps = steps_lasting(turn_seconds * REFERENCE_SHARE, complete[0].step_ns())
    reference_steps = 0
    while not alternation.has_run(seconds):
        alternation.run(turn_seconds)
        for worker in complete:
            worker.run([(False, 1), (True, turn_steps)])
        reference_steps += turn_steps
    alternation.show(results, f"slowdown under {BUDGET}", SLOWDOWN_LIMIT)

    group.finish()
    report = runner.report(sampled.output)
    results.note(f"{readings.share_timed(report)}; {readings.own_estimate(report)}")
    readings.note_run(results, "report", report)
    each = [readings.totals_by_name(runner.report(one.output), reference_steps) for one in complete]
    reference = {name: statistics.fmean(one.get(name, 0) for one in each) for name in each[0]}
    compare_totals(results, report, alternation.steps_on(), reference)
    totals = [sum(one.values()) for one in each]
    detail = f"highest over lowest of {len(totals)} processes"
    results.figure("noise: every launch", max(totals) / min(totals) - 1, "%", detail)


def measure(runner: Runner, results: Results) -> None:
    under = {"budget": tools.gtime(runner, BUDGET)} | {
        name: tools.gtime(runner) for name in REFERENCES
    }
    for_each_workload(runner, results, list(ON_PER_OFF), under, measure_workload)
