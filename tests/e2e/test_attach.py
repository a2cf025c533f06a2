"""What gtime attach records of a running job, and of one that has gtime already."""

import os
import signal
import time
from pathlib import Path

import pytest
from harness import KERNEL_NS, POLLED, Steps, assert_timed, await_value, bracketed, near
from running import Job, attach_command, attached, driven, started, steps_of

# A sanitizer's runtime cannot be loaded late.
late = pytest.mark.unsanitized
OUTER = "outer.gtime"


def under_runner(gtime, *flags):
    return {"before": [gtime.runner, "-o", OUTER, "--quiet", *flags]}


@late
def test_it_gets_the_launches_that_gtime_run_does_however_the_driver_was_reached(gtime):
    with driven(gtime) as job:
        with attached(gtime, job.pid) as command:
            job.do("step 40")
        job.do("step 3")
    report = gtime.report()
    assert (report["state"], report["complete"]) == ("finished", True)
    assert report.launches() == steps_of(40)
    assert [row["launches"] for row in report["copies"]] == [40]
    assert_timed(report.row("linked"), 80, chance=POLLED)
    assert report["steps"]["count"] >= 35
    run = report["run"]
    assert (run["attached"], run["began_late"], run["exit_code"]) == (True, True, None)
    assert run["command"][0].endswith("running_jobs")
    assert [process["pid"] for process in report["processes"]] == [job.pid]
    assert command.result.says("by_resolver")
    assert command.result.says("gtime began late")


@late
def test_each_attach_has_its_own_options_and_launches(gtime):
    with driven(gtime) as job:

        def report_with(*flags):
            job.do("launch 2", "sync")
            with attached(gtime, job.pid, *flags):
                job.do("step 30")
            return gtime.report()

        assert report_with("--include", "by_").launches() == {"by_dlsym": 30, "by_resolver": 30}
        assert report_with("--exclude", "by_").launches() == {"linked": 60}
        assert report_with("--sample", 1000).row("linked")["sampled_out"] > 50
        assert report_with("--max-overhead", "0.01%").row("linked")["sampled_out"] > 30
        for _ in range(2):
            assert report_with("--skip", 7).row("linked")["untimed"]["warm_up"] == 7
        assert report_with("--no-copies")["copies"] == []
        plain = report_with()
        assert (plain.launches(), plain["sampled_out"], plain["excluded"]) == (steps_of(30), 0, 0)
        assert len(plain["copies"]) == 1
        assert any("--queues does not apply" in w for w in report_with("--queues", 2)["warnings"])


@late
def test_it_ends_by_itself_after_record_for(gtime):
    with started(gtime, "busy") as job:
        assert job.read_line() == "ready"
        gtime.execute(attach_command(gtime, job.popen.pid, "--record-for", "300ms"))
    report = gtime.report()
    assert report.row("work")["timed"] > 0
    assert (report["state"], report["excluded"]) == ("finished", 0)


@late
def test_the_run_can_be_watched_paused_and_resumed(gtime):
    with driven(gtime) as job, attached(gtime, job.pid):
        job.do("step 5")
        live = gtime.await_report(lambda report: report.launches() == steps_of(5))
        assert live["state"] == "running"
        assert "linked" in gtime.execute([gtime.tool, "top", gtime.RUN]).stdout
        gtime.execute([gtime.tool, "pause"])
        job.do("step 3")
        gtime.execute([gtime.tool, "resume"])
        job.do("step 2")
    report = gtime.report()
    assert (report.launches(), report["untimed"]["paused"]) == (steps_of(7), 12)


@late
@pytest.mark.simulator_only
def test_between_recordings_the_driver_gets_no_call_of_the_shims(gtime):
    def calls_with(launches):
        def run(env):
            with driven(gtime, env=env) as job:
                with attached(gtime, job.pid):
                    pass
                job.do(f"launch {launches}", "sync")

        return gtime.driver_calls(run)

    few, many = calls_with(1), calls_with(101)
    assert {name: many[name] - few[name] for name in many if many[name] != few[name]} == {
        "cuLaunchKernel": 100
    }


@late
def test_graphs_are_timed_whole_and_the_kernels_of_new_ones_are_counted(gtime):
    with driven(gtime) as job, attached(gtime, job.pid, "--graphs", "every"):
        job.do("replay 9", "sync", "instantiate", "replay 7", "sync")
    report = gtime.report()
    graphs = [(each["launches"], each["whole_reason"]) for each in report["graphs"]]
    assert sorted(graphs) == [(7, "began_late"), (9, "made_earlier")]
    assert report.row("graph #1")["median_ns"] == near(KERNEL_NS, 0.1)
    assert (report.row("in_graph")["launches"], report.row("in_graph")["timed"]) == (7, 0)


@late
@pytest.mark.parametrize("flags", [[], ["--sample", 1000], ["--hang-after", "100ms"]])
def test_a_capture_that_is_open_stays_intact(gtime, flags):
    with driven(gtime) as job:
        job.do("begin", "launch 2")
        with attached(gtime, job.pid, *flags):
            job.do("launch 3", "aside 20")
            time.sleep(0.2)
            job.do("join", "aside 4", "rejoin")
            time.sleep(0.2)
            assert job.do("end") == "captured 9"
            job.do("launch", "sync")
    assert gtime.report().launches() == {"aside": 20, "linked": 1}


