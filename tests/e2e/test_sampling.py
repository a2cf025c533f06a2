"""Under --sample and --max-overhead every launch is counted, and totals are estimated."""

from math import sqrt

import pytest
from harness import (
    BATCH,
    EVENTS,
    KERNEL_NS,
    MS,
    POLLED,
    US,
    bracketed,
    kernel,
    near,
    simulator_only,
    untimed,
)

BUDGET = ["--max-overhead", "1%"]
ADVICE = "--max-overhead 1% limits it"


def assert_one_in(n, counts):
    """No seed is fixed, so the bound is six standard deviations. It allows for sure first picks."""
    candidates = counts["launches"] - counts["excluded"]
    chosen = bracketed(counts, POLLED)
    assert chosen + counts["sampled_out"] == candidates
    assert chosen == pytest.approx(candidates / n, abs=6 * sqrt(candidates / n) + 2)


@pytest.mark.parametrize(
    ("flags", "variables"),
    [
        (["--sample", 10], None),
        (BUDGET, None),
        simulator_only(None, {"GTIME_SAMPLE": 10}),
        simulator_only(None, {"GTIME_MAX_OVERHEAD": "1%"}),
    ],
    ids=["sample", "budget", "preloaded sample", "preloaded budget"],
)
def test_counts_are_exact_and_totals_estimated(gtime, flags, variables):
    launches, ns = 1500, 50 * US
    command = gtime.kernels(kernel("work", launches, ns))
    if flags:
        gtime.run(command, *flags)
    else:
        gtime.preload(command, {"GTIME_OUTPUT": gtime.RUN, **variables})
    report = gtime.report()
    row = report.row("work")
    assert (row["launches"], untimed(row)) == (launches, {"sampled_out": row["sampled_out"]})
    assert row["sampled_out"] > launches / 2
    if "sample" in report["run"]["settings"]:
        assert_one_in(10, row)
    assert (report["complete"], report["estimated"], row["estimated"]) == (True, True, True)
    assert report["total_ns"] == row["total_ns"]
    assert report["total_ci95_ns"] == row["total_ci95_ns"] >= 0
    # One long reading moves the total, but widens its interval too.
    error_ns = abs(row["total_ns"] - launches * ns)
    assert error_ns < 0.1 * launches * ns + 4 * row["total_ci95_ns"]
    assert row["min_ns"] < 1.1 * ns
    # Only a launch that chance took is lost, not one that was sampled out.
    assert report["warnings"] == report.loss_warnings()
    assert [w.split()[0] for w in report["warnings"]] == [str(row["lost"])] * (row["lost"] > 0)
    header, first_row = gtime.table().splitlines()[:2]
    assert ("95% ±" in header, "Timed" in header, "~" in first_row) == (True, True, True)


def test_a_pattern_with_the_samplers_period_does_not_alias(gtime):
    steps, short_ns, long_ns = 1000, 10 * US, 90 * US
    command = gtime.scenario("steps", steps, "work", 3, short_ns, "work", 1, long_ns)
    gtime.run(command, "--sample", 4)
    row = gtime.report().row("work")
    assert_one_in(4, row)
    # Every fourth launch would give a third of the total or three times it. Chance moves it by 3%.
    total_ns = steps * (3 * short_ns + long_ns)
    assert row["total_ns"] == near(total_ns, 0.4)
    assert row["total_ci95_ns"] > 0.03 * total_ns
    assert gtime.on_gpu or abs(row["total_ns"] - total_ns) < 4 * row["total_ci95_ns"]


@pytest.mark.simulator_only
@pytest.mark.unsanitized
@pytest.mark.parametrize("flags", [["--sample", 1000], BUDGET], ids=["sample", "budget"])
def test_a_rare_kernel_is_timed_after_a_flood_of_others(gtime, flags):
    gtime.run(gtime.kernels(kernel("common", 20_000, 0), kernel("rare", 1)), *flags)
    report = gtime.report()
    assert report.launches() == {"common": 20_000, "rare": 1}
    assert bracketed(report.row("common")) < 1000
    assert bracketed(report.row("rare")) == 1


@pytest.mark.simulator_only
@pytest.mark.unsanitized
def test_a_budget_favours_long_kernels(gtime):
    command = gtime.scenario("steps", 1000, "brief", 1, US, "lengthy", 1, KERNEL_NS)
    gtime.run(command, "--max-overhead", "5%")
    report = gtime.report()
    assert bracketed(report.row("lengthy")) > 2 * bracketed(report.row("brief")) > 0
    assert report.row("lengthy")["median_ns"] == near(KERNEL_NS)


