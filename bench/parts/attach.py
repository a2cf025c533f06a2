"""What gtime attach costs a busy job, and how its times compare with those of gtime-run."""

import time
from pathlib import Path

import estimates
from results import BenchError, Results, Unavailable, show
from runner import BUDGET, Runner

# isort: split
# The runner has put its folder on the path.
import running

JOBS = ["cpp", "resnet", "encoder", "graph", "jax"]
STOP_LIMIT_NS = 50_000_000
START_LIMIT_NS = 2_000_000_000
PHASE_S = 0.15
ROUNDS = 15
OPTIONS = {"by default": (), f"with a budget of {BUDGET}": ("--max-overhead", BUDGET)}


def keep_busy(job: running.Job, seconds: float) -> dict[str, int]:
    with job.busy() as answer:
        time.sleep(seconds)
    if answer["wrong"] > 0:
        raise BenchError("a step's result was wrong")
    return answer


def slowdown(times_ns: list[int], plain_ns: list[int]) -> estimates.Estimate:
    return estimates.median([ns / plain - 1 for ns, plain in zip(times_ns, plain_ns, strict=True)])


def measure_first_attach(results: Results, build: Path, job: running.Job, run: Path) -> None:
    plain = keep_busy(job, 1)
    with job.busy() as first:
        began_ns = time.perf_counter_ns()
        with running.attached(build, job.pid, run):
            start_ns = time.perf_counter_ns() - began_ns
            time.sleep(0.5)
    results.figure("until launches are timed", start_ns, "ms", limit=START_LIMIT_NS)
    usual = f"without gtime {show(plain['longest_ns'] - plain['median_ns'], 'ms')}"
    delay_ns = first["longest_ns"] - plain["median_ns"]
    results.figure("longest delay of a step", delay_ns, "ms", usual, limit=STOP_LIMIT_NS)


def measure_slowdowns(runner: Runner, results: Results, job: running.Job, run: Path) -> None:
    """Against the same process between two attaches, when its launches are only passed on."""
    phases: dict[str, list[int]] = {name: [] for name in ("detached", *OPTIONS)}
    for _ in range(max(2, round(ROUNDS * runner.scale))):
        phases["detached"].append(keep_busy(job, PHASE_S)["median_ns"])
        for name, flags in OPTIONS.items():
            with running.attached(runner.build, job.pid, run, *flags):
                phases[name].append(keep_busy(job, PHASE_S)["median_ns"])
    results.keep("median_step_ns", phases)
    for name in OPTIONS:
        results.figure(f"slowdown {name}", slowdown(phases[name], phases["detached"]), "%")


def measure_job(runner: Runner, results: Results, name: str) -> None:
    build = runner.build
    late_run, whole_run = runner.folder(f"{name}-attached"), runner.folder(f"{name}-preloaded")
    with (
        running.job(build, name) as job,
        running.paused_under_gtime_run(build, name, whole_run) as paused,
    ):
        job.answer()
        paused.answer()
        measure_first_attach(results, build, job, late_run)
        measure_slowdowns(runner, results, job, late_run)
        with running.attached(build, job.pid, late_run):
            steps = keep_busy(job, 2)["steps"]
        running.resume(build, whole_run)
        paused.steps(steps)
        if paused.finish() != 0 or job.finish() != 0:
            raise BenchError("the job failed")
    late, whole = runner.report(late_run), runner.report(whole_run)
    lost = f"{show(late['lost'] / late['launches'], '%')} of launches estimated"
    interval = f"stated ± {show(late['total_ci95_ns'] / late['total_ns'], '%')}"
    mean = f"mean launch {show(whole['total_ns'] / late['launches'], 'µs')}"
    error = late["total_ns"] / whole["total_ns"] - 1
    results.figure("GPU time against gtime-run's", error, "%", f"{interval}; {lost}; {mean}")


def measure(runner: Runner, results: Results) -> None:
    if runner.simulated:
        raise Unavailable("this needs a real GPU")
    for name in JOBS:
        with results.case(name):
            measure_job(runner, results, name)
