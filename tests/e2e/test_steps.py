"""The step, its split, --steady, the wall time of ranges, and the summary that opens with them."""

import pytest
from harness import BRIEF, MS, US

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]

SET_UP = f"launch=initialize,7,{MS} sync sleep=50 "
STEP = f"launch=forward,3,{MS} launch=ncclAllReduce,1,{MS} fill=4096,1 sync "
PARTS = ("kernels_ns", "collectives_ns", "copies_ns", "idle_ns")


@pytest.mark.parametrize("flags", ["", "--max-overhead 1%", "--sample 10", "--min-kernel-time 1s"])
def test_the_step_is_found_and_its_parts_add_up(cuda_steps, flags):
    cuda_steps.run(SET_UP + 30 * STEP, *flags.split())
    report = cuda_steps.report()
    steps = report["steps"]
    assert (steps["launches"], report["busy"], steps["range"]) == (5, None, None)
    assert steps["count"] + steps["one_time"] in range(14, 31)
    assert steps["warm_up_ns"] > 50 * MS
    assert sum(steps[part] for part in PARTS) == pytest.approx(steps["mean_ns"], abs=4)
    assert steps["kernels_ns"] == pytest.approx(3 * MS, rel=0.1)
    assert steps["collectives_ns"] == pytest.approx(MS, rel=0.1)
    assert report.row("forward")["launches_per_step"] == 3
    assert report.row("initialize")["per_step_ns"] == 0


@pytest.mark.parametrize("flags", ["", "--sample 10", "--skip 2", "--exclude nccl"])
def test_steady_leaves_out_all_but_those_steps(cuda_steps, flags):
    cuda_steps.run(SET_UP + 30 * STEP + "launch=save,1", *flags.split())
    report = cuda_steps.report("--steady")
    count = report["steps"]["count"]
    assert report["steady"] and report["warnings"] == report.loss_warnings()
    assert report.all_launches() == {"forward": 3 * count, "ncclAllReduce": count}
    assert report.row("forward")["total_ns"] == pytest.approx(3 * count * MS, rel=0.05)
    waits = [wait for wait in report["waits"] if wait["call"] == "device_synchronize"]
    assert sum(wait["calls"] for wait in waits) == count


@pytest.mark.parametrize(("flags", "has_steps"), [("", True), ("--sample 10", False)])
def test_a_run_without_calls_has_steps_only_if_all_was_timed(cuda_steps, flags, has_steps):
    cuda_steps.run(SET_UP + 60 * STEP, *flags.split())
    for path in cuda_steps.gtime.files("*.gtime-calls"):
        path.unlink()
    report = cuda_steps.report()
    assert (report["steps"] is not None, report["busy"]) == (has_steps, None)


def test_steady_counts_a_graphs_kernels_by_its_replays(cuda_steps):
    cuda_steps.run("capture launch=inner,4 captured " + 40 * "replay=1 sync ", "--graphs", "every")
    report = cuda_steps.report("--steady")
    assert report.row("inner")["launches"] == 4 * report["steps"]["count"]


def test_steady_says_so_where_there_are_no_steps(cuda_steps):
    cuda_steps.run("launch=once,2")
    report = cuda_steps.report("--steady")
    assert (report["steps"], report["steady"], report["launches"]) == (None, False, 2)
    assert any("no repeating step" in warning for warning in report["warnings"])
    assert sum(report["busy"][part] for part in PARTS) == pytest.approx(
        report["busy"]["total_ns"], abs=4
    )


def test_the_programs_ranges_mark_the_step(steps):
    steps.run(
        "".join(f"push='step {at}' launch=work,7,{100 * US} pop " for at in range(20)) + "sync"
    )
    found = steps.report()["steps"]
    assert (found["range"], found["launches"]) == ("step #", 7)


def test_a_range_has_its_wall_time_with_or_without_launches(steps):
    step = "push=step push=load sleep=5 pop start=aside launch=work,1 stop=aside pop "
    steps.run("launch=first,1 " + 4 * step)
    ranges = {"/".join(each["range"]): each for each in steps.report("--by", "range")["ranges"]}
    load = ranges["step/load"]
    assert (load["launches"], load["visits"], ranges["step/aside"]["visits"]) == (0, 4, 4)
    assert 20 * MS <= load["wall_ns"] <= ranges["step"]["wall_ns"]
    assert "Wall" in steps.table("--by", "range")


def test_no_step_spans_a_time_in_which_timing_was_off(cuda_steps):
    window = f"profile=on {10 * STEP} profile=off {STEP} sleep=100 "
    cuda_steps.run(4 * window, "--profiler-api")
    report = cuda_steps.report()
    assert report["steps"]["launches"] == 5
    assert "slow_steps" not in [finding["kind"] for finding in report["findings"]]


@pytest.mark.parametrize("columns", [80, 120])
def test_the_summary_answers_first_and_fits_a_screen(cuda_steps, columns):
    kernels = " ".join(f"launch=kernel_{letter},1,{50 * US}" for letter in "abcdefghijklmnopqrstu")
    env = BRIEF | {"COLUMNS": columns}
    lines = cuda_steps.run(20 * f"sleep=3 {kernels} sync ", env=env).stderr.splitlines()
    labels = [line.split()[0] for line in lines if line[:1].isalpha()]
    assert labels[:2] == ["Step", "Finding"] and "Share" in labels
    assert [label for label in labels if label != "Warning"][-3:] == ["GPU", "Method", "Run"]
    assert len(lines) <= 25 and max(map(len, lines)) <= columns
    assert "Not timed" in cuda_steps.summary("--details")
    assert cuda_steps.summary("--top", "all").count("kernel_") >= 21
