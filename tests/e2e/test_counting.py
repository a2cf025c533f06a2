"""A launch that is only counted asks the driver nothing, and must still be counted right."""

import pytest
from harness import BATCH, FILTERED, SAMPLED, assert_timed, bracketed, simulator_only, untimed

# The drain thread makes these as often as it gets to run.
DRAIN_CALLS = {"cuEventElapsedTime", "cuEventQuery", "cuThreadExchangeStreamCaptureMode"}


@pytest.mark.simulator_only
@pytest.mark.parametrize("flags", [FILTERED, SAMPLED], ids=["filtered", "sampled"])
def test_a_counted_launch_asks_the_driver_nothing(gtime, flags):
    launches = 4000
    calls = gtime.driver_calls(gtime.run, gtime.scenario("after_capture", launches), *flags)
    assert gtime.report().all_launches() == {"work": launches}
    frequent = {name for name, count in calls.items() if count > launches / 20}
    assert frequent - DRAIN_CALLS == {"cuLaunchKernel"}


@pytest.mark.simulator_only
@pytest.mark.parametrize("route", ["linked", "resolver_v2"])
def test_the_asking_stops_when_a_capture_ends(gtime, route):
    command = [gtime.program("entry_points"), "captures", route]
    calls = gtime.driver_calls(gtime.run, command, *FILTERED)
    # Each captured launch asks, as do the first on either side of the capture and its beginning.
    assert calls["cuStreamIsCapturing"] <= calls["cuStreamEndCapture"] * (BATCH + 3)


@pytest.mark.parametrize("flags", [FILTERED, SAMPLED], ids=["filtered", "sampled"])
def test_launches_on_a_stream_that_joins_a_capture_are_not_counted(gtime, flags):
    gtime.run(gtime.scenario("forked_capture"), *flags)
    report = gtime.report()
    assert report.all_launches()["work"] == 3 * BATCH + report.graph("graph #1")["kernel_launches"]
    assert report.graph("graph #1")["kernel_launches"] == 30


@pytest.mark.parametrize("flags", [SAMPLED, simulator_only(["--max-timed", 0])])
def test_a_reused_stream_handle_is_a_new_stream(gtime, flags):
    streams = 4
    gtime.run(gtime.scenario("destroyed_streams", streams), *flags)
    rows = gtime.report("--by", "stream")["kernels"]
    assert [row["launches"] for row in rows] == [BATCH] * streams


def test_the_null_streams_of_two_contexts_are_told_apart(gtime):
    gtime.run(gtime.scenario("one_kernel_in_two_contexts", 0), *SAMPLED)
    rows = gtime.report("--by", "stream")["kernels"]
    assert sorted(row["launches"] for row in rows) == [2 * BATCH, 3 * BATCH]


@pytest.mark.simulator_only
def test_a_kernel_filtered_on_one_devices_null_stream_is_timed_on_anothers(gtime):
    gtime.run(gtime.scenario("one_kernel_in_two_contexts", 1), "--devices", 1)
    report = gtime.report()
    assert (bracketed(report), untimed(report)) == (2 * BATCH, {"device_filter": 3 * BATCH})


def test_a_capture_begun_behind_the_shims_back_gets_no_event(gtime):
    command = [gtime.program("entry_points"), "unhooked_capture"]
    assert gtime.run(command).stdout == f"work {BATCH}\n"
    assert_timed(gtime.report().row("work"), 2 * BATCH)
