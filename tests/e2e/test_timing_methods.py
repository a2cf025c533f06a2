"""Which markers gtime uses, and that it reads as well without its own kernels."""

import pytest
from harness import EVENTS, KERNEL_NS, POLLED, US, assert_timed, simulator_only
from script import SETTLE, repeat, script

LAUNCHES = 200
DEEP_QUEUE = (
    f"on=0 launch=work,{KERNEL_NS},10 {SETTLE} launch=work,{KERNEL_NS},{LAUNCHES - 10} sync"
)


def no_stamps(report):
    return report["devices"][0]["calibration"]["no_stamps"]


def stamped(row):
    return row["methods"].get("stamps", 0) + row["methods"].get("gated", 0)


@pytest.mark.parametrize("timing", ["auto", simulator_only("stamps")])
def test_a_deep_queue_gets_stamps(gtime, timing):
    gtime.run(script(gtime, DEEP_QUEUE), "--timing", timing)
    report = gtime.report()
    if gtime.on_gpu and no_stamps(report):
        pytest.skip(no_stamps(report))
    row = report.row("work")
    assert_timed(row, LAUNCHES, chance=POLLED)
    assert (report.names(), no_stamps(report)) == (["work"], None)
    assert sum(row["methods"].values()) == row["timed"]
    assert row["methods"]["stamps"] > LAUNCHES / 2
    assert "stamp kernels" in gtime.table()


@pytest.mark.simulator_only
def test_events_alone_load_and_launch_no_kernel_of_gtimes(gtime):
    command = script(gtime, DEEP_QUEUE)
    plain = gtime.driver_calls(gtime.execute, command)
    ours = gtime.driver_calls(gtime.run, command, *EVENTS)
    for call in ("cuLaunchKernel", "cuLaunchKernelEx", "cuModuleLoadData", "cuMemHostAlloc"):
        assert ours.get(call) == plain.get(call), call
    report = gtime.report()
    assert (no_stamps(report), stamped(report)) == ("--timing events", 0)
    assert_timed(report.row("work"), LAUNCHES, chance=POLLED)


CAUSES = {
    "CUDA_SIM_COMPUTE_CAPABILITY=80": "they need compute capability 9.0",
    "CUDA_SIM_COMPUTE_CAPABILITY=100": "not tested on this GPU",
    "CUDA_SIM_MPS=1": "not tested under MPS",
    "CUDA_SIM_MIG=1": "not tested under MIG",
    "CUDA_INJECTION64_PATH=tool.so": "another tool counts kernels",
    "CUDA_LAUNCH_BLOCKING=1": "launches block",
    # The program makes the first of each of these two calls.
    "CUDA_SIM_FAIL=cuModuleLoadData:2": "the driver did not load them",
    "CUDA_SIM_FAIL=cuMemHostAlloc:2": "the driver did not load them",
    "CUDA_SIM_FAIL=cuLaunchKernelEx": "the driver refused to launch them",
}


@pytest.mark.simulator_only
@pytest.mark.parametrize("setting", CAUSES)
def test_without_stamps_the_cause_is_given_and_the_readings_are_right(gtime, setting):
    gtime.run(script(gtime, DEEP_QUEUE), env=dict([setting.split("=")]))
    report = gtime.report()
    assert no_stamps(report) == CAUSES[setting]
    assert_timed(report.row("work"), LAUNCHES, chance=POLLED)
    assert stamped(report) == 0


@pytest.mark.simulator_only
def test_stamps_end_once_they_have_shown_that_the_timer_is_coarse(gtime):
    first = repeat(3, f"launch=first,{KERNEL_NS} {SETTLE}")
    gtime.run(script(gtime, "on=0", first, DEEP_QUEUE), env={"CUDA_SIM_TIMER_STEP_NS": US})
    report = gtime.report()
    assert no_stamps(report) == "this GPU's timer is too coarse"
    assert_timed(report.row("work"), LAUNCHES, chance=POLLED)
    assert stamped(report.row("work")) == 0


@pytest.mark.simulator_only
def test_stamps_can_be_had_on_request_where_they_are_untested(gtime):
    gtime.run(script(gtime, DEEP_QUEUE), "--timing", "stamps", env={"CUDA_SIM_MPS": 1})
    assert stamped(gtime.report()) > LAUNCHES / 2
