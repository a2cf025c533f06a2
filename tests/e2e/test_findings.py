"""Findings appear where the run shows them, with their lines, and nowhere else."""

import sys
from pathlib import Path

import pytest
from exports import record_ranks
from harness import MS, US, kernel
from nvml import with_nvml
from test_gpu_metrics import stranger
from test_hip7 import on_hip7, scenario

pytestmark = [pytest.mark.simulator_only, pytest.mark.commands_only]

MANY_BLOCKS = 1024
PAUSING = Path(__file__).with_name("pausing_program.py")


def findings_of(gtime, *flags):
    return {finding["kind"]: finding for finding in gtime.report(*flags)["findings"]}


def first_of(gtime, *flags):
    return gtime.report(*flags)["findings"][0]


def line_of(comment):
    lines = PAUSING.read_text().splitlines()
    return next(at for at, line in enumerate(lines, 1) if line.endswith(f"# {comment}"))


def test_a_busy_card_has_none(gtime):
    gtime.run(gtime.kernels(kernel("work", 120, MS, MANY_BLOCKS)))
    assert findings_of(gtime) == {}
    assert "Finding" not in gtime.summary()


@pytest.mark.parametrize(
    "flags", ["", "--max-overhead 1%", "--sample 20", "--include second", "--delay 100ms"]
)
def test_the_gpu_is_idle_while_the_host_works(cuda_steps, flags):
    step = f"sleep=10 launch=first,2,{MS} launch=second,1,{MS} sync "
    result = cuda_steps.run(30 * step, *flags.split())
    finding = first_of(cuda_steps)
    assert (finding["kind"], finding["site"]["language"]) == ("idle", "native")
    assert finding["share"] > 0.6 and finding["advice"]
    assert result.says("The GPU is idle for")
    assert first_of(cuda_steps, "--exclude", "first") == finding


def test_one_pause_is_no_finding(cuda_steps):
    steps = 30 * f"launch=work,2,{2 * MS} sync "
    cuda_steps.run(f"{steps} sleep=300 {steps}")
    assert not {"idle", "slow_steps"} & findings_of(cuda_steps).keys()
    assert cuda_steps.report()["steps"]["one_time"] >= 1


def test_pauses_that_recur_are_slow_steps(cuda_steps):
    cuda_steps.run(4 * (9 * f"launch=work,2,{2 * MS} sync " + "sleep=100 "))
    assert first_of(cuda_steps)["kind"] == "slow_steps"


@pytest.mark.parametrize("work", ["sleeps", "computes", "churns"])
def test_python_is_sampled_on_the_line_that_it_is_on(gtime, work):
    gtime.run_unchanged([sys.executable, PAUSING, work])
    finding = first_of(gtime)
    assert (finding["kind"], finding["site"]["line"]) == ("idle", line_of(work))
    assert (finding["site"]["file"], finding["caller"]["line"]) == (str(PAUSING), line_of("step"))
    (wait,) = gtime.report()["waits"]
    assert (wait["call"], wait["calls"]) == ("device_synchronize", 50)
    assert wait["site"]["line"] == line_of("waits")


def test_a_data_loader_is_named_with_the_line_of_its_dataset(gtime):
    gtime.run([sys.executable, PAUSING, "loads"])
    finding = first_of(gtime)
    assert ("loads data" in finding["text"], finding["site"]["line"]) == (True, line_of("sleeps"))


def test_a_server_that_waits_for_requests_has_no_steps_and_is_not_idle(gtime):
    gtime.run([sys.executable, PAUSING, "serves"])
    assert gtime.report()["steps"] is None
    assert "idle" not in findings_of(gtime)


def test_allocation_in_every_step_is_timed_by_its_line(gtime):
    gtime.run(gtime.scenario("allocating_steps", 20))
    waits = {each["call"]: each for each in gtime.report()["waits"]}
    kinds = ("allocate", "free", "allocate_pinned", "free_pinned")
    assert [waits[kind]["calls"] for kind in kinds] == [20] * 4
    assert len({waits[kind]["site"]["text"] for kind in kinds}) == 4
    assert "allocate pinned" in gtime.table()


