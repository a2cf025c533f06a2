"""Measures gtime's accuracy and cost on an NVIDIA GPU, beside CUPTI and Nsight Systems.

The parts hip, exports and jobs need no GPU of either vendor.
"""

import argparse
import math
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Collection
from pathlib import Path

from parts import (
    attach,
    copies,
    diff,
    exports,
    findings,
    footprint,
    graphs,
    hip,
    jobs,
    launch,
    loop,
    models,
    operators,
    soak,
    spin,
    stacks,
    startup,
)
from results import BenchError, Results, Unavailable
from runner import BUDGET, ROOT, Runner

PARTS: dict[str, tuple[Callable[[Runner, Results], None], str]] = {
    "spin": (spin.measure, "gtime's median less CUPTI's, for kernels of known length"),
    "launch": (launch.measure, "what one launch costs"),
    "models": (models.measure, "error and slowdown on PyTorch models, beside CUPTI"),
    "findings": (findings.measure, "programs with a planted fault, and healthy ones"),
    "operators": (operators.measure, "--by op and FLOPs, against torch.profiler"),
    "copies": (copies.measure, "gtime's bandwidth over CUPTI's"),
    "stacks": (stacks.measure, "what --stacks adds"),
    "graphs": (graphs.measure_replays, "each way to time a graph, beside profilers"),
    "graph-start": (
        graphs.measure_starts,
        f"making {graphs.GRAPHS} graphs of {graphs.NODES} nodes",
    ),
    "loop": (loop.measure, f"--max-overhead {BUDGET} on C++ loops, against no preload"),
    "startup": (startup.measure, "start-up and exit, for a program with one launch"),
    "attach": (attach.measure, "gtime attach on busy jobs"),
    "footprint": (footprint.measure_threads, "gtime's threads beside the fastest launch loop"),
    "memory": (footprint.measure_memory, "resident memory and timeline size, by launches"),
    "soak": (soak.measure, f"{soak.THREADS} threads that launch flat out for minutes"),
    "diff": (diff.measure, f"gtime diff --fail-over {diff.THRESHOLD}, on runs alike and slower"),
    "exports": (exports.measure, "reporting and exporting long runs; it writes up to 7 GB"),
    "jobs": (jobs.measure, "reporting a job of many ranks, and scraping one of its hosts"),
    "hip": (hip.measure, "what one HIP launch costs, on an AMD card and on a simulated one"),
}
TIMINGS = ("auto", "events", "stamps")
QUICK_SCALE = 0.1
SIMULATED = "THE GPU IS SIMULATED: NONE OF THESE FIGURES IS A MEASUREMENT"


def names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def names(text: str) -> list[str]:
        for name in text.split(","):
            if name not in known:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(known)}")
        return text.split(",")

    return names


def parse_options() -> argparse.Namespace:
    parts = "\n".join(f"  {name:<13}{title}" for name, (_, title) in PARTS.items())
    measurements = "\n".join(f"  {name:<13}{what}" for name, what in models.MEASUREMENTS.items())
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog=f"parts:\n{parts}\n\nmeasurements of the part models:\n{measurements}\n\n"
        "The status is 1 if a step failed, not if a target is missed.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--only", type=names_from(PARTS), metavar="PARTS", help="run these parts, in this order")
    add("--cases", metavar="PATTERN", default="", help="of the part findings, such as jax/")
    workloads = models.WORKLOADS
    add("--workloads", type=names_from(workloads), metavar="NAMES", help=", ".join(workloads))
    add(
        "--measure",
        type=names_from(models.MEASUREMENTS),
        default=models.USUAL_MEASUREMENTS,
        metavar="NAMES",
        help=f"of the models (default {','.join(models.USUAL_MEASUREMENTS)})",
    )
    add("--timing", choices=TIMINGS, help="gtime's option of that name")
    add("--seconds", type=float, default=20, metavar="N", help="of each budget run (default 20)")
    add("--repeats", type=int, metavar="N", help="processes: launch, hip 1; loop 2; startup 11")
    add("--quick", action="store_true", help="a tenth of every length, to see that it all runs")
    add("--json", type=Path, metavar="FILE", help="save all figures and samples")
    add("--keep", type=Path, metavar="DIR", help="keep the runs, traces and kernel tables there")
    add("--build", type=Path, default=ROOT / "build", metavar="DIR", help="measure this build")
    add("--no-build", action="store_true", help="do not bring the build up to date first")
    options = parser.parse_args()
    if not 0 < options.seconds < math.inf or (options.repeats is not None and options.repeats < 1):
        parser.error("--seconds and --repeats must be above zero")
    return options


def find_nvidia_gpu(runner: Runner) -> str:
    try:
        (probe,) = runner.run(runner.program("one_launch"), limit_s=60).lines
    except BenchError as error:
        raise BenchError(
            f"{error}\nMost parts need an NVIDIA GPU; try --only hip,exports,jobs"
        ) from None
    runner.simulated = probe["simulated"]
    print(SIMULATED if runner.simulated else f"GPU: {probe['gpu']}")
    return str(probe["gpu"])


def run_parts(options: argparse.Namespace, scratch: Path) -> Results:
    scale = QUICK_SCALE if options.quick else 1
    build = options.build.resolve()
    runner = Runner(
        build,
        scratch,
        workloads=options.workloads,
        measurements=options.measure,
        timing=options.timing,
        budget_seconds=options.seconds,
        repeats=options.repeats,
        scale=scale,
        cases=options.cases,
    )
    gpu = (
        None
        if set(options.only or PARTS) <= {"hip", "exports", "jobs"}
        else find_nvidia_gpu(runner)
    )
    # These describe the NVIDIA GPU. Each case of the part hip names its own.
    setup = {"gpu": gpu, "simulated": runner.simulated if gpu else None}
    results = Results(setup | {"arguments": sys.argv[1:]})
    print(f"± gives a 95% interval, and [ ] a target{' for an H100 or H200' if gpu else ''}.")
    for name in options.only or PARTS:
        measure, title = PARTS[name]
        began = time.monotonic()
        with results.part(name, title):
            try:
                measure(runner, results)
            except Unavailable as lack:
                if options.only:
                    raise
                results.note(f"left out: {lack}")
        print(f"({time.monotonic() - began:.0f} s)", flush=True)
        # After every part, so that a run which is cut short leaves what it has.
        if options.json:
            results.save(options.json)
    results.print_verdicts()
    if runner.simulated:
        print(SIMULATED)
    return results


def main() -> int:
    options = parse_options()
    # The children have sessions of their own, so only unwinding ends them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.json:
            options.json.parent.mkdir(parents=True, exist_ok=True)
            options.json.touch()
        if options.keep:
            options.keep.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as temporary:
            return (
                1 if run_parts(options, Path(options.keep or temporary).resolve()).failures else 0
            )
    except (BenchError, OSError) as error:
        print(f"scripts/bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
