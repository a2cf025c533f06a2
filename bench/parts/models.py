"""gtime's error and cost on PyTorch models, by default and under a budget, beside CUPTI's."""

import math
from typing import NamedTuple

import profilers
import readings
import reference
from alternation import MIN_BLOCKS, Alternation
from profilers import CUPTI, NSYS, PLAIN
from reference import Reference
from results import Results, show
from runner import BUDGET, Json, Runner
from worker_group import Worker, WorkerGroup, for_each_workload, steps_lasting

import tools

MEASUREMENTS = {
    "default": "error, interval, slowdown and its estimate, with no options",
    "budget": f"the same under --max-overhead {BUDGET}",
    "cupti": "CUPTI's slowdown",
    "nsys": "Nsight Systems' slowdown",
    "noise": "the error of a second process under CUPTI",
}
USUAL_MEASUREMENTS = ["default", "budget", "cupti"]
MODES = {"default": "", "budget": BUDGET}
CUPTI_AGAIN = "CUPTI again"


class Targets(NamedTuple):
    default_error: float
    budget_error: float
    default_slowdown: float | None = None
    # Steps that are bound by the GPU vary so little that a few with gtime off are enough.
    budget_on_per_off: int = 2

    def error(self, mode: str) -> float:
        return self.budget_error if mode == "budget" else self.default_error

    def slowdown(self, mode: str) -> float | None:
        return 0.01 if mode == "budget" else self.default_slowdown


KERNELS_OF_2_US = Targets(0.06, 0.08)
KERNELS_OF_3_TO_6_US = Targets(0.03, 0.04)
TRAINING = Targets(0.01, 0.02, default_slowdown=0.02, budget_on_per_off=4)
SHORT_KERNELS_IN_A_GRAPH = Targets(0.05, 0.05, budget_on_per_off=4)
# In the order of measuring: the large ones need the memory that the small ones leave, and the last
# compiles meanwhile.
WORKLOADS = {
    "tiny": KERNELS_OF_2_US,
    "generate": KERNELS_OF_2_US,
    "decode": KERNELS_OF_3_TO_6_US._replace(default_slowdown=0.16),
    "enc": KERNELS_OF_3_TO_6_US,
    "bert": KERNELS_OF_3_TO_6_US,
    "mobilenet": KERNELS_OF_3_TO_6_US,
    "llama": KERNELS_OF_3_TO_6_US,
    "graph": SHORT_KERNELS_IN_A_GRAPH,
    "llama_graph": SHORT_KERNELS_IN_A_GRAPH,
    "mobilenet_graph": SHORT_KERNELS_IN_A_GRAPH,
    "resnet": TRAINING,
    "train": TRAINING,
    "convnext": TRAINING._replace(default_slowdown=None),
    "prefetch": TRAINING._replace(default_slowdown=None),
    "resnet_graph": Targets(0.01, 0.02, budget_on_per_off=4),
    "compiled": KERNELS_OF_2_US,
}

DEFAULT_SECONDS = 1.5
REFERENCE_SECONDS = 1.2
PROFILER_SECONDS = 2
# All take turns, so that they meet the same clocks and temperature.
LONGEST_TURN_SECONDS = 2


def compare_profilers(runner: Runner, results: Results, group: WorkerGroup) -> None:
    """A process in which gtime is switched off serves as a plain one."""
    plain = (group[name] for name in (*MODES, *PLAIN) if name in group)
    workers = dict(zip(PLAIN, plain, strict=True))
    workers |= {name: group[name] for name in wanted_profilers(runner) if name in group}
    profilers.compare(results, workers, PROFILER_SECONDS * runner.scale)


def run_in_turns(runner: Runner, targets: Targets, group: WorkerGroup) -> dict[str, Alternation]:
    seconds = {"default": DEFAULT_SECONDS, "budget": runner.budget_seconds}
    on_per_off = {"default": 1, "budget": targets.budget_on_per_off}
    alternations = {m: Alternation(group[m], on_per_off[m]) for m in MODES if m in group}
    longest = max(seconds[mode] for mode in alternations) * runner.scale
    rounds = max(MIN_BLOCKS, math.ceil(longest / LONGEST_TURN_SECONDS))
    traced = [group[name] for name in (CUPTI, CUPTI_AGAIN) if name in group]
    step_ns = next(iter(alternations.values())).step_ns
    traced_steps = steps_lasting(REFERENCE_SECONDS * runner.scale / rounds, step_ns)
    for worker in traced:
        worker.mark()
    if "default" in group:
        # What is paid once for each kernel would weigh too much in so short a run.
        group["default"].run([(False, 1), (True, 1)])
    for _ in range(rounds):
        for mode, alternation in alternations.items():
            alternation.run(seconds[mode] * runner.scale / rounds)
        for worker in traced:
            worker.run([(True, traced_steps)])
    return alternations


