"""A run can be read while it goes on: from anywhere, and for its last minutes alone."""

import os
import signal
import time

import pytest
from exports import export, of_category, trace_events
from harness import BATCH, KERNEL_NS, MS, await_value, near

pytestmark = pytest.mark.simulator_only

WARM_UP = (
    f"launch=tuning,5,{5 * MS} launch=work,5,{10 * MS} copy=pinned,device,5000,5 sync sleep=2200 "
)
STEADY = f"launch=work,200,{KERNEL_NS} copy=pinned,device,5000,2"


def terminate_first_process(container):
    pid = container.popen.pid
    with open(f"/proc/{pid}/task/{pid}/children") as children:
        os.kill(int(children.read()), signal.SIGTERM)


@pytest.mark.commands_only
def test_last_leaves_the_warm_up_out(cuda_steps):
    gtime = cuda_steps.gtime
    # A long interval must not blur the time of a launch.
    cuda_steps.run(WARM_UP + STEADY, "--flush-interval", "1min")
    report = gtime.report("--last", "1 S")
    row = report.row("work")
    assert (report.launches(), report["copy_totals"]["bytes"]) == ({"work": 200}, 2 * 5000)
    assert (row["total_ns"], row["median_ns"]) == (near(200 * KERNEL_NS), near(KERNEL_NS))
    assert row["max_ns"] < 9 * MS
    assert 500 * MS <= report["last"]["ns"] <= 1500 * MS
    assert gtime.report("--last", "1s", "--raw").row("work")["mean_ns"] > row["mean_ns"]
    assert gtime.report("--last", "5m")["kernels"] == gtime.report()["kernels"]
    assert {
        event["name"] for event in of_category(trace_events(gtime, "--last", "1s"), "kernel")
    } == {"work"}
    assert export(gtime, "--format", "chrome", "--last", "1s", "--to", "1s", status=2).says(
        "--last"
    )

    for segment in gtime.files("*.gtime-timeline"):
        segment.unlink()
    bare = gtime.report("--last", "1s").row("work")
    assert (bare["total_ns"], bare["median_ns"], bare["max_ns"]) == (row["total_ns"], None, None)
    assert "needs the timeline" in gtime.table("--last", "1s")


@pytest.mark.commands_only
def test_last_estimates_a_sampled_period_and_one_with_no_reading(cuda_steps):
    graph = f"capture launch=inner,2,{KERNEL_NS} captured replay=200 "
    cuda_steps.run(f"{graph} {WARM_UP} launch=work,2000,{KERNEL_NS // 2} replay=3", "--sample", 20)
    report = cuda_steps.report("--last", "1s")
    row = report.row("work")
    assert (row["launches"], row["estimated"], row["total_ns"]) == (
        2000,
        True,
        near(1000 * KERNEL_NS),
    )
    assert (report.row("inner")["launches"], report.row("inner")["total_ns"]) == (
        6,
        near(6 * KERNEL_NS),
    )


def test_a_raised_flush_interval_spares_the_writes_and_loses_nothing(cuda_steps):
    gtime = cuda_steps.gtime
    with cuda_steps.start(
        "launch=work sleep=100 serve=work", "--flush-interval", "1 MIN"
    ) as process:
        first = gtime.await_report(lambda report: report["state"] == "running")
        time.sleep(0.5)
        assert gtime.report()["processes"] == first["processes"]
        process.finish()
    report = gtime.report()
    assert report["complete"] and report["launches"] > first["launches"] + BATCH
    assert len(of_category(trace_events(gtime), "kernel")) == report["timed"]


@pytest.mark.commands_only
def test_a_live_run_is_exported(cuda_steps):
    with cuda_steps.start("launch=work wait"):
        report = cuda_steps.gtime.await_report(
            lambda live: (live["launches"], live["pending"]) == (BATCH, 0)
        )
        assert len(of_category(trace_events(cuda_steps.gtime), "kernel")) == report["timed"]


@pytest.mark.unsanitized
def test_a_container_is_followed_and_switched_from_outside(cuda_steps, container):
    gtime = cuda_steps.gtime
    command = [*container, *gtime.under_gtime(cuda_steps.command("wait launch=work sleep=30000"))]
    with gtime.start(command) as process:
        await_value(lambda: gtime.files("gtime.pulse"))
        assert gtime.report()["state"] == "running"
        process.tell()
        live = gtime.await_report(lambda report: report["launches"] == BATCH)
        assert [each["state"] for each in live["processes"]] == ["running"]
        assert "paused in 1 process" in gtime.execute([gtime.tool, "pause"]).stdout
        assert gtime.run(gtime.kernels(), status=125).says("still going on")
        terminate_first_process(process)
        assert process.finish().status == 128 + signal.SIGTERM
    assert gtime.report()["state"] == "killed"


@pytest.mark.unsanitized
def test_as_process_1_it_reaps_orphans_and_passes_on_sigterm(gtime, container):
    script = (
        "orphan=$(sleep 0.05 >/dev/null & echo $!); "
        "while [ -e /proc/$orphan ]; do sleep 0.02; done; echo $PPID; exec sleep 30"
    )
    with gtime.start([*container, *gtime.under_gtime(["sh", "-c", script])]) as process:
        await_value(lambda: gtime.files("gtime.pulse"))
        assert process.read_line() == "1"
        terminate_first_process(process)
        assert process.finish().status == 128 + signal.SIGTERM
    assert gtime.report()["run"]["signal"] == signal.SIGTERM
