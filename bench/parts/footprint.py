"""The CPU time, memory and disk that gtime takes beside the fastest launch loop."""

import readings
from results import BenchError, Results, show
from runner import Json, Runner

THREAD_LAUNCHES = 400_000
IDLE_STREAMS = 10_000
DRAIN_LIMIT = 0.25

MEMORY_LAUNCHES = (1_000_000, 10_000_000)
MEMORY_LIMIT_BYTES = 32 << 20
# Counts as no growth: the allocator's free lists vary by about this much.
GROWTH_LIMIT_BYTES = 1 << 20
TIMELINE_LIMIT_BYTES = 24


def measure_threads(runner: Runner, results: Results) -> None:
    drain_ns: dict[int, int] = {}
    for idle_streams in (0, IDLE_STREAMS):
        with results.case(f"{idle_streams:,} idle streams"):
            run = runner.folder("footprint")
            program = runner.program("flood", idle_streams, round(THREAD_LAUNCHES * runner.scale))
            (stage,) = runner.run([*runner.gtime_run(run), *program], limit_s=60).lines
            report = runner.report(run)
            results.keep("stage", stage)
            results.figure("a launch", stage["wall_ns"] / stage["launches"], "ns")
            outrun = report["untimed"].get("pool_empty", 0)
            results.figure("lost for want of draining", outrun, "", limit=0)
            readings.note_run(results, "report", report)
            show_thread(results, stage, "drain", DRAIN_LIMIT)
            show_thread(results, stage, "write", None)
            sleeper = stage["sleeper_ns"] / stage["wall_ns"]
            results.figure("noise: a thread that only sleeps", sleeper, "%")
            drain_ns[idle_streams] = stage["drain_ns"]
            if idle_streams and drain_ns.get(0):
                ratio = drain_ns[idle_streams] / drain_ns[0]
                results.figure("gtime-drain, against no streams", ratio, "×", "should be about 1")


def show_thread(results: Results, stage: Json, name: str, limit: float | None) -> None:
    cpu_ns = stage[f"{name}_ns"]
    if cpu_ns < 0:
        raise BenchError(f"/proc shows no thread named gtime-{name}")
    detail = f"{show(cpu_ns / stage['launches'], 'ns')} a launch"
    results.figure(f"gtime-{name}, of a core", cpu_ns / stage["wall_ns"], "%", detail, limit=limit)


def measure_memory(runner: Runner, results: Results) -> None:
    few, many = (round(launches * runner.scale) for launches in MEMORY_LAUNCHES)
    # A plain process does not grow, so the shorter run serves for both.
    (plain,) = runner.run(runner.program("flood", 0, few), limit_s=60).lines
    if plain["resident_bytes"] < 0:
        raise BenchError("/proc/self/status has no VmRSS")
    run = runner.folder("memory")
    # Large enough that no part of the timeline is dropped.
    gtime_run = runner.gtime_run(run, "--max-size", "2GiB")
    stages = runner.run(
        [*gtime_run, *runner.program("flood", 0, few, many - few)], limit_s=180
    ).lines
    results.keep("stages", {"plain": plain, "gtime": stages})

    added = [stage["resident_bytes"] - plain["resident_bytes"] for stage in stages]
    results.figure("plain", plain["resident_bytes"], "MiB")
    for launches, size in zip((few, many), added, strict=True):
        results.figure(f"added after {launches:,}", size, "MiB", limit=MEMORY_LIMIT_BYTES)
    results.figure("growth in between", added[1] - added[0], "MiB", limit=GROWTH_LIMIT_BYTES)

    report = runner.report(run)
    segments = list(run.glob("*.gtime-timeline"))
    each = sum(file.stat().st_size for file in segments) / report["timed"]
    results.figure("timeline, a timed launch", each, "B", limit=TIMELINE_LIMIT_BYTES)
    readings.note_run(results, "report", report)
    # Hundreds of megabytes are not worth keeping.
    for file in segments:
        file.unlink()