def show_estimate(results: Results, mode: str, report: Json, measured: float) -> None:
    estimate = (report["overhead"] or {}).get("estimated_slowdown", 0)
    detail = f"{show(estimate, '%')} against {show(measured, '%')}"
    limit = max(measured / 3, 0.01)
    label = f"{mode}: estimate less slowdown"
    results.figure(label, estimate - measured, "%", detail, limit=limit, either_way=True)


def show_errors(
    runner: Runner, results: Results, workload: str, worker: Worker, report: Json, cupti: Reference
) -> None:
    mode = worker.name
    limit = WORKLOADS[workload].error(mode)
    cupti.show_error(results, f"{mode}: error", readings.totals_by_name(report), limit)
    table = cupti.table(report)
    reference.save_table(table, runner.scratch / "tables" / f"{workload}-{mode}.tsv")
    reference.note_worst_kernels(results, table)
    cupti.show_interval(results, f"{mode}: interval misses CUPTI", report)
    if mode == "default":
        raw = runner.report(worker.output, "--raw")
        cupti.show_error(results, "error of raw readings", readings.totals_by_name(raw))


def compare_with_cupti(
    runner: Runner, results: Results, workload: str, group: WorkerGroup, reports: dict[str, Json]
) -> None:
    traced = readings.traced_times(group[CUPTI].output, marked=True)
    steps = group[CUPTI].steps_on
    launches = sum(map(len, traced.values()))
    detail = f"{launches / steps:,.0f} launches a step, of {len(traced)} kernels"
    results.figure("mean kernel", sum(map(sum, traced.values())) / launches, "µs", detail)
    for mode, report in reports.items():
        cupti = Reference.scaled(traced, steps, group[mode].steps_on)
        with results.attempt(f"{workload}, {mode}"):
            show_errors(runner, results, workload, group[mode], report, cupti)
    if CUPTI_AGAIN in group:
        again = readings.traced_times(group[CUPTI_AGAIN].output, marked=True)
        totals_ns = Reference.scaled(again, steps, steps).totals_ns
        label = "noise: CUPTI against CUPTI"
        Reference.scaled(traced, steps, steps).show_error(results, label, totals_ns)


def measure_workload(runner: Runner, results: Results, workload: str, group: WorkerGroup) -> None:
    if wanted_profilers(runner):
        compare_profilers(runner, results, group)
    if not any(mode in group for mode in MODES):
        return
    targets = WORKLOADS[workload]
    slowdowns = {
        mode: alternation.show(results, f"{mode}: slowdown", targets.slowdown(mode))
        for mode, alternation in run_in_turns(runner, targets, group).items()
    }
    group.finish()
    reports = {}
    for mode, slowdown in slowdowns.items():
        with results.attempt(f"{workload}, {mode}"):
            report = reports[mode] = runner.report(group[mode].output)
            show_estimate(results, mode, report, slowdown)
            results.note(readings.share_timed(report))
            readings.note_run(results, mode, report)
    if CUPTI in group:
        compare_with_cupti(runner, results, workload, group, reports)


def wanted_profilers(runner: Runner) -> list[str]:
    return [name for key, name in (("cupti", CUPTI), ("nsys", NSYS)) if key in runner.measurements]


def measure(runner: Runner, results: Results) -> None:
    modes = [mode for mode in MODES if mode in runner.measurements]
    under = {mode: tools.gtime(runner, MODES[mode]) for mode in modes}
    if names := wanted_profilers(runner):
        under |= {name: tools.plain() for name in PLAIN[len(modes) :]}
        under |= profilers.available(runner, results, names)
    if modes and runner.has_cupti():
        traced = [CUPTI, CUPTI_AGAIN] if "noise" in runner.measurements else [CUPTI]
        under |= {name: tools.cupti(runner, keeps_trace=True) for name in traced}
    elif modes:
        results.note("there is no CUPTI to measure errors against")
    for_each_workload(runner, results, list(WORKLOADS), under, measure_workload)
