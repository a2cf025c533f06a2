"""Timing holds up streams that share a hardware queue, so gtime says when they may."""

import pytest
from harness import MS, US, bracketed, simulator_only

VARIABLE = "CUDA_DEVICE_MAX_CONNECTIONS"
WARNING = "more streams are busy than there are hardware queues"
DEFAULT_QUEUES = 8
ROUNDS = 30


def busy_streams(gtime, streams):
    return gtime.scenario("stream_rounds", streams, ROUNDS, 2 * MS, "together")


def queue_warnings(report):
    return [warning for warning in report["warnings"] if WARNING in warning]


@pytest.mark.parametrize(
    ("streams", "variables", "queues"),
    [(16, {}, DEFAULT_QUEUES), simulator_only(3, {VARIABLE: 2}, 2)],
    ids=["default", "the user's"],
)
def test_more_busy_streams_than_queues_get_one_warning(gtime, streams, variables, queues):
    result = gtime.preload(busy_streams(gtime, streams), {"GTIME_OUTPUT": gtime.RUN, **variables})
    report = gtime.report()
    (warning,) = queue_warnings(report)
    assert (result.stderr.count(WARNING), result.stderr.count(warning)) == (1, 1)
    assert f"{WARNING} ({queues})" in warning
    assert warning.endswith("use --queues 32, or --max-overhead 1%")
    assert report["overhead"]["leaves_out_overlap"]
    assert "Slowdown   at least " in gtime.table()


@pytest.mark.parametrize(
    ("streams", "flags"), [(DEFAULT_QUEUES, []), (16, ["--queues", 32])], ids=["few", "more queues"]
)
def test_no_warning_while_each_stream_can_have_a_queue(gtime, streams, flags):
    assert not gtime.run(busy_streams(gtime, streams), *flags).says(WARNING)
    assert not gtime.report()["overhead"]["leaves_out_overlap"]


def test_no_warning_for_streams_that_take_turns(gtime):
    result = gtime.run(gtime.scenario("stream_rounds", 40, 10, 100 * US, "in_turn"))
    assert not result.says(WARNING)
    assert bracketed(gtime.report()) == 400


def test_a_budget_times_only_a_handful_of_launches_on_shared_queues(gtime):
    assert not gtime.run(busy_streams(gtime, 16), "--max-overhead", "1%").says(WARNING)
    row = gtime.report().row("work")
    assert row["launches"] == bracketed(row) + row["sampled_out"] == 16 * ROUNDS
    assert 0 < bracketed(row) <= 20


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
