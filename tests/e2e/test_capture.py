"""Captured launches pass through untouched, and count only when their graph is replayed."""

import pytest
from harness import (
    BATCH,
    EVENTS,
    FILTERED,
    KERNEL_NS,
    MS,
    assert_timed,
    bracketed,
    near,
    polled,
    simulator_only,
)

NODES = 10
REPLAYS = 3
LAUNCHES_BESIDE = 200


def assert_replays(row, least_ns):
    # The first reading includes the launch call, and three are too few for a median to hide that.
    assert (row["kind"], row["launches"]) == ("graph", REPLAYS)
    # The instrumented replay of a graph with branches is not taken for its time.
    assert bracketed(row) + row["sampled_out"] == REPLAYS and row["sampled_out"] <= 1
    assert 0.95 * least_ns < row["min_ns"] < 2.5 * least_ns


@pytest.mark.parametrize("mode", ["global", "thread_local", "relaxed"])
def test_capture_survives_timed_work_around_it(gtime, mode):
    result = gtime.run_unchanged(gtime.scenario("capture", mode))
    assert result.stdout == f"mode kept\n{NODES} nodes\n"
    report = gtime.report()
    direct = {"earlier": BATCH, "beside": LAUNCHES_BESIDE}
    assert report.launches() == direct | {"captured": NODES * REPLAYS, "graph #1": REPLAYS}
    assert_timed(report.row("earlier"), BATCH, 10 * MS)
    assert_timed(report.row("beside"), LAUNCHES_BESIDE)
    assert_replays(report.row("graph #1"), NODES * KERNEL_NS)


def test_a_stream_that_joins_a_capture_is_left_alone_until_it_ends(gtime):
    assert gtime.run_unchanged(gtime.scenario("forked_capture")).stdout == f"{NODES} nodes\n"
    report = gtime.report("--by", "graph")
    assert report.launches() == {"work": 3 * BATCH + NODES * REPLAYS, "graph #1": REPLAYS}
    (direct,) = (row for row in report.rows("work") if row["graph"] is None)
    assert_timed(direct, 3 * BATCH)
    assert_replays(report.row("graph #1"), NODES // 2 * KERNEL_NS)


def test_a_busy_stream_beside_a_capture_gets_event_pairs(gtime):
    gtime.run_unchanged(gtime.scenario("backlog_beside_capture"), *EVENTS)
    row = gtime.report().row("beside")
    # Only its first launch, when the program may yet create more streams.
    assert polled(row) <= 1
    assert_timed(row, BATCH + LAUNCHES_BESIDE // 2)


@pytest.mark.parametrize(
    "ending",
    [
        *("unjoined", "invalidated", "stream", "thread"),
        *map(simulator_only, ("wrong_thread", "context", "green_context", "reset", "release")),
    ],
)
def test_a_graph_is_instrumented_however_an_earlier_capture_ended(gtime, ending):
    gtime.run_unchanged(gtime.scenario("graph_after_capture", ending), "--graphs", "every")
    report = gtime.report()
    assert report.kernel_launches() == {"work": BATCH}
    assert report.graph("graph #1")["whole_reason"] is None
    assert report.row("work")["median_ns"] == near(KERNEL_NS)


@pytest.mark.simulator_only
def test_the_end_of_anything_else_leaves_a_capture_open(gtime):
    result = gtime.run_unchanged(gtime.scenario("capture_outlives_others"), *FILTERED)
    assert result.stdout.split() == 2 * ["CUDA_ERROR_ILLEGAL_STATE"] + 2 * ["CUDA_SUCCESS"]
    assert gtime.report().all_launches() == {"work": BATCH}
