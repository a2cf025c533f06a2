"""What gtime attach costs a busy job, and how its times compare with those of gtime-run."""

import time

import running
from results import BenchError, Results, show
from runner import Runner

JOBS = ["cpp", "resnet", "encoder", "graph", "jax"]
STOP_LIMIT_NS = 50_000_000
START_LIMIT_NS = 2_000_000_000
PHASE_S = 1.0


def keep_busy(job: running.Job, seconds: float) -> dict[str, int]:
    with job.busy() as answer:
        time.sleep(seconds)
    return answer


def measure_job(runner: Runner, results: Results, name: str) -> None:
    build, seconds = runner.build, max(0.2, PHASE_S * runner.scale)
    late_run, whole_run = runner.folder("attached"), runner.folder("preloaded")
    with (
        running.job(build, name) as job,
        running.paused_under_gtime_run(build, name, whole_run) as paused,
    ):
        job.answer()
        paused.answer()
        plain = keep_busy(job, seconds)
        with job.busy() as first:
            began_ns = time.perf_counter_ns()
            with running.attached(build, job.pid, late_run):
                start_ns = time.perf_counter_ns() - began_ns
                time.sleep(seconds / 2)
        after = keep_busy(job, seconds)
        while_paused = keep_busy(paused, seconds)
        with running.attached(build, job.pid, late_run):
            attached = keep_busy(job, 2 * seconds)
        running.resume(build, whole_run)
        paused.steps(attached["steps"])
        if paused.finish() != 0 or job.finish() != 0 or first["wrong"] + attached["wrong"] > 0:
            raise BenchError("the job failed")

    def slowdown(phase: dict[str, int]) -> float:
        return phase["median_ns"] / plain["median_ns"] - 1

    results.figure("until launches are timed", start_ns, "ms", limit=START_LIMIT_NS)
    usual = f"without gtime {show(plain['longest_ns'] - plain['median_ns'], 'ms')}"
    delay_ns = first["longest_ns"] - plain["median_ns"]
    results.figure("longest delay of a step", delay_ns, "ms", usual, limit=STOP_LIMIT_NS)
    results.figure("slowdown while attached", slowdown(attached), "%")
    other = f"another process, paused: {show(slowdown(while_paused), '%')}"
    results.figure("slowdown afterwards", slowdown(after), "%", other)
    late, whole = runner.report(late_run), runner.report(whole_run)
    lost = f"{show(late['lost'] / late['launches'], '%')} of launches estimated"
    interval = f"stated ± {show(late['total_ci95_ns'] / late['total_ns'], '%')}"
    error = late["total_ns"] / whole["total_ns"] - 1
    results.figure("GPU time against gtime-run's", error, "%", f"{interval}; {lost}")


def measure(runner: Runner, results: Results) -> None:
    if runner.simulated:
        raise BenchError("this needs a real GPU")
    for name in JOBS:
        with results.case(name):
            measure_job(runner, results, name)
