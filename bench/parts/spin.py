"""Kernels of known lengths, under gtime and under CUPTI."""

from statistics import median

import estimates
import readings
from results import Results, show
from runner import Command, Runner

LENGTHS_US = (2, 5, 10, 20, 100, 1000)
LIMIT_NS = 400


def traced_medians(runner: Runner, program: Command) -> dict[str, float]:
    trace = runner.folder("spin-cupti")
    runner.run(program, runner.cupti_variables(trace))
    return {name: median(times) for name, times in readings.traced_times(trace).items()}


def measure(runner: Runner, results: Results) -> None:
    program = runner.program("spin_cases", *LENGTHS_US)
    run = runner.folder("spin")
    runner.run([*runner.gtime_run(run), *program])
    report = runner.report(run)
    results.note(f"calibration: {report['devices'][0].get('calibration')}")
    readings.note_run(results, "report", report)
    launches = runner.run(runner.program("timeline_times", run)).lines

    if runner.simulated:
        results.note("the reference is each kernel's set length: there is no CUPTI to ask")
        lengths = {f"{s}_{us}us": us * 1e3 for s in ("idle", "busy") for us in LENGTHS_US}
        reference = again = lengths
    else:
        reference, again = traced_medians(runner, program), traced_medians(runner, program)
    results.keep("reference_medians_ns", [reference, again])

    for state in ("idle", "busy"):
        with results.case(f"{state} stream"):
            names = {us: f"{state}_{us}us" for us in LENGTHS_US}
            for us, name in names.items():
                times = [row["duration_ns"] for row in launches if row["mangled"] == name]
                raw = [row["raw_ns"] for row in launches if row["mangled"] == name]
                results.keep(name, {"duration_ns": times, "raw_ns": raw})
                truth = reference[name]
                low, high = (f"{(ns - truth) / 1e3:+.2f}" for ns in estimates.quartiles(times))
                detail = (
                    f"quartiles {low}, {high}; raw {(median(raw) - truth) / 1e3:+.2f}; "
                    f"CUPTI {show(truth, 'µs')}"
                )
                gap = median(times) - truth
                results.figure(f"{us} µs", gap, "µs", detail, limit=LIMIT_NS, either_way=True)
            noise = max(abs(again[name] - reference[name]) for name in names.values())
            results.figure("noise: CUPTI against CUPTI", noise, "µs", "the largest")
