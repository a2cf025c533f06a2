"""The same steps under gtime and under CUPTI, in processes that run alternately."""

import estimates
import readings
from results import Results, show
from runner import Json, Runner
from worker_group import WorkerGroup, for_each_workload, steps_lasting

import tools

LIMITS = {"decode": 0.05, "resnet": 0.01, "train": 0.01, "mobilenet": 0.05, "llama": 0.05}
LIMITS |= {"graph": 0.08, "resnet_graph": 0.02, "llama_graph": 0.08}
SECONDS = 1.5
# Short turns give all processes the same clocks and temperature.
TURN_SECONDS = 0.1


def run_interleaved(runner: Runner, group: WorkerGroup) -> int:
    """Returns how many steps each worker ran."""
    step_ns = group["gtime"].step_ns()
    steps = steps_lasting(TURN_SECONDS, step_ns)
    rounds = steps_lasting(SECONDS * runner.scale, steps * step_ns)
    workers = list(group.values())
    for worker in workers:
        worker.mark()
    for first in range(rounds):
        for turn in range(len(workers)):
            workers[(first + turn) % len(workers)].run([(True, steps)])
    return steps * rounds


def note_worst_kernels(results: Results, report: Json, traced: dict[str, list[int]]) -> None:
    rows = readings.rows_by_name(report)
    gaps = estimates.gaps_by_name(readings.totals_by_name(report), summed(traced))
    for name, gap in list(gaps.items())[:3]:
        row, times = rows.get(name, {}), traced.get(name, [])
        ours = f"{row.get('launches', 0):,} × {show(row.get('mean_ns') or 0, 'µs')}"
        theirs = f"{len(times):,} × {show(sum(times) / max(1, len(times)), 'µs')}"
        short_name = row.get("name", name).removeprefix("void ").replace("at::native::", "")
        results.note(f"{gap:+.2%}: {ours}, CUPTI {theirs}: {short_name[:70]}")
    miscounted = [n for n in gaps if rows.get(n, {}).get("launches") != len(traced.get(n, []))]
    if miscounted:
        results.note(f"DOUBTFUL: {len(miscounted)} of {len(gaps)} kernels differ in launch count")


def summed(traced: dict[str, list[int]]) -> dict[str, float]:
    return {name: sum(times) for name, times in traced.items()}


def measure_workload(runner: Runner, results: Results, workload: str, group: WorkerGroup) -> None:
    steps = run_interleaved(runner, group)
    group.finish()
    traced = readings.traced_times(group["CUPTI"].output, marked=True)
    reference = summed(traced)
    results.keep("CUPTI", {name: [len(times), sum(times)] for name, times in traced.items()})

    def show_error(label: str, totals: dict[str, float], limit: float | None = None) -> None:
        results.keep(label, totals)
        bias = sum(totals.values()) / sum(reference.values()) - 1
        error = estimates.error_by_name(totals, reference)
        results.figure(label, error, "%", f"grand total {bias:+.2%}", limit=limit)

    report = runner.report(group["gtime"].output)
    results.note(f"{steps} steps, {report['launches']:,} launches, {len(reference)} kernels")
    show_error("error", readings.totals_by_name(report), LIMITS[workload])
    note_worst_kernels(results, report, traced)
    readings.note_run(results, "report", report)
    again = readings.traced_times(group["CUPTI again"].output, marked=True)
    show_error("noise: CUPTI against CUPTI", summed(again))
    raw = runner.report(group["gtime"].output, "--raw")
    show_error("error of raw readings", readings.totals_by_name(raw))


def measure(runner: Runner, results: Results) -> None:
    runner.cupti_variables()  # Fails before any worker starts.
    cupti = tools.cupti(runner, keeps_trace=True)
    under = {"gtime": tools.gtime(runner), "CUPTI": cupti, "CUPTI again": cupti}
    for_each_workload(runner, results, list(LIMITS), under, measure_workload)
