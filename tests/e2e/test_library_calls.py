"""The sizes, FLOPs and bandwidth of calls into the stand-ins for cuBLAS and NCCL."""

import contextlib
import csv
import json
import re
import sqlite3

import pytest
from exports import export, exported, trace_events
from harness import BATCH, KERNEL_NS, MS, near
from jobs import slurm

pytestmark = pytest.mark.simulator_only

STEPS = 40
FLOPS_OF_SMALL = 2 * 1001 * 1024 * 1024
SMALL, LARGE = "1001x1024x1024 fp32", "4004x1024x1024 fp32"


def with_stand_ins(gtime, **more):
    return {"LD_LIBRARY_PATH": f"{gtime.build}/sim:{gtime.build}/tests/stand_ins", **more}


def record(gtime, scenario, *flags, run=None, **env):
    command = [gtime.program("library_calls"), *scenario.split()]
    (run or gtime.run)(command, *flags, env=with_stand_ins(gtime, **env))
    return gtime.report("--by", "op")


def operators(report):
    return {each["op"]: each for each in report["ops"]}


def shapes(report):
    return {shape["call"]["text"]: shape for each in report["ops"] for shape in each["shapes"]}


def expected_product(name):
    """Its size, FLOPs and type. The scenario gives bf16 to each call that takes a type."""
    types = {"H": "fp16", "S": "fp32", "C": "fp32", "D": "fp64", "Z": "fp64"}
    if "Ex" in name:
        kind, factor = "bf16", 2
    else:
        kind, factor = types[name[6]], 8 if name[6] in "CZ" else 2
    if "gemv" in name:
        return f"7x1x5 {kind}", factor * 5 * 7
    if "Grouped" in name:
        return f"7 of several sizes, {kind}", factor * (3 * 5 * 7 * 11 + 4 * 2 * 2 * 2)
    if "Batched" in name:
        return f"5x7x11 {kind}, batch of 3", factor * 3 * 5 * 7 * 11
    return f"5x7x11 {kind}", factor * 5 * 7 * 11


@pytest.mark.parametrize("route", ["linked", "looked_up"])
def test_each_product_passes_unchanged_and_has_its_size(gtime, route):
    found = operators(record(gtime, f"every_product {route}", run=gtime.run_unchanged))
    assert len(found) == 54
    assert {
        name: (each["shapes"][0]["call"]["text"], each["flops"]) for name, each in found.items()
    } == {name: expected_product(name) for name in found}


def test_a_type_is_what_the_call_computes_in_and_what_is_unknown_has_no_flops(gtime):
    report = record(gtime, "types", run=gtime.run_unchanged)
    assert {text: shape["flops"] for text, shape in shapes(report).items()} == {
        "1x1024x1024 fp32": 2 * 1024 * 1024,
        "2x1024x1024 tf32": 4 * 1024 * 1024,
        "3x16x8 tf32": 2 * 3 * 16 * 8,
        "4x16x8 fp8, batch of 6": 2 * 4 * 16 * 8 * 6,
        "5x16x8": None,
    }
    launches = {name: each["launches"] for name, each in operators(report).items()}
    assert launches == {"cublasSgemm_v2": 3, "cublasLtMatmul": 4}
    assert "2x1024x1024 fp32" in shapes(record(gtime, "types", NVIDIA_TF32_OVERRIDE=0))


@pytest.mark.parametrize("scenario", ["every_product linked", "every_collective linked"])
def test_a_version_that_is_not_known_passes_untouched(gtime, scenario):
    report = record(gtime, scenario, run=gtime.run_unchanged, STAND_IN_VERSION=99)
    assert report["kernel_launches"] > 0
    assert (shapes(report), report["flops"], report["collective_bytes"]) == ({}, None, None)


@pytest.mark.parametrize("flags", [[], ["--sample", 4], ["--stacks"]], ids=str)
def test_a_call_of_two_kernels_counts_once_and_has_their_time(gtime, flags):
    report = record(gtime, f"steps gemm {STEPS}", *flags)
    small, large = shapes(report)[SMALL], shapes(report)[LARGE]
    assert (small["calls"], small["launches"]) == (STEPS, 2 * STEPS)
    assert (small["flops"], large["flops"]) == (STEPS * FLOPS_OF_SMALL, 4 * STEPS * FLOPS_OF_SMALL)
    rate = FLOPS_OF_SMALL / (1.25 * KERNEL_NS) / 1000
    assert [small["tflop_per_s"], large["tflop_per_s"]] == [near(rate, 0.1)] * 2
    assert (report["flops"], report["peak_share"]) == (5 * STEPS * FLOPS_OF_SMALL, None)
    assert report["flops_ns"] == near(report["total_ns"] * 6.25 / 7.25, 0.05)
    assert report["steps"]["flops"] == near(5 * FLOPS_OF_SMALL, 1e-6)
    assert operators(report)[None]["flops"] is None


