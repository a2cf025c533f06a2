"""Graphs on the fake ROCm 7 runtime. The program sees the same errors as without gtime."""

import pytest
from harness import untimed
from test_hip7 import run_unchanged

pytestmark = pytest.mark.simulator_only

REPLAYS = 9
COUNTS = {
    "first": 2,
    "function": 1,
    "any_node": 4,
    "partial": 1,
    "in_child": 4,
    "new_child": 3,
    "partial_child": 2,
    "last": 5,
}


@pytest.mark.parametrize(
    ("update", "ran", "reason"), [("no", 1, "vendor"), ("yes", 0, "unknown_update")]
)
def test_a_node_that_may_not_come_back_leaves_the_counts_in_doubt(gtime, update, ran, reason):
    assert run_unchanged(gtime, "enable_again", update).stdout == f"{ran} kernels ran\n"
    assert gtime.report().graph("graph #1")["whole_reason"] == reason


@pytest.mark.parametrize("earlier_error", ["no", "yes"])
def test_counts_follow_each_update(gtime, earlier_error):
    output = run_unchanged(gtime, "graph_updates", earlier_error).stdout
    assert "refused: 910, ext 910, get 910" in output
    assert f"{sum(COUNTS.values())} kernels ran" in output
    report = gtime.report()
    assert report.kernel_launches() == COUNTS
    (graph,) = report["graphs"]
    assert (graph["launches"], graph["whole_reason"]) == (REPLAYS, "vendor")
    # The last replay was on a stream that was being captured.
    assert untimed(graph) == {"event_failed": 1}


@pytest.mark.parametrize("earlier_error", ["no", "yes"])
@pytest.mark.parametrize(
    ("failing", "reason"),
    [
        ("hipGraphGetNodes", "not_seen"),
        ("hipGraphKernelNodeGetParams", "not_seen"),
        ("hipGraphKernelNodeGetParams:4", "unknown_update"),
        ("hipGraphKernelNodeGetParams:8", "unknown_update"),
    ],
)
def test_a_graph_that_cannot_be_read_is_still_timed(gtime, failing, reason, earlier_error):
    run_unchanged(gtime, "graph_updates", earlier_error, HIP_SIM_FAIL=failing)
    (graph,) = gtime.report()["graphs"]
    assert (graph["launches"], graph["whole_reason"]) == (REPLAYS, reason)
    assert untimed(graph) == {"event_failed": 1}
