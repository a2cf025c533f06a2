"""Real programs on a real GPU, with CUPTI watching the same run."""

import statistics

import pytest
from conftest import RUN_ALONE, RUN_TOGETHER, WITH_GRAPHS

TRACED = [name for name in RUN_ALONE + RUN_TOGETHER if name != "torch_profiler"]
LONG_KERNEL_NS = 100_000


def on(*names):
    return pytest.mark.parametrize("outcome", names, indirect=True)


def rows(outcome, kind="kernel"):
    return {row["mangled"]: row for row in outcome.report["kernels"] if row["kind"] == kind}


@on(*RUN_ALONE, *RUN_TOGETHER)
def test_results_are_those_of_a_plain_run(outcome):
    assert outcome.stdout == outcome.plain_stdout != ""
    assert not outcome.report["run"]["simulated"]


@on(*(name for name in RUN_ALONE + RUN_TOGETHER if name != "pool"))
def test_the_run_is_complete(outcome):
    assert (outcome.report["state"], outcome.report["complete"]) == ("finished", True)


@on(*TRACED)
def test_every_kernel_has_cuptis_count(outcome):
    ours = {name: row["launches"] for name, row in rows(outcome).items()}
    # The trace shows only the graphs that have a kernel.
    graphs = [graph for graph in outcome.report["graphs"] if graph["kernel_launches"] > 0]
    graph_launches = sum(graph["launches"] for graph in graphs)
    print(
        f"{len(ours)} kernels, {sum(ours.values())} launches, {graph_launches} of graphs,", end=" "
    )
    print(f"not timed: {outcome.report['untimed']}")
    assert ours == {name: len(times) for name, times in outcome.trace.durations_ns.items()} != {}
    assert graph_launches == outcome.trace.graph_launches


@on(*TRACED)
def test_every_name_is_demangled(outcome):
    assert [row["name"] for row in rows(outcome).values() if row["name"].startswith("_Z")] == []


@on(*RUN_ALONE)
def test_long_kernels_read_within_five_percent_of_cupti(outcome):
    ours = rows(outcome)
    errors = {
        ours[name]["name"]: (ours[name]["total_ns"] or 0) / sum(times) - 1
        for name, times in outcome.trace.durations_ns.items()
        if statistics.mean(times) >= LONG_KERNEL_NS
    }
    low, middle, high = (f(errors.values()) for f in (min, statistics.median, max))
    print(f"{len(errors)} long kernels: error {low:+.1%} to {high:+.1%}, median {middle:+.1%}")
    assert {name: error for name, error in errors.items() if abs(error) > 0.05} == {}


@on("static", "shared", "per_thread")
def test_a_stripped_program_gets_its_table(outcome):
    table = outcome.summary.strip().splitlines()
    assert table[0].split() == [
        "Share",
        "Total",
        "Launches",
        "Mean",
        "Median",
        "p99",
        "Max",
        "Kernel",
    ]
    launches = {line.split(maxsplit=12)[12]: line.split()[3] for line in table[1:4]}
    assert launches.keys() == {"multiply", "spin<1000, (Stream)0>", "spin<1000, (Stream)1>"}
    assert sorted(launches.values()) == ["20", "50", "50"]
    assert rows(outcome)["_Z5saxpyIfEvPT_S0_"]["launches"] == 100


@on("resnet")
def test_the_table_names_functors_and_fits(outcome):
    kernels = outcome.summary.strip().split("\n\n")[0]
    table = [line for line in kernels.splitlines() if line.lstrip()[:1].isdigit()]
    print(outcome.summary)
    assert len(table) == 20 and max(map(len, table)) <= 120
    assert any("CUDAFunctor_add" in line for line in table)


@on(*WITH_GRAPHS)
def test_the_kernels_in_graphs_are_counted_and_timed(outcome):
    graphs = outcome.report["graphs"]
    print([(g["launches"], g["instrumented"], g["kernel_launches"], g["total_ns"]) for g in graphs])
    print(outcome.summary)
    assert sum(graph["kernel_launches"] for graph in graphs) == outcome.trace.kernels_in_graphs > 0
    replayed = [graph for graph in graphs if graph["launches"] >= 5]
    assert {graph["whole_reason"] for graph in replayed} == {None}
    assert all(graph["total_ns"] > 0 for graph in replayed)
    # Beside other processes on the card, polling can miss the end of a graph's only launch.
    untimed = [graph["untimed"] for graph in graphs if not graph["total_ns"]]
    assert untimed == [{"end_not_seen": 1}] * len(untimed)


@on("fork", "spawn")
def test_both_workers_are_followed_to_their_end(outcome):
    assert [process["state"] for process in outcome.report["processes"]] == ["finished"] * 2


@on("torch_profiler")
def test_torch_profiler_and_gtime_both_see_the_kernels(outcome):
    ours = [row["launches"] for row in rows(outcome).values() if "sin_kernel" in row["name"]]
    assert ours == [int(outcome.stdout)] == [7]
