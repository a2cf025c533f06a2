"""What one HIP launch costs: on an AMD card, and on AMD's runtimes above the simulated HSA."""

import os
from collections.abc import Mapping

from rig import Json, Rig
from sheet import BenchError, Sheet, Unavailable

from parts import launch

PROGRAM = "hip_launch_loop"
SIMULATED = "the runtime's host code is real; the device and the HSA library are simulated"
CROWDED = "too few cores for the runtime's thread and gtime's: timed figures can be off either way"
BACKGROUND_THREADS = 2


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def simulated_setups(rig: Rig) -> list[dict[str, str]]:
    """In a build that was copied from another machine, the links to the runtimes lead nowhere."""
    stand_in = rig.build / "sim/hsa/libhsa-runtime64.so.1"
    return [
        {"LD_LIBRARY_PATH": str(folder), "LD_PRELOAD": str(stand_in)}
        for folder in sorted(rig.build.glob("rocm/*"))
        if (folder / f"libamdhip64.so.{folder.name}").exists() and stand_in.exists()
    ]


def describe(rig: Rig, variables: Mapping[str, str]) -> Json:
    (facts,) = rig.run(rig.program(PROGRAM), variables, limit_s=60).lines
    return facts


def cases_for(simulated: bool) -> list[launch.Case]:
    """A simulated stream's pace is made up, and so is contention between threads with no core."""
    return [
        case
        for case in launch.CASES
        if not simulated or (case.measure == "host_ns" and case.threads <= core_count())
    ]


def measure_setup(rig: Rig, sheet: Sheet, variables: Mapping[str, str], facts: Json) -> None:
    name = f"{facts['runtime']}, {'SIMULATED' if facts['simulated'] else facts['gpu']}"
    loop = launch.Loop(PROGRAM, variables)
    for case in cases_for(facts["simulated"]):
        with sheet.case(f"{name}: {case.title}"):
            sheet.keep("setup", facts)
            if facts["simulated"]:
                sheet.note(SIMULATED)
            if case.threads + BACKGROUND_THREADS > core_count():
                sheet.note(CROWDED)
            sheet.note(f"events have the flags {facts['event_flags']}")
            for step in (launch.measure_timed, launch.measure_untimed):
                with sheet.attempt(f"hip, {name}, {case.title}, {step.__name__}"):
                    step(rig, sheet, loop, case)


def measure(rig: Rig, sheet: Sheet) -> None:
    setups = simulated_setups(rig)
    try:
        card = describe(rig, {})
    except BenchError as error:
        no_card = f"no AMD card ({str(error).splitlines()[-1]})"
        if not setups:
            raise Unavailable(
                f"{no_card}, and no ROCm from scripts/setup to simulate one"
            ) from None
        sheet.note(no_card)
    else:
        measure_setup(rig, sheet, {}, card)
    for variables in setups:
        with sheet.attempt(f"hip, {variables['LD_LIBRARY_PATH']}"):
            measure_setup(rig, sheet, variables, describe(rig, variables))
