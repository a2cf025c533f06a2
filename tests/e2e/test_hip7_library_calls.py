"""The sizes, FLOPs and bandwidth of calls into the stand-ins for AMD's BLAS libraries and RCCL."""

import re

import pytest
from harness import BATCH
from test_library_calls import operators, shapes

pytestmark = pytest.mark.simulator_only

# AMD's numbers for a data type and a compute type, and what is computed in then.
TYPES = [
    (0, 2, "fp32"),
    (0, 4, "fp16"),
    (0, 5, "bf16"),
    (0, 6, "tf32"),
    (1, 7, "fp64"),
    (2, 2, "fp16"),
    (14, 2, "bf16"),
    (3, 9, "int8"),
    (28, 2, "fp8"),
    (1000, 2, "fp8"),
    (31, 2, "fp6"),
    (33, 2, "fp4"),
    # ROCm 5
    (150, 300, "fp16"),
    (151, 300, "fp32"),
    (151, 301, "tf32"),
    (168, 300, "bf16"),
]


def record(gtime, *words, **variables):
    folders = f"{gtime.build}/sim/hip7:{gtime.build}/tests/stand_ins"
    command = [gtime.program("rocm_library_calls"), *words]
    gtime.run_unchanged(command, env={"LD_LIBRARY_PATH": folders, **variables})
    return gtime.report("--by", "op")


def calls(report):
    return {text: shape["calls"] for text, shape in shapes(report).items()}


def expected_product(name):
    """Its size, FLOPs and type. The scenario gives bf16 to each call that takes a type."""
    letter = name.removeprefix("rocblas_")[0]
    kind = {"h": "fp16", "s": "fp32", "c": "fp32", "d": "fp64", "z": "fp64", "g": "bf16"}[letter]
    factor = 8 if letter in "cz" else 2
    if "gemv" in name:
        return f"7x1x5 {kind}", factor * 5 * 7
    if "batched" in name:
        return f"5x7x11 {kind}, batch of 3", factor * 3 * 5 * 7 * 11
    return f"5x7x11 {kind}", factor * 5 * 7 * 11


@pytest.mark.parametrize("route", ["linked", "looked_up"])
def test_each_product_of_rocblas_passes_unchanged_and_has_its_size(gtime, route):
    found = operators(record(gtime, "every_product", route))
    assert len(found) == 44
    assert {
        name: (each["shapes"][0]["call"]["text"], each["flops"]) for name, each in found.items()
    } == {name: expected_product(name) for name in found}


def test_a_product_that_passes_through_three_libraries_counts_once(gtime):
    report = record(gtime, "through_hipblas")
    assert set(operators(report)) == {"rocblas_sgemm", "rocblas_sgemv"}
    assert calls(report) == {"1024x16x8 fp32": BATCH, "2048x16x8 tf32": 1, "5x1x7 fp32": 1}
    assert report["flops"] == 2 * (16 * 8 * (1024 * BATCH + 2048) + 5 * 7)
    assert re.search(r"rocBLAS did [\d.]+ [kM]FLOP", gtime.summary())


def test_a_type_of_hipblaslt_is_what_it_computes_in_and_what_is_unknown_has_no_flops(gtime):
    numbers = [number for data, compute, _ in TYPES for number in (data, compute)]
    report = record(gtime, "types", *numbers, 999, 2)
    expected = {f"{m}x32x64 {name}": 2 * m * 32 * 64 for m, (*_, name) in enumerate(TYPES, 1)}
    expected[f"{len(TYPES) + 1}x32x64"] = None
    assert {text: shape["flops"] for text, shape in shapes(report).items()} == expected
    assert "hipBLASLt did" in gtime.summary()


def test_a_layout_has_what_the_program_last_set(gtime):
    report = record(gtime, "layouts")
    assert calls(report) == {
        "1x16x8 fp16": 1,
        "2x16x8 fp16, batch of 6": 1,
        "3x16x8 fp16": 1,
        "4x16x8 fp16": 1,
        "5x16x9 bf16": 1,
    }
    assert operators(report)["hipblasLtMatmul"]["launches"] == 6


def test_threads_keep_their_own_layouts(gtime):
    assert calls(record(gtime, "threads")) == {f"{m}x16x8 fp16": 100 for m in (1, 2, 3, 4)}


def test_thousands_of_layouts_are_all_known(gtime):
    assert calls(record(gtime, "many_layouts", 4000)) == {"32x32x32 fp16": 100, "64x16x8 fp16": 1}


def test_layouts_past_the_limit_have_no_size_and_destroyed_ones_make_room(gtime):
    report = record(gtime, "many_layouts", 100_000)
    found = calls(report)
    assert 0 < found.pop("32x32x32 fp16") < 100
    assert (found, report["kernel_launches"]) == ({"64x16x8 fp16": 1}, 101)


@pytest.mark.parametrize("scenario", ["every_product", "layouts", "every_collective"])
def test_a_version_that_is_not_known_has_no_sizes(gtime, scenario):
    report = record(gtime, scenario, "linked", STAND_IN_VERSION=99)
    assert report["kernel_launches"] > 0
    assert (shapes(report), report["flops"], report["collective_bytes"]) == ({}, None, None)


@pytest.mark.parametrize("route", ["linked", "looked_up"])
def test_the_collectives_that_only_rccl_has_have_their_bytes(gtime, route):
    found = {
        (each["op"], shape["call"]["text"], shape["calls"])
        for each in record(gtime, "every_collective", route)["ops"]
        for shape in each["shapes"]
    }
    assert found == {
        ("ncclAllReduce", "4,000 bytes, 4 ranks", 2),
        ("ncclAlltoAll", "16,000 bytes, 4 ranks", 1),
        ("ncclAlltoAll", "240 bytes, 4 ranks", 2),
    }
    assert "RCCL had" in gtime.summary()
