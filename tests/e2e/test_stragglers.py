"""Reports tell ranks apart, and name the one that holds up the others."""

import csv

import pytest
from exports import export
from harness import MS, near
from jobs import run_job, training

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]


def stragglers_of(steps, words_by_rank, *flags):
    run_job(steps, words_by_rank, "-o", steps.gtime.RUN, *flags)
    return steps.report()["ranks"]["stragglers"]


def test_ranks_that_are_alike_have_none(cuda_steps):
    assert stragglers_of(cuda_steps, [training(2.0), training(2.04), training(1.96)]) == []
    assert "Straggler" not in cuda_steps.table()


def test_the_slow_rank_is_named_although_the_waits_make_all_totals_equal(cuda_steps):
    (slow,) = stragglers_of(cuda_steps, [training(2.0, 0.6), training(2.4, 0.2)])
    assert (slow["rank"], slow["kind"]) == (1, "slower_launches")
    assert (slow["kernel"]["mean_ns"], slow["kernel"]["usual_mean_ns"]) == (
        near(2.4 * MS),
        near(2 * MS),
    )

    rows = cuda_steps.report("--by", "Rank").rows("gemm")
    assert [(row["rank"], row["median_ns"]) for row in rows] == [
        (1, near(2.4 * MS)),
        (0, near(2 * MS)),
    ]
    assert "Rank" in cuda_steps.table("--by", "rank").splitlines()[0]
    table = csv.DictReader(
        export(cuda_steps.gtime, "--format", "csv", "--by", "rank").stdout.splitlines()
    )
    assert [row["rank"] for row in table if row["name"] == "gemm"] == ["1", "0"]
    assert "Straggler" in export(cuda_steps.gtime, "--format", "markdown").stdout


@pytest.mark.parametrize(
    ("name", "is_collective"),
    [
        ("_Z36barrier_on_stream_kernel_threadgroupIL13threadgroup_t1EEvii", True),
        ("_Z21rdxn_on_stream_kernelIfL8rdxn_ops5EEviPT_PKS1_mi", True),
        ("_Z26broadcast_on_stream_kernelIcEviPT_PKS0_mii", True),
        ("broadcast_rows_after_barrier", False),
    ],
)
def test_nvshmems_collectives_are_waits(cuda_steps, name, is_collective):
    ranks = [f"launch=work,10,{own * MS} launch={name},10,{(4 - own) * MS}" for own in (1, 3)]
    slow = [each["rank"] for each in stragglers_of(cuda_steps, ranks)]
    assert slow == ([1] if is_collective else [])


def test_under_a_budget_too(cuda_steps):
    ranks = [training(0.5, 0.2, 400), training(0.6, 0.1, 400), training(0.5, 0.2, 400)]
    assert [slow["rank"] for slow in stragglers_of(cuda_steps, ranks, "--sample", 10)] == [1]


def test_a_rank_with_more_launches(cuda_steps):
    (slow,) = stragglers_of(cuda_steps, [training(), training(), training(gemms=30)])
    assert (slow["rank"], slow["kind"]) == (2, "more_work")
    assert "gemm: 30 launches against 20" in slow["text"]


def test_a_rank_whose_host_is_late_waits_least(cuda_steps):
    (slow,) = stragglers_of(cuda_steps, [training(1, 2), training(1, 0.2), training(1, 2)])
    assert (slow["rank"], slow["kind"], slow["kernel"]) == (1, "waits_least", None)


def test_a_stage_with_longer_but_fewer_launches_holds_up_no_other(cuda_steps):
    assert stragglers_of(cuda_steps, [training(), training(), training(3, gemms=5)]) == []


@pytest.mark.unsanitized
def test_a_job_on_many_hosts_whose_ranks_all_say_device_0(gtime):
    ranks, kernels = 40, 10
    gtime.execute([gtime.build / "bench/large_job", gtime.RUN, ranks, kernels])
    report = gtime.report("--by", "device")
    assert {device["index"] for device in report["devices"]} == {0}
    assert (len(report["devices"]), len(report["kernels"])) == (ranks, ranks * kernels)
    assert [slow["rank"] for slow in report["ranks"]["stragglers"]] == [ranks // 2]
    assert "40 on 5 hosts" in gtime.table()
