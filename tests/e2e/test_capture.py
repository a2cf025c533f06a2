"""Captured launches pass through untouched, and a graph is timed as a whole."""

import pytest
from harness import BATCH, KERNEL_NS, MS, assert_timed, bracketed

NODES = 10
REPLAYS = 3
LAUNCHES_BESIDE = 200


def assert_replays(row, least_ns):
    # The first reading includes the launch call, and three are too few for a median to hide that.
    assert (row["kind"], row["launches"], bracketed(row)) == ("graph", REPLAYS, REPLAYS)
    assert 0.95 * least_ns < row["min_ns"] < 2.5 * least_ns


@pytest.mark.parametrize("mode", ["global", "thread_local", "relaxed"])
def test_capture_survives_timed_work_around_it(gtime, mode):
    result = gtime.run_unchanged(gtime.scenario("capture", mode))
    assert result.stdout == f"mode kept\n{NODES} nodes\n"
    report = gtime.report()
    assert report.launches() == {"earlier": BATCH, "beside": LAUNCHES_BESIDE, "graph #1": REPLAYS}
    assert_timed(report.row("earlier"), BATCH, 10 * MS)
    assert_timed(report.row("beside"), LAUNCHES_BESIDE)
    assert_replays(report.row("graph #1"), NODES * KERNEL_NS)


def test_a_stream_that_joins_a_capture_is_left_alone_until_it_ends(gtime):
    assert gtime.run_unchanged(gtime.scenario("forked_capture")).stdout == f"{NODES} nodes\n"
    report = gtime.report()
    assert report.launches() == {"work": 3 * BATCH, "graph #1": REPLAYS}
    assert_timed(report.row("work"), 3 * BATCH)
    assert_replays(report.row("graph #1"), NODES // 2 * KERNEL_NS)