def test_only_the_launches_that_the_filters_keep_have_flops(gtime):
    assert record(gtime, f"steps gemm {STEPS}", "--exclude", "gemm")["flops"] is None
    kept = record(gtime, f"steps gemm {STEPS}", "--skip", 20)
    assert kept["flops"] == 5 * (STEPS - 10) * FLOPS_OF_SMALL


def test_sizes_past_the_limit_keep_their_flops(gtime):
    sizes = 3000
    report = record(gtime, f"many_sizes {sizes}")
    assert report["flops"] == near(2 * 1024 * 1024 * sum(range(sizes + 1)), 1e-9)
    other = shapes(report)["other sizes, fp32"]
    assert (other["calls"], other["flops_ns"]) == (sizes - 2048, near(other["total_ns"], 0.02))


def test_sizes_past_the_limit_keep_their_callers(gtime):
    record(gtime, "two_loops_of_sizes 3000")
    stacks = gtime.report("--by", "stack")["stacks"]
    callers = [each["launches"] for each in stacks if each["stack"][-1] == "cublasSgemm_v2"]
    assert callers == pytest.approx([3000, 3000], rel=0.2)


def test_sizes_that_were_never_timed_count_in_the_share_of_the_time(gtime):
    record(gtime, "many_sizes 1000", "--sample", 50)
    assert re.search(r"in (9\d\.\d|100(\.0)?)% of the GPU time", gtime.summary())


def test_kernels_of_one_size_keep_their_own_flops(gtime):
    flops = {row["name"]: row["flops"] for row in record(gtime, "two_kernels")["kernels"]}
    assert flops == {"fast": BATCH * FLOPS_OF_SMALL, "slow": BATCH * FLOPS_OF_SMALL}


@pytest.mark.parametrize("how", ["plain", "clone", "child"])
def test_a_graph_keeps_the_calls_of_its_capture(gtime, how):
    report = record(gtime, f"captured {how}", "--graphs", "every")
    calls = {text: shape["calls"] for text, shape in shapes(report).items()}
    assert calls == {"128x1024x1024 fp32": BATCH, "256x1024x1024 fp32": BATCH}
    sites = [row["site"] for row in gtime.report("--by", "site").rows("gemm")]
    assert sites and all(sites)


@pytest.mark.commands_only
def test_a_finding_names_the_operator_and_the_size(gtime):
    kernel = "cutlass_80_tensorop_s1688gemm_64x64_nn_align1"
    findings = record(gtime, f"steps {kernel} {STEPS}")["findings"]
    (finding,) = (each for each in findings if each["kind"] == "misaligned")
    assert (finding["op"], finding["call"]["m"]) == ("cublasSgemm_v2", 4004)
    assert "8 (4004)" in finding["text"] and f"cublasSgemm_v2 of {LARGE}" in finding["text"]


@pytest.mark.commands_only
def test_every_output_has_the_operators(gtime):
    flops = record(gtime, f"steps gemm {STEPS}")["flops"]
    assert re.search(r"cuBLAS did 10\.5 GFLOP a step, at [\d.]+ TFLOP/s", gtime.summary())
    assert re.search(rf"TFLOP/s.*\n.* cublasSgemm_v2\n.* {LARGE}\n", gtime.table("--by", "op"))
    top = gtime.execute([gtime.tool, "top", "--once", "--by", " OP", gtime.RUN]).stdout
    assert re.search(r"TFLOP/s +Operator\n.*\d +cublasSgemm_v2\n", top)

    rows = csv.DictReader(export(gtime, "--format", "csv", "--by", "op").stdout.splitlines())
    assert sum(int(row["flops"] or 0) for row in rows) == pytest.approx(flops, abs=4)
    assert LARGE in export(gtime, "--format", "markdown", "--by", "op").stdout
    assert f";cublasSgemm_v2;{LARGE};gemm " in export(gtime, "--format=folded", "--by=op").stdout
    arguments = [each["args"] for each in trace_events(gtime) if each["name"] == "gemm"]
    assert {(each["op"], each["size"]) for each in arguments} == {
        ("cublasSgemm_v2", SMALL),
        ("cublasSgemm_v2", LARGE),
    }
    assert LARGE.encode() in exported(gtime, "run.pftrace").read_bytes()
    assert f'"name":"{LARGE}"' in exported(gtime, "run.html").read_text()
    with contextlib.closing(sqlite3.connect(exported(gtime, "run.sqlite"))) as database:
        assert database.execute("SELECT m, calls FROM library_calls ORDER BY m").fetchall() == [
            (1001, STEPS),
            (4004, STEPS),
        ]
        assert database.execute("SELECT sum(flops) FROM ops").fetchone()[0] == near(flops, 1e-9)
        sizes = database.execute("SELECT DISTINCT size FROM launches WHERE op IS NOT NULL")
        assert {size for (size,) in sizes} == {SMALL, LARGE}


