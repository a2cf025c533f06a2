"""What seeing the kernels in graphs costs: while they are replayed, and while they are made."""

import statistics
import sys
from pathlib import Path

import estimates
import profilers
import readings
from alternation import Alternation
from results import Results, show
from runner import Command, Runner
from worker_group import WorkerGroup, for_each_workload

import tools

SLOWDOWN_LIMITS = {"sampled": 0.005, "every": 0.25}
ON_SECONDS = {"sampled": 10, "every": 1, "whole": 1}
ON_PER_OFF = 4
TURNS_SECONDS = 2

GRAPHS, NODES = 200, 300
STARTUP_LIMIT = 0.1


def measure_workload(runner: Runner, results: Results, _: str, group: WorkerGroup) -> None:
    for mode, seconds in ON_SECONDS.items():
        worker = group.pop(mode)
        alternation = Alternation(worker, ON_PER_OFF)
        while not alternation.has_run(seconds * runner.scale):
            alternation.run(0.5 * runner.scale)
        alternation.show(results, f"--graphs {mode}", SLOWDOWN_LIMITS.get(mode))
        # Its threads must not run beside the others' turns.
        worker.finish()
        report = runner.report(worker.output)
        (graph,) = report["graphs"]
        samples = f"{graph['instrumented']:,} of {graph['launches']:,} replays instrumented"
        results.note(f"{samples}; {readings.own_estimate(report)}")
        readings.note_run(results, mode, report)
    profilers.compare(results, group, TURNS_SECONDS * runner.scale)
    group.finish()


def measure_replays(runner: Runner, results: Results) -> None:
    under = {mode: tools.gtime(runner, graphs=mode) for mode in ON_SECONDS}
    under |= {name: tools.plain() for name in profilers.PLAIN}
    under |= profilers.available(runner, results, [profilers.CUPTI, profilers.NSYS])
    for_each_workload(runner, results, ["graph"], under, measure_workload)


def measure_start(
    runner: Runner, results: Results, program: Command, pairs: int, modes: list[str]
) -> None:
    """The time before the first graph varies by more than gtime adds, and is taken as the same."""
    before_ns: list[float] = []
    graphs_ns: dict[str, list[float]] = {name: [] for name in ("plain", *modes)}
    for pair in range(runner.repeats or max(1, round(pairs * runner.scale))):
        prefixes: dict[str, Command] = {"plain": []}
        for mode in modes:
            prefixes[mode] = runner.gtime_run(runner.folder("graph-start"), "--graphs", mode)
        for name in sorted(prefixes, reverse=pair % 2 == 0):
            (times,) = runner.run([*prefixes[name], *program], limit_s=90).lines
            before_ns.append(times["driver_start_ns"])
            graphs_ns[name].append(times["graphs_ns"])
    results.keep("graphs_ns", graphs_ns)
    before, making = statistics.median(before_ns), statistics.median(graphs_ns["plain"])
    results.figure("plain", before + making, "ms", f"{show(making, 'ms')} of it on the graphs")
    for mode in modes:
        added = estimates.median(estimates.differences(graphs_ns[mode], graphs_ns["plain"]))
        share = estimates.Estimate(*(ns / (before + making) for ns in added))
        limit = STARTUP_LIMIT if mode == "sampled" else None
        results.figure(
            f"added by --graphs {mode}", share, "%", show(added.value, "ms"), limit=limit
        )


def measure_starts(runner: Runner, results: Results) -> None:
    with results.case("C++"):
        # Timed whole, a graph is read and counted but not cloned.
        program = runner.program("many_graphs", GRAPHS, NODES)
        measure_start(runner, results, program, pairs=5, modes=["sampled", "whole"])
    if runner.simulated:
        return
    with results.case("PyTorch"):
        script = Path(__file__).parents[1] / "many_graphs.py"
        measure_start(
            runner, results, [sys.executable, script, GRAPHS, NODES], pairs=3, modes=["sampled"]
        )
