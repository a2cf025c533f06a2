"""The bandwidth of copies and memsets, by gtime and by CUPTI."""

import readings
from results import BenchError, Results
from runner import Runner

SIZES_MIB = (16, 64, 256)
REPEATS = 10
LIMIT = 0.03
SIMULATED_GB_PER_S = 50


def measure(runner: Runner, results: Results) -> None:
    """Both watch the same copies: with pageable memory, the speed varies between processes."""
    run, trace = runner.folder("copies"), runner.folder("copies-cupti")
    variables = (
        {} if runner.simulated else runner.cupti_variables(trace) | {"CUPTI_TRACER_COPIES": "1"}
    )
    program = runner.program(
        "copy_cases", REPEATS, *(SIZES_MIB if runner.scale == 1 else SIZES_MIB[:1])
    )
    cases = runner.run([*runner.gtime_run(run), *program], variables, limit_s=60).lines
    report = runner.report(run, "--by", "range")
    readings.note_run(results, "report", report)
    rows = {"/".join(row["range"]): row for row in report["copies"]}
    traced_ns = {} if runner.simulated else readings.traced_times(trace)
    if runner.simulated:
        results.note("the reference is the simulator's set speed: there is no CUPTI to ask")
        results.note(
            "a call that waits misses it, since the simulator really moves the bytes in it"
        )

    for case in cases:
        with results.attempt(f"copies, {case['label']}"):
            row, total_bytes = rows[case["label"]], REPEATS * case["bytes"]
            if row["bytes"] != total_bytes:
                raise BenchError(f"gtime counted {row['bytes']:,} of {total_bytes:,} bytes")
            times_ns = None if runner.simulated else traced_ns[f"copy {case['bytes']}"]
            reference = SIMULATED_GB_PER_S if times_ns is None else total_bytes / sum(times_ns)
            detail = f"{row['gb_per_s']:,.1f} GB/s against {reference:,.1f}"
            error = row["gb_per_s"] / reference - 1
            results.figure(case["label"], error, "%", detail, limit=LIMIT, either_way=True)
