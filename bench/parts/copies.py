"""The bandwidth of copies and memsets, by gtime and by CUPTI."""

import readings
from rig import Rig
from sheet import BenchError, Sheet

SIZES_MIB = (16, 64, 256)
REPEATS = 10
LIMIT = 0.03
SIMULATED_GB_PER_S = 50


def measure(rig: Rig, sheet: Sheet) -> None:
    """Both watch the same copies: with pageable memory, the speed varies between processes."""
    run, trace = rig.folder("copies"), rig.folder("copies-cupti")
    variables = {} if rig.simulated else rig.cupti_variables(trace) | {"CUPTI_TRACER_COPIES": "1"}
    program = rig.program("copy_cases", REPEATS, *(SIZES_MIB if rig.scale == 1 else SIZES_MIB[:1]))
    cases = rig.run([*rig.gtime_run(run), *program], variables, limit_s=60).lines
    report = rig.report(run, "--by", "range")
    readings.note_run(sheet, "report", report)
    rows = {"/".join(row["range"]): row for row in report["copies"]}
    traced_ns = {} if rig.simulated else readings.traced_times(trace)
    if rig.simulated:
        sheet.note("the reference is the simulator's set speed: there is no CUPTI to ask")
        sheet.note("a call that waits misses it, since the simulator really moves the bytes in it")

    for case in cases:
        with sheet.attempt(f"copies, {case['label']}"):
            row, total_bytes = rows[case["label"]], REPEATS * case["bytes"]
            if row["bytes"] != total_bytes:
                raise BenchError(f"gtime counted {row['bytes']:,} of {total_bytes:,} bytes")
            times_ns = None if rig.simulated else traced_ns[f"copy {case['bytes']}"]
            reference = SIMULATED_GB_PER_S if times_ns is None else total_bytes / sum(times_ns)
            detail = f"{row['gb_per_s']:,.1f} GB/s against {reference:,.1f}"
            error = row["gb_per_s"] / reference - 1
            sheet.figure(case["label"], error, "%", detail, limit=LIMIT, either_way=True)
