"""NVTX and ROCTx ranges, and timers' labels: --by range, --range, and their limits."""

import pytest
from harness import BATCH, KERNEL_NS, Steps, assert_timed, near

NESTED = """
    launch=setup push=step push=forward launch=gemm launch=relu pop
    push=backward launch=gemm,18 pop launch=update pop sync
"""
FORMS = {
    "größe 模/wide": 1,
    "plain/attributes": 1,
    "solver:kept/registered": 1,
    "inner/crossed": 1,
    "solver:plain/started_in_domain": 1,
    "outside": 1,
    "program/library/library": 1,
}


def by_range(steps):
    return steps.report("--by", "range").launches_by_range()


def nvtx_forms(gtime):
    return [gtime.program("cuda_steps"), "nvtx_forms", gtime.program("libnvtx_user.so")]


def test_nested_ranges_split_the_rows_and_add_up(steps):
    steps.run(NESTED)
    report = steps.report("--by", "range")
    assert report.launches_by_range() == {
        "setup": BATCH,
        "step/forward/gemm": BATCH,
        "step/forward/relu": BATCH,
        "step/backward/gemm": 2 * BATCH,
        "step/update": BATCH,
    }
    ranges = {"/".join(each["range"]): each for each in report["ranges"]}
    assert next(iter(ranges)) == "step"
    assert {path: each["launches"] for path, each in ranges.items()} == {
        "step": 5 * BATCH,
        "step/forward": 2 * BATCH,
        "step/backward": 2 * BATCH,
    }
    within = sum(row["total_ns"] for row in report["kernels"] if row["range"])
    assert ranges["step"]["total_ns"] == pytest.approx(within, abs=5)
    assert_timed(steps.report().row("gemm"), 3 * BATCH)


def test_the_table_is_a_tree(steps):
    steps.run(
        "push=step push=forward launch=gemm,30 launch=relu,9 pop launch=update pop launch=x,1"
    )
    title, *rows = steps.table("--by", "range", "--sort", "launches").split("\n\n")[0].splitlines()
    assert [row[title.index("Range / Kernel") :] for row in rows] == [
        "step",
        "├ forward",
        "│ ├ gemm",
        "│ └ relu",
        "└ update",
        "[no range]",
        "└ x",
    ]
    cut = steps.table("--by", "range", "--sort", "launches", "--top", 1)
    assert "and 3 more rows" in cut
    assert "1 of the ranges" in cut


def test_started_ranges_may_overlap_and_end_on_another_thread(steps):
    steps.run("start=a start=b launch=both stop=a launch=second thread stop=b join launch=none")
    assert by_range(steps) == {"a/b/both": BATCH, "b/second": BATCH, "none": BATCH}


def test_another_thread_is_within_a_started_range_but_not_a_pushed_one(steps):
    steps.run("start=epoch push=mine thread launch=helper start=own launch=apart join launch=work")
    assert by_range(steps) == {"epoch/helper": BATCH, "own/apart": BATCH, "epoch/mine/work": BATCH}


def test_a_timer_labels_the_launches_of_its_own_thread(steps):
    steps.run(
        "start_timer=solve launch=inside thread launch=beside join stop_timer=solve launch=after"
    )
    assert by_range(steps) == {"solve/inside": BATCH, "beside": BATCH, "after": BATCH}


def test_a_graph_is_in_the_range_of_its_replay(steps):
    steps.run(
        "push=built capture launch=node,2 captured pop push=a replay=3 pop push=b replay=5 pop"
    )
    launches = by_range(steps)
    assert (launches["a/node"], launches["b/node"]) == (6, 10)


@pytest.mark.parametrize("pattern", ["forward", "FORW", "^for.*d$"])
def test_the_filter_keeps_a_range(steps, pattern):
    steps.run(NESTED, env={"GTIME_RANGE": pattern})
    report = steps.report()
    assert report.launches() == {"gemm": BATCH, "relu": BATCH}
    assert report["untimed"]["outside_range"] == 4 * BATCH
    assert report["kernels"][0]["median_ns"] == near(KERNEL_NS)


def test_the_filter_keeps_what_is_nested_in_a_range(steps):
    steps.run(NESTED, "--range", "step")
    assert steps.report().launches() == {"gemm": 3 * BATCH, "relu": BATCH, "update": BATCH}


def test_the_filter_applies_to_replays_and_copies(steps):
    work = "replay=4 fill=4096,2"
    steps.run(
        f"capture launch=node,2 captured {work} push=kept {work} pop {work}", "--range", "kept"
    )
    report = steps.report()
    assert report.launches() == {"graph #1": 4, "node": 8}
    assert (report["copy_totals"]["launches"], report["copy_totals"]["bytes"]) == (6, 8192)


def test_a_filter_that_matches_no_range_is_explained(steps):
    assert steps.run(NESTED, "--range", "forwrad").says(
        "none was made in a range that --range matches"
    )


def test_no_ranges(steps):
    result = steps.run(NESTED, "--no-ranges", "--by", "range")
    assert result.says("--by range found no launch within")
    assert steps.report("--by", "range")["ranges"] == []
    assert steps.run(NESTED, "--no-ranges", "--range", "step", status=125).says("--no-ranges")


