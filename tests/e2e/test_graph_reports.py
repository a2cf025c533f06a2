"""What reports count for graphs: past the bounds, after a delay, and within a window."""

import json
import re

import pytest
from harness import US, near

EVERY = ["--graphs", "every"]
WHOLE = ["--graphs", "whole"]
NUMBERED_GRAPHS = 4096
STALL_NS = 50_000 * US
# Of three kernels.
GRAPH = "capture launch=node,3 captured"


@pytest.mark.simulator_only
def test_a_graph_is_timed_however_many_were_destroyed_before(gtime):
    destroyed = NUMBERED_GRAPHS + 100
    gtime.run(gtime.graph_scenario("after_destroyed_graphs", destroyed, 20), *EVERY)
    report = gtime.report()
    assert report.kernel_launches() == {"a": destroyed, "c": 40, "b": 1}
    assert report.row("c")["median_ns"] == near(100 * US)
    assert len(report["graphs"]) == NUMBERED_GRAPHS + 1
    assert report.graph("[other graphs]")["launches"] == 120


@pytest.mark.simulator_only
@pytest.mark.parametrize("control", ["CUDA_SIM_STALL", "CUDA_SIM_STALL_AFTER"])
@pytest.mark.parametrize("replay", [1, 10])
def test_a_delayed_launch_call_is_in_no_reading(gtime, control, replay):
    gtime.run(gtime.graph_scenario("chain", 20), *WHOLE, env={control: f"cuGraphLaunch:{replay}"})
    graph = gtime.report().graph("graph #1")
    assert graph["lost"] > 0
    # A first launch may be polled, and its end then missed.
    assert replay == 1 or "stalled" in graph["untimed"]


@pytest.mark.simulator_only
@pytest.mark.parametrize("control", ["CUDA_SIM_STALL", "CUDA_SIM_STALL_AFTER"])
@pytest.mark.parametrize("timing", ["auto", "events"])
def test_nor_is_it_where_the_replay_is_a_sample(gtime, control, timing):
    flags = [*EVERY, "--timing", timing]
    gtime.run(gtime.graph_scenario("chain", 20), *flags, env={control: "cuGraphLaunch:10"})
    report = gtime.report()
    assert report.graph("graph #1")["untimed"].get("stalled", 0) > 0
    assert report.row("a")["max_ns"] < STALL_NS / 2
    gaps = re.search(r"~(\S+ \S+) of their (\S+ \S+) is in copies and gaps", gtime.table())
    assert gaps is None or gaps[1] != gaps[2]


@pytest.mark.simulator_only
@pytest.mark.parametrize("mode", [[], EVERY], ids=["sampled", "every"])
@pytest.mark.parametrize("sample", [1, 2])
def test_nor_is_a_delay_between_event_nodes(gtime, mode, sample):
    flags = [*mode, "--timing", "events"]
    gtime.run(gtime.graph_scenario("chain", 300), *flags, env={"CUDA_SIM_STALL_IN_GRAPH": sample})
    first = gtime.report().row("a")
    assert first["untimed"].get("stalled", 0) > 0
    assert first["max_ns"] < STALL_NS / 2
    assert first["timed"] >= 2


@pytest.mark.parametrize("mode", [WHOLE, EVERY], ids=["whole", "every"])
def test_no_total_counts_a_replay_beside_its_kernels(gtime, cuda_steps, mode):
    summary = cuda_steps.run(f"{GRAPH} push=step replay=10 launch=direct,2 pop", *mode)
    assert summary.says("in 32 launches")
    report = cuda_steps.report("--by", "range")
    assert (report["kernel_launches"], report["ranges"][0]["launches"]) == (32, 32)

    def output(*words):
        return gtime.execute([gtime.tool, *words, gtime.RUN]).stdout

    assert '["Launches","32","of 2 kernels"]' in output("export", "--format", "html", "-o", "-")
    assert re.search(r"^gtime_launches_total\S* 32$", output("serve", "--once"), re.MULTILINE)
    diff = json.loads(output("diff", "--format", "json", gtime.RUN))
    assert diff["total"]["new"]["launches"] == 32


def test_a_replay_stands_for_kernels_that_the_filters_leave_out(cuda_steps):
    summary = cuda_steps.run(f"{GRAPH} replay=10", *WHOLE, "--include", "graph #")
    assert summary.says("in 10 launches")


@pytest.mark.parametrize(
    ("flags", "opened", "closed"),
    [(["--range", "kept"], "push=kept", "pop"), (["--profiler-api"], "profile=on", "profile=off")],
    ids=["range", "profiler"],
)
@pytest.mark.parametrize("mode", [WHOLE, EVERY], ids=["whole", "every"])
def test_the_list_of_graphs_adds_up_within_a_window(cuda_steps, mode, flags, opened, closed):
    outside = "capture launch=early,5 captured replay=2"
    steps = f"{outside} {GRAPH} replay=7 {opened} replay=4 {closed} replay=9"
    assert cuda_steps.run(steps, *mode, *flags).says("4 replays of 1 graph")
    report = cuda_steps.report("--by", "graph")
    graph = report.graph("graph #2")
    assert (graph["launches"], graph["kernel_launches"]) == (4, report.row("node")["launches"])
    assert graph["total_ns"] == pytest.approx(4 * graph["mean_ns"], abs=4)
    assert report.graph("graph #1")["launches"] == 0


@pytest.mark.parametrize(("graphs", "whose"), [(1, "its"), (30, "their")])
def test_the_summary_says_what_would_time_graphs_with_few_replays(gtime, graphs, whose):
    result = gtime.run(gtime.graph_scenario("many", graphs, 2, 1))
    assert result.says(f"--graphs every would time {whose} kernels")


def test_under_last_a_graphs_kernels_are_cut_where_its_replays_are(gtime):
    gtime.run(gtime.graph_scenario("chain", 11_000))
    report = gtime.report("--last", "1s")
    replays = report.graph("graph #1")["launches"]
    assert 0 < replays < 11_000
    assert report.row("b")["launches"] == pytest.approx(2 * replays, abs=2)
