"""Child processes are followed, and every kind of ending leaves a run that can be read."""

import signal

import pytest
from harness import BATCH, MS, assert_timed, bracketed, simulator_only

# What the scenarios that call an exit function pass to it.
STATUS = 7
EXEC_CALLS = ["execve", "execvp", "execvpe", "fexecve", "execl", "execlp", "execle"]


def test_forked_workers_that_end_in_underscore_exit(gtime):
    # A worker could not use the driver if the shim had initialised it in the parent.
    gtime.run(gtime.scenario("forked_workers"))
    gtime.report().assert_batches(worker=2, parent=1)
    rows = gtime.report("--by", "process")["kernels"]
    assert len({row["process"]["pid"] for row in rows}) == 3


def test_a_forked_child_does_not_repeat_its_parents_launches(gtime):
    gtime.run(gtime.scenario("fork_after_launches"))
    report = gtime.report()
    report.assert_batches(parent=2)
    assert len(report["processes"]) == 1


def test_a_spawned_child(gtime):
    assert gtime.run(gtime.scenario("spawned_child")).stdout == "parent ran\nchild ran\n"
    gtime.report().assert_batches(parent=2, child=1)


@pytest.mark.parametrize("call", ["execv", *map(simulator_only, EXEC_CALLS)])
def test_both_images_of_an_exec_are_in_the_run(gtime, call):
    assert gtime.run(gtime.scenario("replaced_image", call)).stdout == "parent ran\nchild ran\n"
    report = gtime.report()
    report.assert_batches(parent=1, child=1)
    first, second = report["processes"]
    assert first["pid"] == second["pid"]


@pytest.mark.simulator_only
def test_timing_goes_on_after_a_failed_exec(gtime):
    assert "No such file" in gtime.run_unchanged(gtime.scenario("failed_exec")).stdout
    gtime.report().assert_batches(before=1, after=1)


@pytest.mark.parametrize("call", ["exit", "_exit", *map(simulator_only, ["_Exit", "quick_exit"])])
def test_work_pending_at_exit_is_timed(gtime, call):
    gtime.run(gtime.scenario("exit_with_work_pending", call), status=STATUS)
    report = gtime.report()
    assert (report["complete"], report["run"]["exit_code"]) == (True, STATUS)
    assert_timed(report.row("pending"), BATCH, 10 * MS)


@pytest.mark.simulator_only
def test_an_endless_kernel_does_not_hold_up_the_exit(gtime):
    gtime.run(gtime.scenario("exit_with_endless_kernel"))
    report = gtime.report()
    assert_timed(report.row("work"))
    assert report.row("endless")["untimed"] == {"unfinished_at_exit": 1}


def test_launches_from_an_exit_handler_and_a_static_destructor(gtime):
    result = gtime.run_unchanged(gtime.scenario("launches_during_exit"))
    taken = {name: int(count) for name, count in map(str.split, result.stdout.splitlines())}
    assert gtime.on_gpu or taken == {"in_handler": BATCH, "in_destructor": BATCH}
    gtime.report().assert_batches(in_main=1, **{name: 1 for name in taken if taken[name]})


@pytest.mark.simulator_only
def test_exit_while_other_threads_launch(gtime):
    result = gtime.run(gtime.scenario("exit_while_threads_launch"), status=STATUS)
    report = gtime.report()
    assert (report["state"], report["pending"]) == ("finished", 0)
    assert report["launches"] >= int(result.stdout)
    assert report["launches"] == report["timed"] + report["lost"]


# A real driver and ThreadSanitizer have threads of their own, which keep such a process alive.
@pytest.mark.simulator_only
@pytest.mark.unsanitized
def test_the_shims_threads_do_not_outlive_the_programs(gtime):
    gtime.run_unchanged(gtime.scenario("main_thread_exits_first"))
    gtime.report().assert_batches(in_main=1, in_survivor=1)


@pytest.mark.simulator_only
def test_the_shims_threads_take_no_signal(gtime):
    assert "received" in gtime.run_unchanged(gtime.scenario("signal_for_sigwait")).stdout


@pytest.mark.parametrize(
    ("ending", "status"), [("sigkill", -signal.SIGKILL), simulator_only("exit_group", STATUS)]
)
def test_an_abrupt_end_leaves_a_run_that_says_it_is_incomplete(gtime, ending, status):
    with gtime.start(gtime.under_gtime(gtime.scenario("wait_then_end", ending))) as process:
        gtime.await_report(lambda report: bracketed(report) == BATCH)
        result = process.finish()
    assert result.status == status
    assert result.says("the run is incomplete")
    report = gtime.report()
    assert (report["state"], report["complete"]) == ("killed", False)
    assert_timed(report.row("work"))


@pytest.mark.simulator_only
def test_a_process_that_launches_nothing_gets_no_thread_file_or_driver_call(gtime):
    command = gtime.scenario("no_launch")
    assert gtime.preload(command).stdout == gtime.execute(command).stdout
    assert gtime.contents() == []
    assert gtime.driver_calls(gtime.preload, command) == gtime.driver_calls(gtime.execute, command)
