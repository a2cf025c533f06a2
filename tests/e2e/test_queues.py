"""Streams that share a hardware queue are timed too, and gtime leaves the queues' number alone."""

import pytest
from harness import MS, POLLED, US, bracketed, near, simulator_only

VARIABLE = "CUDA_DEVICE_MAX_CONNECTIONS"
ROUNDS = 5


def busy_streams(gtime, streams):
    return gtime.scenario("stream_rounds", streams, ROUNDS, 5 * MS, "together")


@pytest.mark.parametrize("timing", ["auto", "events"])
@pytest.mark.parametrize(("streams", "queues"), [(16, 8), (4, 1)])
def test_more_busy_streams_than_queues_are_polled(gtime, streams, queues, timing):
    result = gtime.run(busy_streams(gtime, streams), "--timing", timing, "--queues", queues)
    assert not result.says("--queues")
    report = gtime.report()
    row = report.row("work")
    assert bracketed(row, POLLED) == row["launches"] == streams * ROUNDS
    assert row["methods"]["polled"] > row["timed"] / 2
    assert row["median_ns"] == near(5 * MS, 0.05)


def test_streams_that_take_turns_are_all_timed(gtime):
    gtime.run(gtime.scenario("stream_rounds", 40, 10, 100 * US, "in_turn"))
    row = gtime.report().row("work")
    assert bracketed(row, POLLED) == 400
    assert row["median_ns"] == near(100 * US, 0.1)


def test_a_budget_samples_launches_on_shared_queues(gtime):
    gtime.run(busy_streams(gtime, 16), "--max-overhead", "1%")
    row = gtime.report().row("work")
    assert row["launches"] == bracketed(row, POLLED) + row["sampled_out"] == 16 * ROUNDS
    assert bracketed(row, POLLED) > 0


@pytest.mark.parametrize(
    ("flags", "variables", "seen"),
    [
        (["--queues", 32], {}, "32"),
        simulator_only(["--queues", 1], {VARIABLE: 4}, "1"),
        simulator_only([], {VARIABLE: 4}, "4"),
        simulator_only([], {}, "unset"),
        simulator_only(["--max-overhead", "1%"], {}, "unset"),
    ],
)
def test_the_variable_is_set_only_on_request(gtime, flags, variables, seen):
    assert gtime.run(gtime.scenario("queue_count"), *flags, env=variables).stdout == f"{seen}\n"
    assert gtime.report()["processes"][0]["gpu_variables"].get(VARIABLE, "unset") == seen


@pytest.mark.simulator_only
@pytest.mark.parametrize(
    ("variables", "seen"),
    [
        ({"GTIME_QUEUES": 16}, "16"),
        ({"GTIME_QUEUES": 33, VARIABLE: 4}, "4"),
        ({VARIABLE: 4}, "4"),
        ({}, "unset"),
    ],
)
def test_a_bare_preload_sets_the_variable_only_on_request(gtime, variables, seen):
    assert gtime.preload(gtime.scenario("queue_count"), variables).stdout == f"{seen}\n"
