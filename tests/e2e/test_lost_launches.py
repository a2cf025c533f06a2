"""When timing fails the program goes on, and each lost launch is counted under its reason."""

import pytest
from harness import BATCH, EVENTS, KERNEL_NS, POLLED, assert_timed, bracketed, kernel, near, untimed

TIMES = ["total_ns", "total_ci95_ns", "mean_ns", "median_ns", "p99_ns", "min_ns", "max_ns"]


@pytest.mark.simulator_only
def test_an_empty_pool_loses_launches_until_its_events_return(gtime):
    pool_size, launches = 32, 100
    command = gtime.under_gtime(gtime.scenario("backlog", launches), "--pool-size", pool_size)
    with gtime.start(command) as process:
        gtime.await_report(lambda report: (report["launches"], report["pending"]) == (launches, 0))
        result = process.finish()
    assert result.status == 0
    assert result.says("raise --pool-size")
    report = gtime.report()
    queued = report.row("queued")
    assert (bracketed(queued), untimed(queued)) == (pool_size, {"pool_empty": launches - pool_size})
    assert queued["estimated"]
    assert_timed(report.row("later"))


@pytest.mark.simulator_only
@pytest.mark.parametrize(
    ("call", "reason", "timing"),
    [
        ("cuEventCreate", "event_failed", "events"),
        ("cuEventCreate", "event_failed", "stamps"),
        ("cuEventRecord", "event_failed", "events"),
        ("cuEventRecord", "event_failed", "stamps"),
        ("cuEventElapsedTime", "event_failed", "events"),
        ("cuEventElapsedTime", "event_failed", "stamps"),
        # The shim queries an event only when it gets no time for it.
        ("cuEventElapsedTime,cuEventQuery", "fault", "events"),
        ("cuEventElapsedTime,cuEventQuery", "fault", "stamps"),
    ],
)
def test_times_are_null_when_an_event_call_always_fails(gtime, call, reason, timing):
    result = gtime.run_unchanged(gtime.kernels(), "--timing", timing, env={"CUDA_SIM_FAIL": call})
    assert result.says(f"{BATCH} of {BATCH} launches could not be timed")
    report = gtime.report()
    row = report.row("work")
    assert (row["launches"], row["timed"], row["untimed"]) == (BATCH, 0, {reason: BATCH})
    assert {key: row[key] for key in TIMES} == dict.fromkeys(TIMES)
    assert report["total_ns"] is None


# A context's first launches record three events. Losing the third, which calibrates, loses no time.
@pytest.mark.simulator_only
@pytest.mark.parametrize("failing", range(3 * BATCH, 3 * BATCH + 3), ids=["third", "start", "stop"])
def test_the_total_is_estimated_when_event_records_begin_to_fail(gtime, failing):
    command = gtime.kernels(kernel("work", 2 * BATCH))
    gtime.run_unchanged(command, *EVENTS, env={"CUDA_SIM_FAIL": f"cuEventRecord:{failing}"})
    row = gtime.report().row("work")
    assert (bracketed(row), untimed(row)) == (BATCH, {"event_failed": BATCH})
    assert row["estimated"]
    assert row["median_ns"] == near(KERNEL_NS)
    assert row["total_ns"] == pytest.approx(2 * BATCH * row["mean_ns"], abs=2 * BATCH)


@pytest.mark.simulator_only
@pytest.mark.parametrize("failing", range(60, 63))
@pytest.mark.parametrize("call", ["cuEventRecord", "cuLaunchKernelEx"])
def test_no_reading_is_wrong_when_markers_begin_to_fail_among_stamps(gtime, call, failing):
    launches = 100
    command = gtime.kernels(kernel("work", launches))
    gtime.run_unchanged(command, "--timing", "stamps", env={"CUDA_SIM_FAIL": f"{call}:{failing}"})
    row = gtime.report().row("work")
    assert set(untimed(row, POLLED)) == ({"event_failed"} if call == "cuEventRecord" else set())
    assert (row["launches"], row["median_ns"]) == (launches, near(KERNEL_NS))
    assert row["max_ns"] < 1.5 * KERNEL_NS


@pytest.mark.simulator_only
def test_launches_and_exit_go_on_when_the_driver_hangs_the_drain_thread(gtime):
    launches = 500
    hang = {"CUDA_SIM_HANG": "cuEventElapsedTime"}
    gtime.run_unchanged(gtime.kernels(kernel("work", launches)), env=hang)
    report = gtime.report()
    assert report["state"] == "finished"
    assert report.row("work")["untimed"] == {"unfinished_at_exit": launches}


# On a real GPU a trap is logged as a fault of the machine, which others may share.
@pytest.mark.simulator_only
def test_a_trap_reaches_the_program_and_timing_resumes_after_a_reset(gtime):
    result = gtime.run_unchanged(gtime.scenario("trap"))
    assert result.stdout.count("CUDA_ERROR_LAUNCH_FAILED") == 2
    report = gtime.report()
    assert report.launches() == {"work": 1 + BATCH, "trapping": 1, "after_reset": BATCH}
    assert report.row("trapping")["untimed"] == {"fault": 1}
    assert report.row("work")["untimed"]["fault"] >= BATCH
    assert_timed(report.row("after_reset"))


def test_blocking_launches_still_read_as_their_kernels(gtime):
    # The launch call lasts as long as the kernel here, and must not be taken out of the reading.
    ns = 10 * KERNEL_NS
    gtime.run(gtime.kernels(kernel("work", ns=ns)), env={"CUDA_LAUNCH_BLOCKING": 1})
    report = gtime.report()
    assert_timed(report.row("work"), ns=ns)
    assert report["processes"][0]["gpu_variables"]["CUDA_LAUNCH_BLOCKING"] == "1"


@pytest.mark.simulator_only
def test_a_driver_with_no_device_fails_as_it_does_without_gtime(gtime):
    no_device = {"CUDA_SIM_DEVICES": 0}
    with gtime.start(gtime.kernels(), no_device) as process:
        plain = process.finish()
    result = gtime.run(gtime.kernels(), env=no_device, status=plain.status)
    assert "CUDA_ERROR_NO_DEVICE" in plain.stderr
    assert result.stderr.startswith(plain.stderr)