@pytest.mark.simulator_only
def test_a_sampled_out_launch_records_no_event(gtime):
    command = gtime.kernels(kernel("work", 4000, 0))
    calls = gtime.driver_calls(gtime.run, command, *EVENTS, env={"GTIME_SAMPLE": 20})
    row = gtime.report().row("work")
    assert_one_in(20, row)
    # A sampled launch records a warm-up event too. The first 32 record one more to calibrate, and
    # so does one in 8 for as long as the host is too slow for that to succeed.
    calibrations = 32 + bracketed(row) // 8
    assert calls["cuLaunchKernel"] == 4000
    assert 3 * bracketed(row) <= calls["cuEventRecord"] <= 3 * bracketed(row) + calibrations


@pytest.mark.simulator_only
def test_a_sampled_out_launch_gets_no_stamp(gtime):
    launches = 8000
    calls = gtime.driver_calls(
        gtime.run, gtime.kernels(kernel("work", launches, 0)), "--sample", 100
    )
    row = gtime.report().row("work")
    assert_one_in(100, row)
    assert (calls["cuLaunchKernel"], row["methods"]["gated"] > 0) == (launches, True)
    # A sampled launch has four markers at most. The rest calibrate, ten to a run.
    assert calls["cuLaunchKernelEx"] + calls["cuEventRecord"] < 4 * bracketed(row, POLLED) + 400


@pytest.mark.simulator_only
def test_filters_come_before_sampling(gtime):
    # The later launches queue up, so that a descheduled thread cannot delay their stop events.
    command = gtime.kernels(
        kernel("work", 20, MS), kernel("noise", 500, 0), kernel("work", 1000, 500 * US)
    )
    gtime.run(command, "--sample", 5, "--skip", 20, "--include", "work")
    report = gtime.report()
    row = report.row("work")
    assert report.all_launches() == {"work": 1020, "noise": 500}
    assert untimed(report) == {"name_filter": 500, "warm_up": 20, "sampled_out": row["sampled_out"]}
    assert_one_in(5, row)
    # The total leaves out the skipped launches, which were long.
    assert row["total_ns"] == pytest.approx(1000 * row["mean_ns"], abs=1000)
    assert row["max_ns"] < MS


@pytest.mark.parametrize("streams", ["own", simulator_only("shared")])
def test_threads_sample_at_once(gtime, streams):
    threads, launches = 4, 150
    gtime.run(gtime.scenario("threads", streams, threads, launches), "--sample", 3)
    report = gtime.report()
    assert report.launches() == dict.fromkeys(("even", "odd"), threads // 2 * launches)
    assert_one_in(3, report)
    assert report.row("even")["median_ns"] == near(KERNEL_NS)
    assert report.row("odd")["median_ns"] == near(2 * KERNEL_NS)


@pytest.mark.parametrize("budget", [[], simulator_only(BUDGET)], ids=["sample", "budget"])
def test_forked_children_sample_for_themselves(gtime, budget):
    gtime.run(gtime.scenario("forked_workers"), "--sample", 1000, *budget)
    rows = gtime.report("--by", "process")["kernels"]
    assert sorted(row["name"] for row in rows) == ["parent", "worker", "worker"]
    for row in rows:
        assert row["launches"] == bracketed(row) + row["sampled_out"] == BATCH
        assert min(bracketed(row), row["sampled_out"]) > 0


@pytest.mark.simulator_only
@pytest.mark.parametrize("text", ["1%", " 1 % ", "0,5%"])
def test_a_budget_is_taken_as_people_type_it(gtime, text):
    gtime.run(gtime.kernels(kernel("work", 2000, 0)), "--max-overhead", text)
    row = gtime.report().row("work")
    assert 0 < bracketed(row) < row["sampled_out"]


@pytest.mark.parametrize(
    ("work", "flags", "advised"),
    [
        (kernel("tiny", 5000, US), [], True),
        # Long enough that the cost of starting, up to 2 ms under a sanitizer, is far below 2%.
        (kernel("lengthy", BATCH, 100 * MS), [], False),
        # So large a budget leaves the slowdown over the 2% that would bring the advice.
        simulator_only(kernel("tiny", 5000, US), ["--max-overhead", "100%"], False),
    ],
    ids=["tiny", "lengthy", "budget"],
)
def test_the_slowdown_is_stated_with_advice_where_a_budget_would_help(gtime, work, flags, advised):
    result = gtime.run(gtime.kernels(work), *flags)
    assert any(line.startswith("Slowdown ") for line in result.stderr.splitlines())
    assert result.says(ADVICE) == advised
    overhead = gtime.report()["overhead"]
    assert overhead["cost_ns"] > 0
    assert (overhead["estimated_slowdown"] > 0.02) == (work[0] == "tiny")
