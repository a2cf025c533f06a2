"""What one launch costs: plain, in a bare event pair, under gtime and under CUPTI."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field

import estimates
import readings
from results import BenchError, Results
from runner import Command, Json, Runner

TIMED_LIMIT_NS = 150
UNTIMED_LIMIT_NS = 80


@dataclass
class Case:
    title: str
    threads: int
    kernel_ns: int
    seconds: float
    measure: str = "host_ns"

    def limit(self, ns: int) -> int | None:
        return ns if self.measure == "host_ns" else None


@dataclass
class Loop:
    """One vendor's build of the launch loop, and the environment that it needs."""

    program: str
    variables: Mapping[str, str] = field(default_factory=dict)
    flags: tuple[str, ...] = ()


CUDA_LOOP = Loop("cuda_launch_loop")

CASES = [
    Case("host, 1 thread", threads=1, kernel_ns=0, seconds=4),
    Case("host, 8 threads", threads=8, kernel_ns=0, seconds=3),
    Case("stream of 20 µs kernels", 1, kernel_ns=20_000, seconds=0.5, measure="finished_ns"),
]


def run_loop(
    runner: Runner, loop: Loop, case: Case, variants: list[str], share: float, prefix: Command = ()
) -> list[list[float]]:
    """Nanoseconds a launch, by round and variant."""
    milliseconds = round(case.seconds * share * runner.scale * 1000)
    program = runner.program(loop.program, case.threads, case.kernel_ns, milliseconds, *variants)
    return [line[case.measure] for line in runner.run([*prefix, *program], loop.variables).lines]


def run_under_gtime(
    runner: Runner, loop: Loop, case: Case, variants: list[str], share: float, *flags: str
) -> tuple[list[list[float]], list[Json]]:
    """Nanoseconds a launch by variant and round, and each process's report."""
    rounds, reports = [], []
    for _ in range(runner.repeats or 1):
        run = runner.folder("launch")
        prefix = runner.gtime_run(run, *loop.flags, *flags)
        rounds += run_loop(runner, loop, case, variants, share, prefix)
        reports.append(runner.report(run))
    return [list(column) for column in zip(*rounds, strict=True)], reports


def show_added(
    results: Results, label: str, treated: list[float], plain: list[float], limit: int | None = None
) -> None:
    added = estimates.differences(treated, plain)
    detail = f"trimmed mean {estimates.trimmed_mean(added):,.0f} of {len(added)} rounds"
    results.figure(label, estimates.median(added), "ns", detail, limit=limit)


def measure_timed(runner: Runner, results: Results, loop: Loop, case: Case) -> None:
    variants = ["direct", "pair", "pair", "stamped_pair", "hooked"]
    columns, reports = run_under_gtime(runner, loop, case, variants, 1)
    plain, pair, pair_again, timestamped, timed = columns
    results.keep("plain, pair, pair, stamped, timed", columns)
    for report in reports:
        readings.note_run(results, "report", report)
        # A launch that went without events would flatter the figure. A stalled one paid for them.
        if report["untimed"].keys() & {"pool_empty", "event_failed", "queue_full"}:
            raise BenchError("some launches had no events, so the figures would be too low")
    results.figure("a plain launch", estimates.median(plain), "ns")
    show_added(results, "added by a bare event pair", pair, plain)
    show_added(results, "added by gtime", timed, plain)
    show_added(results, "gtime over the bare pair", timed, pair, case.limit(TIMED_LIMIT_NS))
    show_added(results, "  four clock readings alone", timestamped, pair)
    show_added(results, "noise: pair against pair", pair_again, pair)


def measure_untimed(runner: Runner, results: Results, loop: Loop, case: Case) -> None:
    variants = ["direct", "direct", "hooked", "direct_other", "hooked_other"]
    flags = ("--sample", "1000000", "--exclude", "other")
    columns, _ = run_under_gtime(runner, loop, case, variants, 1, *flags)
    plain, plain_again, counted, other, filtered = columns
    results.keep("plain, plain, counted, other, filtered", columns)
    show_added(results, "added by gtime, count only", counted, plain, case.limit(UNTIMED_LIMIT_NS))
    show_added(results, "added by gtime, filtered", filtered, other, case.limit(UNTIMED_LIMIT_NS))
    show_added(results, "noise: plain against plain", plain_again, plain)


def measure_paused(runner: Runner, results: Results, loop: Loop, case: Case) -> None:
    flags = ("--paused", "--hang-after", "60s")
    (plain, paused), reports = run_under_gtime(
        runner, loop, case, ["direct", "hooked"], 0.5, *flags
    )
    if any(report["untimed"] != {"paused": report["launches"]} for report in reports):
        raise BenchError("some launches were not paused")
    results.keep("plain, paused", [plain, paused])
    show_added(results, "added by gtime, paused", paused, plain, case.limit(UNTIMED_LIMIT_NS))


def measure_cupti(runner: Runner, results: Results, loop: Loop, case: Case) -> None:
    added = []
    for _ in range(runner.repeats or 1):
        plain, traced = (
            statistics.median(ns for (ns,) in run_loop(runner, each, case, ["direct"], 0.1))
            for each in (loop, Loop(loop.program, runner.cupti_variables()))
        )
        added.append(traced - plain)
    results.keep("added by CUPTI", added)
    results.figure(
        "added by CUPTI", statistics.median(added), "ns", "between processes, so noisier"
    )


def measure(runner: Runner, results: Results) -> None:
    steps = {"timed": measure_timed, "untimed": measure_untimed, "paused": measure_paused}
    if runner.has_cupti():
        steps["CUPTI"] = measure_cupti
    for case in CASES:
        with results.case(case.title):
            for name, step in steps.items():
                with results.attempt(f"launch, {case.title}, {name}"):
                    step(runner, results, CUDA_LOOP, case)