def test_numbered_labels_are_folded(steps):
    steps.run("labels=1000,1,digits")
    launches = by_range(steps)
    assert (launches["step 0/work"], launches["step #/work"], len(launches)) == (1, 872, 129)


def test_the_numbers_of_emit_nvtx_are_left_out(steps):
    labels = [f"aten::mm, seq = {n}, op_id = {n + 7}, sizes = [[8, 8]]" for n in range(3)]
    steps.run([word for label in labels for word in (f"push={label}", "launch=gemm", "pop")])
    assert by_range(steps) == {"aten::mm, sizes = [[8, 8]]/gemm": 3 * BATCH}


@pytest.mark.unsanitized
@pytest.mark.simulator_only
def test_millions_of_labels_take_bounded_memory(steps):
    filling = "labels=30000,1,letters sync sleep=200"
    words = f"{filling} peak labels=2000000,0,letters peak labels=150000,1,letters peak"
    # A pool that grows while the drain thread is held up would take memory too.
    result = steps.run(words, "--pool-size", 256)
    filled_kib, pushed_kib, launched_kib = map(int, result.stdout.split())
    assert pushed_kib - filled_kib < 16 * 1024
    # More readings and a snapshot of the 8,192 rows take 10 to 20 MiB; a row for each label, 300.
    assert launched_kib - filled_kib < 40 * 1024
    assert result.says("more ranges than gtime keeps apart")
    launches = by_range(steps)
    assert sum(launches.values()) == 180_000
    assert launches["[other ranges]/work"] > 100_000


def test_unbalanced_deep_and_long_ranges_do_no_harm(steps):
    steps.run(
        [
            "pop",
            *["push=r"] * 100,
            "launch=deep",
            *["pop"] * 100,
            "push=" + "é" * 999,
            "launch=long",
        ]
    )
    assert by_range(steps) == {"r/" * 64 + "deep": BATCH, "é" * 128 + "/long": BATCH}
    warnings = " ".join(steps.report("--by", "range")["warnings"])
    assert "256 bytes of a range's label" in warnings and "ranges 64 deep" in warnings
    assert max(map(len, steps.table("--by", "range").splitlines()[:-1])) <= 120


def test_a_label_cannot_steer_the_terminal(steps):
    result = steps.run(["push=a\x1b[2Jb\nc", "launch=work"], "--by", "range")
    assert r"a\x1b[2Jb\x0ac" in result.stderr


def test_each_form_of_nvtx(gtime):
    gtime.run(nvtx_forms(gtime))
    report = gtime.report("--by", "range")
    assert report.launches_by_range() == FORMS
    assert ("solver", "kept") in {(each["domain"], each["label"]) for each in report["ranges"]}
    gtime.run(nvtx_forms(gtime), "--range", "solver:")
    assert gtime.report().launches() == {"registered": 1, "started_in_domain": 1}


@pytest.mark.parametrize("flags", [[], ["--no-ranges"]])
def test_another_tools_injection_keeps_working(gtime, flags):
    tool = {"NVTX_INJECTION64_PATH": gtime.program("libnvtx_tool.so")}
    calls = gtime.run_unchanged(nvtx_forms(gtime), *flags, env=tool).stdout.splitlines()
    assert {"push library", "end 77", "handles own"} <= set(calls)
    if not flags:
        assert gtime.report("--by", "range").launches_by_range() == FORMS


def test_a_child_that_lost_the_preload_runs_as_usual(gtime):
    command = Steps(gtime, "cuda").command("push=step launch=work pop")
    assert gtime.run(["env", "-u", "LD_PRELOAD", *command]).says("no kernel launch was seen")


@pytest.mark.parametrize("flags", [["--max-overhead", "1%"], ["--sample", 1000]])
def test_under_sampling_a_range_has_readings_of_its_own(steps, flags):
    steps.run("push=small launch=k,1000,10000 pop sync push=big launch=k,3,20000000 pop", *flags)
    ranges = {each["label"]: each for each in steps.report("--by", "range")["ranges"]}
    # Without credit, a budget may pass over all three. It must then claim no interval.
    if ranges["big"]["timed"] == 0 and "--max-overhead" in flags:
        assert ranges["big"]["total_ci95_ns"] is None
    else:
        assert ranges["big"]["total_ns"] == near(60_000_000, 0.2)


def test_started_ranges_with_one_label_do_not_nest(steps):
    steps.run("start=request start=request start=request launch=work")
    assert by_range(steps) == {"request/work": BATCH}


def test_a_folded_label_can_be_pasted_and_an_idle_pattern_is_named(steps):
    result = steps.run("labels=5,1,digits launch=outside", "--range", "step #", "--range", "typo")
    assert steps.report().launches() == {"work": 5}
    assert result.says("--range 'typo' matched no range")
    assert not result.says("'step #' matched")


@pytest.mark.parametrize(("flags", "handle"), [([], "null"), (["--range", "x"], "set")])
def test_xla_is_not_told_of_a_profiler_unless_ranges_are_asked_for(gtime, flags, handle):
    assert gtime.run([gtime.program("cuda_steps"), "nvtx_domain", "TSL"], *flags).stdout == handle