@late
def test_a_launch_that_it_misses_is_in_no_reading(gtime):
    with driven(gtime) as job, attached(gtime, job.pid):
        # Enough for the stream to count as having a queue of its own.
        for _ in range(60):
            job.do("mixed 8", "sync")
    report = gtime.report()
    assert report.launches() == {"linked": 480}
    assert report.row("linked")["timed"] > 100
    assert report.row("linked")["median_ns"] < KERNEL_NS / 8


@late
@pytest.mark.simulator_only
def test_a_stream_that_keeps_up_gets_event_pairs_once_it_is_known(gtime):
    with driven(gtime) as job, attached(gtime, job.pid):
        job.do("step 200", "ping 5000")
    row = gtime.report().row("linked")
    assert row["methods"]["event_pair"] > 0.9 * row["launches"]


@late
def test_its_markers_leave_room_in_a_queue_whose_wait_it_has_not_seen(gtime):
    with driven(gtime) as job:
        job.do("hold")
        with attached(gtime, job.pid):
            job.do("launch 950")
            assert job.do("release") == "released"
            job.do("sync")
    assert gtime.report().launches() == {"linked": 950}


@late
def test_a_reset_that_it_misses_harms_nothing(gtime):
    with driven(gtime) as job:
        with attached(gtime, job.pid):
            job.do("step 9", "hidden_reset", "step 9")
        assert gtime.report().launches() == steps_of(18)
        job.do("hidden_reset")
        with attached(gtime, job.pid):
            job.do("step 9")
    assert bracketed(gtime.report().row("linked"), POLLED) == 18


@late
def test_a_library_that_is_loaded_afterwards_is_followed(gtime):
    with driven(gtime) as job, attached(gtime, job.pid):
        job.do(f"plugin {gtime.program('libplugin.so')}")
    assert gtime.report().launches() == {"in_plugin": 9}


@late
@pytest.mark.simulator_only
def test_another_tools_wrapper_stays_in_the_chain(gtime):
    with driven(gtime, env={"LD_PRELOAD": gtime.program("libforwarder.so")}) as job:
        with attached(gtime, job.pid):
            job.do("step 9")
        job.process.finish()
    assert gtime.report().launches() == steps_of(9)


@late
@pytest.mark.parametrize("end", ["exit", "exec", "return"])
def test_it_ends_with_the_program_and_has_all_its_launches(gtime, end):
    with driven(gtime) as job, attached(gtime, job.pid) as command:
        job.do("launch 9")
        job.process.finish("" if end == "return" else end + "\n")
        command.wait()
    report = gtime.report()
    assert (report["state"], report["complete"]) == ("finished", True)
    assert bracketed(report.row("linked"), POLLED) == report["launches"] == 9


@late
def test_a_program_that_is_killed_leaves_what_it_had_sent(gtime):
    with driven(gtime) as job, attached(gtime, job.pid) as command:
        job.do("step 5")
        gtime.await_report(lambda report: report.launches() == steps_of(5))
        job.process.popen.kill()
        job.process.wait()
        command.wait()
    report = gtime.report()
    assert (report["state"], report.launches()) == ("killed", steps_of(5))


@late
def test_the_recording_ends_when_the_command_is_killed(gtime):
    with driven(gtime) as job:
        with gtime.start(attach_command(gtime, job.pid)) as command:
            command.read_line("stderr")
            job.do("step 5")
            gtime.await_report(lambda report: report.launches() == steps_of(5))
        job.do("step 3")
        report = gtime.report()
        assert (report["state"], report.launches()) == ("killed", steps_of(5))
        with attached(gtime, job.pid):
            job.do("step 2")
    assert gtime.report().launches() == steps_of(2)


@late
def test_a_command_that_is_stopped_holds_nothing_up(gtime):
    with driven(gtime) as job, attached(gtime, job.pid) as command:
        command.popen.send_signal(signal.SIGSTOP)
        job.do("step 200")
        command.popen.send_signal(signal.SIGCONT)
    assert gtime.report().launches() == steps_of(200)


@late
def test_a_launchers_descendants_that_use_a_gpu_are_taken(gtime):
    rank = f"sh -c '{gtime.program('running_jobs')} busy; true' <&3"
    script = f"exec 3<&0; RANK=0 {rank} & RANK=1 {rank} & RANK=2 {rank} & cat <&3 & wait"
    with gtime.start(["sh", "-c", script], {"WORLD_SIZE": 4}) as launcher:
        said = b""
        while said.count(b"ready") < 3:
            said += os.read(launcher.popen.stdout.fileno(), 100)
        for flags, ranks in ([], [0, 1, 2]), (["--ranks", "1"], [1]):
            with attached(gtime, launcher.popen.pid, *flags):
                gtime.await_report(
                    lambda report, ranks=ranks: len(report["processes"]) == len(ranks)
                )
            report = gtime.report()
            assert sorted(process["rank"] for process in report["processes"]) == ranks
            assert report["complete"]
            assert not any("missing" in warning for warning in report["warnings"])
        assert launcher.finish().stderr == ""


