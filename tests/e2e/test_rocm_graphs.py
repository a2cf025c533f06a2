"""On AMD's real runtimes, a graph's kernels are counted as they reach the hardware queues."""

from collections import Counter

import pytest
from harness import EVENTS, untimed


def run_and_count(rocm, *scenario):
    """The output, which must be as without gtime; what ran; and what gtime counted."""
    command = rocm.scenario(*scenario)
    plain = rocm.execute(command).stdout

    def run(env):
        assert rocm.run(command, *EVENTS, env=env).stdout == plain

    ran = Counter((p.kernel, *p.grid, *p.block) for p in rocm.packets(run) if p.kernel)
    rows = rocm.report("--by", "shape").kernels()
    counted = {(r["name"], *r["shape"]["grid"], *r["shape"]["block"]): r["launches"] for r in rows}
    return plain, ran, Counter(counted)


def test_counts_follow_instantiations_and_updates(rocm):
    output, ran, counted = run_and_count(rocm, "graphs")
    assert +counted == ran
    # The update that was refused at its second node has changed the first.
    assert "another type: 910, peek 910, get 910" in output
    assert ran["other", 32, 1, 1, 64, 1, 1] == 2
    # The graph that was launched into a capture ran at once, and no event was captured.
    assert "1 captured" in output
    assert ran["work", 40, 1, 1, 64, 1, 1] == 2

    report = rocm.report()
    for row in report.kernels():
        assert (row["untimed"], row["total_ns"]) == ({"in_graph": row["launches"]}, None)
    graphs = report["graphs"]
    assert {graph["whole_reason"] for graph in graphs} == {"vendor"}
    assert sum(graph["kernel_launches"] for graph in graphs) == ran.total()
    assert [untimed(graph) for graph in graphs if untimed(graph)] == [{"event_failed": 1}]


@pytest.mark.parametrize("rocm", [6], indirect=True)
def test_timestamps_follow_instantiations_and_updates(rocm):
    command = rocm.scenario("graphs")
    packets = rocm.packets(lambda env: rocm.run_unchanged(command, env=env))
    # The log has both runs.
    ran = Counter(packet.kernel for packet in packets if packet.kernel)
    report = rocm.report()
    assert {row["name"]: 2 * row["launches"] for row in report.kernels()} == ran
    # The graph that was launched into a capture, and its two kernels.
    assert report["untimed"] == {"event_failed": 3}
    assert {row["median_ns"] for row in report.kernels()} == {1000}


@pytest.mark.parametrize(
    ("rocm", "how", "is_certain"),
    [
        (5, "whole", True),
        (6, "child", True),
        # It is refused, after it has changed the outer graph.
        (5, "child", False),
        # They are accepted, and the old kernels run.
        (6, "whole", False),
        (6, "any_node", False),
    ],
    indirect=["rocm"],
)
def test_a_childs_update_is_followed_or_the_report_says_so(rocm, how, is_certain):
    _, ran, counted = run_and_count(rocm, "update_with_child", how)
    (graph,) = rocm.report()["graphs"]
    assert graph["whole_reason"] == ("vendor" if is_certain else "unknown_update")
    assert (counted == ran) == is_certain
