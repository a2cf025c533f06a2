"""Events belong to a context and die with it."""

import pytest
from harness import BATCH, MS, assert_timed, bracketed, kernel, simulator_only

# The versions at which cuGetProcAddress gives the two ABIs of reset and release.
FIRST_ABI = 7000
SECOND_ABI = 11000


def test_two_contexts_on_one_device(gtime):
    assert gtime.run(gtime.scenario("two_contexts")).stdout == "same context\n"
    report = gtime.report()
    report.assert_batches(in_primary=2, in_created=1, visitor=1)
    assert [device["simulated"] for device in report["devices"]] == [not gtime.on_gpu]


@pytest.mark.simulator_only
def test_two_devices(gtime):
    gtime.run_unchanged(gtime.kernels(kernel("work"), kernel("work", ns=MS, device=1)))
    report = gtime.report("--by", "device")
    on_second, on_first = report.rows("work")
    assert_timed(on_first)
    assert_timed(on_second, ns=MS)
    assert [row["device"]["index"] for row in (on_first, on_second)] == [0, 1]
    assert len({device["uuid"] for device in report["devices"]}) == 2


def test_green_contexts(gtime):
    assert gtime.run(gtime.scenario("green_contexts")).stdout == "same context\n" * 2
    gtime.report().assert_batches(first_green=1, second_green=1, in_primary=1)


@pytest.mark.parametrize("abi", [FIRST_ABI, simulator_only(SECOND_ABI)])
@pytest.mark.parametrize(
    ("ending", "state"),
    [("reset", "ended"), ("last_release", "ended"), ("early_release", "active")],
)
def test_launching_again_after_the_primary_context_is_let_go(gtime, ending, state, abi):
    result = gtime.run_unchanged(gtime.scenario("primary_context_ending", ending, abi, 0))
    assert result.stdout.strip() == state
    gtime.report().assert_batches(before=1, after=1)


@pytest.mark.parametrize("ending", ["reset", "early_release"])
def test_a_kernel_still_running_when_the_context_is_let_go_is_timed(gtime, ending):
    gtime.run(gtime.scenario("primary_context_ending", ending, SECOND_ABI, 100 * MS))
    report = gtime.report()
    assert report.launches() == {"before": BATCH, "pending": 1, "after": BATCH}
    assert bracketed(report) == report["launches"]
    assert report.row("pending")["timed"] == 1


def test_a_kernel_still_running_at_the_last_release_is_counted(gtime):
    # The shim cannot know beforehand that a release is the last, so it does not wait.
    gtime.run(gtime.scenario("primary_context_ending", "last_release", SECOND_ABI, 100 * MS))
    report = gtime.report()
    pending = report.row("pending")
    assert (pending["launches"], pending["pending"]) == (1, 0)
    assert pending["timed"] == 1 or pending["untimed"] == {"context_destroyed": 1}
    assert_timed(report.row("before"))
    assert_timed(report.row("after"))
