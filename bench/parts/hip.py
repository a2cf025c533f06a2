"""What one HIP launch costs: on an AMD card, and on AMD's runtimes above the simulated HSA."""

import os
from collections.abc import Mapping

import estimates
from results import BenchError, Results, Unavailable
from runner import Json, Runner

from parts import launch

PROGRAM = "hip_launch_loop"
SIMULATED = "the runtime's host code is real; the device and the HSA library are simulated"
TOO_FEW_CORES = (
    "too few cores for the runtime's thread and gtime's: timed figures can be off either way"
)
BACKGROUND_THREADS = 2
TIMESTAMPS_LIMIT_NS = 300


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def simulated_setups(runner: Runner) -> list[dict[str, str]]:
    """In a build that was copied from another machine, the links to the runtimes lead nowhere."""
    stand_in = runner.build / "sim/hsa/libhsa-runtime64.so.1"
    return [
        {"LD_LIBRARY_PATH": str(folder), "LD_PRELOAD": str(stand_in)}
        for folder in sorted(runner.build.glob("rocm/*"))
        if (folder / f"libamdhip64.so.{folder.name}").exists() and stand_in.exists()
    ]


def describe(runner: Runner, variables: Mapping[str, str]) -> Json:
    (setup,) = runner.run(runner.program(PROGRAM), variables, limit_s=60).lines
    return setup


def cases_for(simulated: bool) -> list[launch.Case]:
    """A simulated stream's speed is invented, and so is contention between threads with no core."""
    return [
        case
        for case in launch.CASES
        if not simulated or (case.measure == "host_ns" and case.threads <= core_count())
    ]


def measure_timestamps(
    runner: Runner, results: Results, loop: launch.Loop, case: launch.Case
) -> None:
    """A launch past gtime's hooks gets timestamps that nobody reads, as under a bare tracer."""
    variants = ["hooked_other", "direct", "direct", "hooked"]
    loop = launch.Loop(loop.program, loop.variables, ("--timing", "stamps", "--exclude", "other"))
    columns, reports = launch.run_under_gtime(runner, loop, case, variants, 1)
    if any("timestamps" not in report["methods"] for report in reports):
        return results.note("this runtime has no timestamps")
    if any(report["lost"] > 0 for report in reports):
        raise BenchError("some launches had no timestamps, so the figures would be too low")
    filtered, traced, traced_again, timed = columns
    results.keep("filtered, traced, traced, timed", columns)
    results.figure("timestamps: a filtered launch", estimates.median(filtered), "ns")
    launch.show_added(results, "timestamps: added by the runtime", traced, filtered)
    limit = case.limit(TIMESTAMPS_LIMIT_NS)
    launch.show_added(results, "timestamps: gtime over a bare tracer", timed, traced, limit)
    return launch.show_added(results, "timestamps: noise", traced_again, traced)


def measure_setup(
    runner: Runner, results: Results, variables: Mapping[str, str], setup: Json
) -> None:
    name = f"{setup['runtime']}, {'SIMULATED' if setup['simulated'] else setup['gpu']}"
    loop = launch.Loop(PROGRAM, variables, ("--timing", "events"))
    for case in cases_for(setup["simulated"]):
        with results.case(f"{name}: {case.title}"):
            results.keep("setup", setup)
            if setup["simulated"]:
                results.note(SIMULATED)
            if case.threads + BACKGROUND_THREADS > core_count():
                results.note(TOO_FEW_CORES)
            results.note(f"events have the flags {setup['event_flags']}")
            for step in (measure_timestamps, launch.measure_timed, launch.measure_untimed):
                with results.attempt(f"hip, {name}, {case.title}, {step.__name__}"):
                    step(runner, results, loop, case)


def measure(runner: Runner, results: Results) -> None:
    setups = simulated_setups(runner)
    try:
        card = describe(runner, {})
    except BenchError as error:
        no_card = f"no AMD card ({str(error).splitlines()[-1]})"
        if not setups:
            raise Unavailable(
                f"{no_card}, and no ROCm from scripts/setup to simulate one"
            ) from None
        results.note(no_card)
    else:
        measure_setup(runner, results, {}, card)
    for variables in setups:
        with results.attempt(f"hip, {variables['LD_LIBRARY_PATH']}"):
            measure_setup(runner, results, variables, describe(runner, variables))