def test_a_small_grid_is_named(gtime):
    step = [kernel("wide", 1, MS, MANY_BLOCKS), kernel("narrow", 1, MS, 2)]
    gtime.run(gtime.kernels(*step * 20))
    finding = findings_of(gtime)["small_grid"]
    assert (finding["kernel"], "2 blocks" in finding["text"]) == ("narrow", True)


@pytest.mark.parametrize("blocks", [8, 16])
@pytest.mark.parametrize("share", ["green", "mps", "mask"])
def test_a_grid_is_judged_by_the_multiprocessors_that_it_may_use(gtime, share, blocks):
    if share == "mask":
        gtime.run(scenario(gtime, "masked_stream", blocks), env=on_hip7(gtime))
    else:
        command = gtime.scenario("share_of_the_card", share, blocks)
        gtime.run(command, env={"CUDA_SIM_MPS": int(share == "mps")})
    found = findings_of(gtime)
    if blocks == 8:
        units = "compute units" if share == "mask" else "multiprocessors"
        assert f"8 blocks on 16 {units}" in found["small_grid"]["text"]
    else:
        assert "small_grid" not in found


@pytest.mark.parametrize("memory", ["pageable", "pinned"])
def test_only_pageable_copies_are_named(cuda_steps, memory):
    cuda_steps.run(f"copy={memory},device,16000000,20 launch=work")
    assert ("pageable_copies" in findings_of(cuda_steps)) == (memory == "pageable")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("ampere_sgemm_128x64_nn", "no_tensor_cores"),
        ("cutlass_75_tensorop_bf16_s1688gemm_bf16_256x128_32x2_nn_align1", "misaligned"),
        ("cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_32x3_nn_align8", None),
    ],
)
def test_slow_matrix_kernels_are_known_by_name(gtime, name, kind):
    gtime.run(gtime.kernels(kernel(name, 20, MS, MANY_BLOCKS)))
    assert [(each, found["kernel"]) for each, found in findings_of(gtime).items()] == (
        [(kind, name)] if kind else []
    )


@pytest.mark.parametrize(
    ("card", "kind"),
    [
        ({"sm_mhz": 900, "throttle": 0x20}, "throttled"),
        ({"sm_mhz": 900, "throttle": 0x4, "power_limit_w": 300}, "throttled"),
        ({"sm_mhz": 1400, "throttle": 0x4}, None),
        ({"extra_processes": 1}, None),
    ],
)
def test_the_card_is_blamed_only_for_what_is_unusual(gtime, card, kind):
    gtime.run(gtime.kernels(kernel("work", 60, 20 * MS, MANY_BLOCKS)), env=with_nvml(gtime, **card))
    assert list(findings_of(gtime)) == ([kind] if kind else [])


def test_another_process_that_computes_is_named(cuda_steps):
    with stranger(cuda_steps):
        busy = cuda_steps.gtime.kernels(kernel("work", 60, 20 * MS, MANY_BLOCKS))
        cuda_steps.gtime.run(busy, env=with_nvml(cuda_steps.gtime))
    assert list(findings_of(cuda_steps)) == ["shared_gpu"]


def test_another_process_is_not_blamed_where_no_kernel_shows_its_turns(cuda_steps):
    with stranger(cuda_steps):
        busy = cuda_steps.gtime.kernels(kernel("work", 2400, 500 * US, MANY_BLOCKS))
        cuda_steps.gtime.run(busy, env=with_nvml(cuda_steps.gtime))
    assert cuda_steps.report()["devices"][0]["metrics"]["other_processes"]["mean_utilization"] > 0
    assert findings_of(cuda_steps) == {}


def test_the_rank_that_the_others_wait_for_is_the_one_explained(gtime):
    waits = 20 * f"launch=work,1,{MS} launch=ncclAllReduce,1,{10 * MS} sync "
    sleeps = 20 * f"sleep=10 launch=work,1,{MS} launch=ncclAllReduce,1,{100 * US} sync "
    record_ranks(gtime, waits, sleeps)
    assert gtime.report()["steps"]["process"]["rank"] == 1
    assert first_of(gtime)["kind"] == "idle"
