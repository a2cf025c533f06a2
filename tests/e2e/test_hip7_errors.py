"""Since ROCm 7 an error stays until the program reads it. The shim neither adds nor hides one."""

import random

import pytest
from harness import BATCH, assert_timed, untimed
from test_hip7 import run_unchanged

pytestmark = pytest.mark.simulator_only

# The steps of tests/programs/hip7/threads.cpp. A second thread takes those that begin with "+".
LAUNCHES = ["launch", "launch_new", "launch_function", "launch_on_new_stream"]
ERRORS = {
    "huge_block": 9,
    "null_kernel": 98,
    "foreign_stream": 400,
    "bad_device": 101,
    "bad_unload": 400,
}
SHIMS_CALLS = ["hipEventCreateWithFlags", "hipEventRecord", "hipFuncGetAttributes"]


def errors_read(gtime, steps, failing=""):
    """What the steps that ask for an error gave, which must be as without gtime."""
    result = run_unchanged(gtime, "steps", *steps.split(), HIP_SIM_FAIL=failing)
    lines = map(str.split, result.stdout.splitlines())
    return [int(error) for step, error in lines if step.lstrip("+") in ("get", "peek", "ext")]


def test_launches_are_timed_while_an_old_error_is_pending(gtime):
    steps = "bad_device " + "launch launch_function " * BATCH + "ext peek get get"
    assert errors_read(gtime, steps) == [0, 101, 101, 0]
    gtime.report().assert_batches(work=1, function=1)


@pytest.mark.parametrize("step", ["huge_block", "null_kernel", "foreign_stream"])
def test_a_failed_launch_leaves_its_error_and_is_not_counted(gtime, step):
    steps = f"{step} ext get " + "launch " * BATCH + f"{step} ext peek get get"
    assert errors_read(gtime, steps) == [ERRORS[step]] * 5 + [0]
    gtime.report().assert_batches(work=1)


# A first launch records three events: the start, the stop and one that calibrates.
@pytest.mark.parametrize("failing", [*SHIMS_CALLS, "hipEventRecord:2", "hipEventRecord:3"])
@pytest.mark.parametrize(
    ("steps", "errors"),
    [
        ("launch ext peek get launch_new get", [0, 0, 0, 0]),
        ("bad_device launch ext peek launch_new peek get get", [0, 101, 101, 101, 0]),
        ("bad_unload launch bad_device peek launch_new huge_block get get", [101, 9, 0]),
        ("bad_device launch +peek +huge_block +launch_new get +get get +get", [0, 101, 9, 0, 0]),
    ],
    ids=["none_pending", "one_pending", "newer_error", "two_threads"],
)
def test_the_shims_own_failures_do_not_show(gtime, steps, errors, failing):
    assert errors_read(gtime, steps, failing) == errors


def test_a_newer_error_shows_though_the_shim_failed_with_the_same_one(gtime):
    steps = "bad_device launch attributes_of_function get"
    assert errors_read(gtime, steps, "hipFuncGetAttributes") == [999]


def test_a_peek_sets_the_last_result_after_a_function_took_a_stubs_place(gtime):
    assert errors_read(gtime, "bad_device launch_function peek ext") == [101, 101]


@pytest.mark.parametrize("failing", ["hipEventCreateWithFlags", "hipEventRecord"])
def test_launches_whose_events_fail_are_counted(gtime, failing):
    errors_read(gtime, "launch " * BATCH, failing)
    assert untimed(gtime.report().row("work")) == {"event_failed": BATCH}


def test_a_kernel_that_cannot_be_loaded_beforehand_is_timed(gtime):
    errors_read(gtime, "launch " * BATCH, "hipFuncGetAttributes")
    assert_timed(gtime.report().row("work"))


@pytest.mark.parametrize(
    "failing", ["", *SHIMS_CALLS, "hipEventRecord:50", "hipEventElapsedTime,hipFuncGetAttributes:9"]
)
def test_random_steps(gtime, failing):
    chance = random.Random(failing)
    steps = []
    for _ in range(300):
        thread = chance.choice(["", "", "+"])
        step = chance.choice([*LAUNCHES * 2, *ERRORS, *["get", "peek"] * 3, "synchronize"])
        steps.append(thread + step)
        if step not in ("get", "peek") and chance.random() < 0.3:
            steps.append(thread + "ext")
    errors_read(gtime, " ".join(steps), failing)
    assert gtime.report()["launches"] == sum(step.lstrip("+") in LAUNCHES for step in steps)