@pytest.mark.commands_only
def test_diff_compares_operators_whatever_their_kernels(gtime):
    record(gtime, f"steps gemm {STEPS}")
    (gtime.folder / "plain.json").write_text(json.dumps(gtime.report()))
    (gtime.folder / gtime.RUN).rename(gtime.folder / "old")
    record(gtime, f"steps another {STEPS} 2")
    diff = [gtime.tool, "diff", "--by", "op", "--format", "json"]
    changes = json.loads(gtime.execute([*diff, "old", gtime.RUN]).stdout)["kernels"]
    assert [each["name"] for each in changes] == ["cublasSgemm_v2", "[no operator]"]
    assert (changes[0]["verdict"], changes[0]["change"]) == ("grew", near(1, 0.1))
    assert gtime.execute([*diff, "plain.json", gtime.RUN], status=2).says("report --by op")


@pytest.mark.parametrize("route", ["linked", "looked_up"])
def test_each_collective_has_the_bytes_and_the_bus_factor_of_nccl_tests(gtime, route):
    found = operators(record(gtime, f"every_collective {route}", run=gtime.run_unchanged))
    per_rank = ["ReduceScatter", "AllGather", "AlltoAll", "Gather", "Scatter"]
    expected = dict.fromkeys(per_rank, (2, 16000, 0.75)) | {
        "AllReduce": (2, 4000, 1.5),
        "Reduce": (2, 4000, 1),
        "Broadcast": (3, 4000, 1),
        "Send": (1, 4000, 1),
        "Recv": (1, 4000, 1),
    }
    assert set(found) == {f"nccl{name}" for name in expected}
    for name, (calls, size, factor) in expected.items():
        (shape,) = found[f"nccl{name}"]["shapes"]
        assert (shape["calls"], shape["call"]["bytes"], shape["call"]["ranks"]) == (calls, size, 4)
        if shape["timed"]:
            assert shape["bus_gb_per_s"] == near(factor * shape["algorithm_gb_per_s"], 1e-3)


def test_a_group_counts_as_one_call(gtime):
    found = {
        (each["op"], shape["call"]["text"], shape["launches"], shape["collective_bytes"])
        for each in record(gtime, "groups")["ops"]
        for shape in each["shapes"]
    }
    assert found == {
        ("ncclAllReduce", "1,200 bytes, 4 ranks", 1, 1200),
        ("ncclAllReduce", "4,000 bytes, 4 ranks", 2, 8000),
        ("ncclSendRecv", "40 bytes, 4 ranks", 1, 40),
        ("ncclAlltoAll", "160 bytes, 4 ranks", 1, 160),
        ("ncclGroupEnd", "28 bytes, 4 ranks", 1, 28),
    }


def test_what_compute_hides_is_unknown_where_it_was_not_timed(gtime):
    report = record(gtime, "overlap", "--exclude", "gemm")
    assert (report["collective_bytes"], report["exposed_share"]) == (30 * 400_000_000, None)


def test_ranks_share_a_collective_and_it_tells_how_much_compute_hides(gtime):
    command = gtime.under_gtime([gtime.program("library_calls"), "overlap"])
    with contextlib.ExitStack() as stack:
        ranks = [
            stack.enter_context(gtime.start(command, with_stand_ins(gtime, **slurm(rank, 2))))
            for rank in range(2)
        ]
        assert [rank.finish().status for rank in ranks] == [0, 0]
    (shape,) = operators(gtime.report("--by", "op"))["ncclAllReduce"]["shapes"]
    assert (shape["calls"], shape["call"]["ranks"]) == (60, 8)
    assert shape["algorithm_gb_per_s"] == near(4e8 / (4 * MS), 0.05)
    assert shape["bus_gb_per_s"] == near(1.75 * shape["algorithm_gb_per_s"], 1e-3)
    # A thread that is held up between the two launches exposes more.
    assert 0.2 < shape["exposed_share"] < 0.7
    assert "of bus bandwidth, and no kernel hid" in " ".join(gtime.summary().split())