@late
def test_it_reaches_a_container_that_sees_neither_gtime_nor_the_run(gtime, container):
    hide = f"mount -t tmpfs none {gtime.shim.parent} && mount -t tmpfs none {gtime.folder}"
    before = [*container, "--net", "--uts", "sh", "-c", hide + ' && exec "$0" "$@"']
    with driven(gtime, before=before) as job, attached(gtime, job.pid):
        job.do("step 9")
        (process,) = gtime.await_report(lambda report: report["processes"])["processes"]
        assert process["state"] == "running"
        assert "memfd:libgtime" in Path(f"/proc/{process['pid']}/maps").read_text()
    assert gtime.report().launches() == steps_of(9)


@late
@pytest.mark.simulator_only
def test_it_attaches_to_a_hip_program(gtime):
    steps = Steps(gtime, "hip")
    with gtime.start(steps.command("launch=early sync wait launch=late sync"), steps.env) as job:
        await_value(lambda: Path(f"/proc/{job.popen.pid}/syscall").read_text().startswith("0 0x0 "))
        with attached(gtime, job.popen.pid) as command:
            job.finish("\n")
            command.wait()
    assert gtime.report().launches() == {"late": 9}


def test_a_process_with_gtime_gives_the_launches_to_both_runs(gtime):
    with driven(gtime, **under_runner(gtime)) as job:
        # These are still on the GPU when it begins.
        job.do("hold", "launch 9")
        with attached(gtime, job.pid):
            job.do("release", "step 20")
        job.do("step 4")
    inner, outer = gtime.report(), gtime.report(run=OUTER)
    assert (inner.launches(), inner["run"]["began_late"]) == (steps_of(20), False)
    assert_timed(inner.row("linked"), 40, chance=POLLED)
    assert outer.launches() == steps_of(25) | {"linked": 59}
    assert outer["complete"]
    assert_timed(outer.row("linked"), 59, chance=POLLED)


@pytest.mark.unsanitized
def test_a_process_with_gtime_needs_no_ptrace_and_can_have_stacks_for_a_while(gtime):
    with driven(gtime, **under_runner(gtime, "--paused")) as job:
        # Only one can trace it, and that is taken.
        (process,) = await_value(lambda: gtime.report(run=OUTER)["processes"])
        pid = process["pid"]
        with gtime.start([gtime.program("running_jobs"), "traces", pid]) as debugger:
            assert debugger.read_line() == "ready"
            with attached(gtime, pid, "--stacks", "--sample", 100) as command:
                job.do("step 20")
        job.do("step 4")
    assert command.result.says("--sample does not apply")
    report = gtime.report("--by", "site")
    assert report["processes"][0]["settings"] == {"stacks": "true"}
    assert all(row["site"] for row in report["kernels"])
    assert (report.launches(), report["sampled_out"]) == (steps_of(20), 0)
    assert gtime.report(run=OUTER)["untimed"]["paused"] == 100


def test_it_takes_nothing_from_an_enclosing_run_that_is_paused_and_adds_nothing(gtime):
    with driven(gtime, **under_runner(gtime, "--paused", "--max-timed", 6)) as job:
        with attached(gtime, job.pid):
            job.do("step 20")
        gtime.execute([gtime.tool, "resume", OUTER])
        job.do("step 3")
    assert (gtime.report().launches(), gtime.report()["excluded"]) == (steps_of(20), 0)
    outer = gtime.report(run=OUTER)
    assert (outer.launches(), outer["untimed"]["paused"]) == (steps_of(3), 84)
    assert "max_timed" not in outer["untimed"]
    assert sum(wait["calls"] for wait in outer["waits"]) == 3


def test_the_enclosing_run_is_whole_if_the_program_is_killed_meanwhile(gtime):
    with driven(gtime, **under_runner(gtime)) as job, attached(gtime, job.pid) as command:
        job.do("step 20")
        os.kill(int(command.first_line.split()[4]), signal.SIGKILL)
        job.process.finish()
        command.wait()
    await_value(lambda: not gtime.collectors())
    assert gtime.report(run=OUTER).launches() == steps_of(21)


@late
@pytest.mark.parametrize("keeps_preload", [False, True])
def test_cuda_injection_path_serves_a_launcher_that_replaces_the_preload(gtime, keeps_preload):
    launcher = ["env"] if keeps_preload else ["env", "LD_PRELOAD="]
    before = [gtime.runner, "-o", gtime.RUN, "--quiet", *launcher]
    env = {"CUDA_INJECTION64_PATH": gtime.shim}
    with gtime.start([*before, gtime.program("running_jobs"), "driven"], env) as process:
        Job(process).do("step 9")
        assert process.finish().status == 0
    report = gtime.report()
    assert (report.launches(), report["complete"]) == (steps_of(10), True)
    assert report["run"]["began_late"] != keeps_preload
