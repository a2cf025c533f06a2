"""What seeing the kernels in graphs costs: while they are replayed, and while they are made."""

import statistics
import sys
from pathlib import Path

import estimates
import readings
from crew import Crew, for_each_workload
from rig import Command, Rig
from sheet import Sheet, show
from switching import Alternation

import tools
from parts import slowdown

SLOWDOWN_LIMIT = 0.01
ON_SECONDS = {"sampled": 10, "every": 1, "whole": 1}
ON_PER_OFF = 4
TURNS_SECONDS = 2

GRAPHS, NODES = 200, 300
STARTUP_LIMIT = 0.1


def measure_workload(rig: Rig, sheet: Sheet, _: str, crew: Crew) -> None:
    for mode, seconds in ON_SECONDS.items():
        worker = crew.pop(mode)
        alternation = Alternation(worker, ON_PER_OFF)
        while not alternation.has_run(seconds * rig.scale):
            alternation.run(0.5 * rig.scale)
        alternation.show(sheet, f"--graphs {mode}", SLOWDOWN_LIMIT if mode == "sampled" else None)
        # Its threads must not run beside the others' turns.
        worker.finish()
        report = rig.report(worker.output)
        (graph,) = report["graphs"]
        samples = f"{graph['instrumented']:,} of {graph['launches']:,} replays instrumented"
        sheet.note(f"{samples}; {readings.own_estimate(report)}")
        readings.note_run(sheet, mode, report)
    slowdown.compare_processes(rig, sheet, crew, TURNS_SECONDS)
    crew.finish()


def measure_replays(rig: Rig, sheet: Sheet) -> None:
    modes = {mode: tools.gtime(rig, graphs=mode) for mode in ON_SECONDS}
    under = modes | slowdown.rivals(rig, sheet)
    for_each_workload(rig, sheet, ["graph"], under, measure_workload)


def measure_start(rig: Rig, sheet: Sheet, program: Command, pairs: int, modes: list[str]) -> None:
    """The time before the first graph varies by more than gtime adds, and is taken as the same."""
    before_ns: list[float] = []
    graphs_ns: dict[str, list[float]] = {name: [] for name in ("plain", *modes)}
    for pair in range(rig.repeats or max(1, round(pairs * rig.scale))):
        prefixes: dict[str, Command] = {"plain": []}
        for mode in modes:
            prefixes[mode] = rig.gtime_run(rig.folder("graph-start"), "--graphs", mode)
        for name in sorted(prefixes, reverse=pair % 2 == 0):
            (times,) = rig.run([*prefixes[name], *program], limit_s=90).lines
            before_ns.append(times["driver_start_ns"])
            graphs_ns[name].append(times["graphs_ns"])
    sheet.keep("graphs_ns", graphs_ns)
    before, making = statistics.median(before_ns), statistics.median(graphs_ns["plain"])
    sheet.figure("plain", before + making, "ms", f"{show(making, 'ms')} of it on the graphs")
    for mode in modes:
        added = estimates.median(estimates.differences(graphs_ns[mode], graphs_ns["plain"]))
        share = estimates.Estimate(*(ns / (before + making) for ns in added))
        limit = STARTUP_LIMIT if mode == "sampled" else None
        sheet.figure(f"added by --graphs {mode}", share, "%", show(added.value, "ms"), limit=limit)


def measure_starts(rig: Rig, sheet: Sheet) -> None:
    with sheet.case("C++"):
        # Timed whole, a graph is read and counted but not copied.
        program = rig.program("many_graphs", GRAPHS, NODES)
        measure_start(rig, sheet, program, pairs=5, modes=["sampled", "whole"])
    if rig.simulated:
        return
    with sheet.case("PyTorch"):
        script = Path(__file__).parents[1] / "many_graphs.py"
        measure_start(
            rig, sheet, [sys.executable, script, GRAPHS, NODES], pairs=3, modes=["sampled"]
        )
