"""gtime pause and gtime resume switch the timing of a running program."""

import signal

import pytest
from harness import BATCH, KERNEL_NS, assert_timed, near
from jobs import ranks_of, started


def switch(gtime, word, **options):
    return gtime.execute([gtime.tool, word, gtime.RUN], **options)


def await_launches(gtime, launches):
    gtime.await_report(lambda report: (report["launches"], report["pending"]) == (launches, 0))


def test_launches_are_only_counted_between_pause_and_resume(steps):
    gtime = steps.gtime
    with steps.start("launch=work wait launch=work launch=unseen wait launch=work") as process:
        await_launches(gtime, BATCH)
        assert "timing is paused in 1 process" in switch(gtime, "pause").stdout
        process.tell()
        await_launches(gtime, 3 * BATCH)
        assert gtime.report()["run"]["paused"]
        assert "timing is on in 1 process" in switch(gtime, "resume").stdout
        assert process.finish().status == 0
    report = gtime.report()
    assert_timed(report.row("work"), 2 * BATCH)
    assert (report["untimed"]["paused"], report.all_launches()["unseen"]) == (2 * BATCH, BATCH)
    # The GPU need not have been idle meanwhile.
    assert report["activity"][0]["idle_ns"] is None
    assert switch(gtime, "pause", status=2).says("is not running")


@pytest.mark.simulator_only
def test_a_paused_program_records_no_event(gtime):
    def run(env):
        assert gtime.run(gtime.kernels(), "--paused", env=env).says("timing was paused")

    assert "cuEventRecord" not in gtime.driver_calls(run)


@pytest.mark.simulator_only
def test_all_ranks_switch_and_so_does_one_that_has_yet_to_launch(cuda_steps):
    gtime = cuda_steps.gtime
    words = ["launch=early wait launch=late"] * 2 + ["wait launch=late"]
    with started(cuda_steps, words, "-o", gtime.RUN, "--paused") as ranks:
        await_launches(gtime, 2 * BATCH)
        assert "in 2 processes" in switch(gtime, "resume").stdout
        assert [rank.finish().status for rank in ranks] == [0] * 3
    report = gtime.report()
    assert ranks_of(report) == [0, 1, 2]
    assert report.launches()["late"] == 3 * BATCH and "early" not in report.names()


def test_a_graph_that_was_made_while_paused_has_its_kernels_timed_later(cuda_steps):
    gtime = cuda_steps.gtime
    words = "capture launch=inner,2 captured replay=3 sync wait replay=20"
    with cuda_steps.start(words, "--paused", "--graphs", "every") as process:
        await_launches(gtime, 3 + 3 * 2)
        switch(gtime, "resume")
        process.finish()
    row = gtime.report().row("inner")
    assert (row["launches"], row["total_ns"]) == (20 * 2, near(20 * 2 * KERNEL_NS))


@pytest.mark.simulator_only
@pytest.mark.unsanitized
def test_a_process_that_does_not_answer_is_named(cuda_steps):
    gtime = cuda_steps.gtime
    variables = {"LD_PRELOAD": gtime.shim, "GTIME_OUTPUT": gtime.RUN}
    with gtime.start(cuda_steps.command("launch=work wait"), variables) as process:
        await_launches(gtime, BATCH)
        process.popen.send_signal(signal.SIGSTOP)
        assert switch(gtime, "pause", status=1).says(f"no answer from process {process.popen.pid}")
        assert " stopped " in gtime.execute([gtime.tool, "top"]).stdout
        process.popen.send_signal(signal.SIGCONT)
        gtime.await_report(lambda report: report["processes"][0]["paused"])
