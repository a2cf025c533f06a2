"""The CPU time, memory and disk that gtime takes beside the fastest launch loop."""

import readings
from rig import Json, Rig
from sheet import BenchError, Sheet, show

THREAD_LAUNCHES = 400_000
IDLE_STREAMS = 10_000
DRAIN_LIMIT = 0.25

MEMORY_LAUNCHES = (1_000_000, 10_000_000)
MEMORY_LIMIT_BYTES = 32 << 20
# Counts as no growth: the allocator's free lists vary by about this much.
GROWTH_LIMIT_BYTES = 1 << 20
TIMELINE_LIMIT_BYTES = 24


def measure_threads(rig: Rig, sheet: Sheet) -> None:
    drain_ns: dict[int, int] = {}
    for idle_streams in (0, IDLE_STREAMS):
        with sheet.case(f"{idle_streams:,} idle streams"):
            run = rig.folder("footprint")
            program = rig.program("flood", idle_streams, round(THREAD_LAUNCHES * rig.scale))
            (stage,) = rig.run([*rig.gtime_run(run), *program], limit_s=60).lines
            report = rig.report(run)
            sheet.keep("stage", stage)
            sheet.figure("a launch", stage["wall_ns"] / stage["launches"], "ns")
            outrun = report["untimed"].get("pool_empty", 0)
            sheet.figure("lost for want of draining", outrun, "", limit=0)
            readings.note_run(sheet, "report", report)
            show_thread(sheet, stage, "drain", DRAIN_LIMIT)
            show_thread(sheet, stage, "write", None)
            sleeper = stage["sleeper_ns"] / stage["wall_ns"]
            sheet.figure("noise: a thread that only sleeps", sleeper, "%")
            drain_ns[idle_streams] = stage["drain_ns"]
            if idle_streams and drain_ns.get(0):
                ratio = drain_ns[idle_streams] / drain_ns[0]
                sheet.figure("gtime-drain, against no streams", ratio, "×", "should be about 1")


def show_thread(sheet: Sheet, stage: Json, name: str, limit: float | None) -> None:
    cpu_ns = stage[f"{name}_ns"]
    if cpu_ns < 0:
        raise BenchError(f"/proc shows no thread named gtime-{name}")
    detail = f"{show(cpu_ns / stage['launches'], 'ns')} a launch"
    sheet.figure(f"gtime-{name}, of a core", cpu_ns / stage["wall_ns"], "%", detail, limit=limit)


def measure_memory(rig: Rig, sheet: Sheet) -> None:
    few, many = (round(launches * rig.scale) for launches in MEMORY_LAUNCHES)
    # A plain process does not grow, so the shorter run serves for both.
    (plain,) = rig.run(rig.program("flood", 0, few), limit_s=60).lines
    if plain["resident_bytes"] < 0:
        raise BenchError("/proc/self/status has no VmRSS")
    run = rig.folder("memory")
    # Large enough that no part of the timeline is dropped.
    gtime_run = rig.gtime_run(run, "--max-size", "2GiB")
    stages = rig.run([*gtime_run, *rig.program("flood", 0, few, many - few)], limit_s=180).lines
    sheet.keep("stages", {"plain": plain, "gtime": stages})

    added = [stage["resident_bytes"] - plain["resident_bytes"] for stage in stages]
    sheet.figure("plain", plain["resident_bytes"], "MiB")
    for launches, size in zip((few, many), added, strict=True):
        sheet.figure(f"added after {launches:,}", size, "MiB", limit=MEMORY_LIMIT_BYTES)
    sheet.figure("growth in between", added[1] - added[0], "MiB", limit=GROWTH_LIMIT_BYTES)

    report = rig.report(run)
    segments = list(run.glob("*.gtime-timeline"))
    each = sum(file.stat().st_size for file in segments) / report["timed"]
    sheet.figure("timeline, a timed launch", each, "B", limit=TIMELINE_LIMIT_BYTES)
    readings.note_run(sheet, "report", report)
    # Hundreds of megabytes are not worth keeping.
    for file in segments:
        file.unlink()
