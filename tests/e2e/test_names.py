"""Each launch gets its own kernel's name."""

import pytest
from harness import BATCH, POLLED, assert_timed, kernel

SAXPY = "_Z5saxpyIfEvPT_S0_"


def test_names_are_demangled_whatever_their_length(gtime):
    tags = [f"Tag{number:03}WithALongName" for number in range(60)]
    lengthy = "_Z4wideI" + "".join(f"{len(tag)}{tag}" for tag in tags) + "Evm"
    assert len(lengthy) > 1024
    gtime.run_unchanged(gtime.kernels(kernel(SAXPY), kernel(lengthy), kernel("plain_c")))
    report = gtime.report()
    assert {row["mangled"]: row["name"] for row in report["kernels"]} == {
        SAXPY: "void saxpy<float>(float*, float)",
        lengthy: f"void wide<{', '.join(tags)}>(unsigned long)",
        "plain_c": "plain_c",
    }
    for row in report["kernels"]:
        assert_timed(row)


@pytest.mark.simulator_only
def test_what_the_table_shows_works_in_a_filter(gtime):
    compares = "_Z8warp_sumILi32EENSt9enable_ifIXgtT_Li0EEvE4typeEPfi"
    command = gtime.kernels(kernel(compares), kernel(SAXPY))
    assert " warp_sum<32>\n" in gtime.run(command).stderr
    gtime.run(command, "--include", "warp_sum<32>")
    assert [row["mangled"] for row in gtime.report()["kernels"]] == [compares]


def test_functions_of_one_name_are_told_apart_as_variants(gtime):
    gtime.run(gtime.kernels(kernel("matmul", 3), kernel("other", 4), kernel("matmul", 5)))
    assert gtime.report().launches() == {"matmul": 8, "other": 4}
    rows = gtime.report("--by", "variant")["kernels"]
    assert {(row["name"], row["variant"]): row["launches"] for row in rows} == {
        ("matmul", 1): 3,
        ("matmul", 2): 5,
        ("other", 1): 4,
    }


def test_kernel_and_function_handles_are_both_named(gtime):
    gtime.run(gtime.scenario("handle_kinds"))
    gtime.report().assert_batches(module_function=1, library_kernel=1, both_kinds=2)


@pytest.mark.parametrize("owner", ["module", "library", "context"])
def test_a_reused_handle_gets_its_new_name(gtime, owner):
    result = gtime.run(gtime.scenario("handle_reuse", owner))
    assert gtime.on_gpu or result.stdout == "reused\n"
    gtime.report().assert_batches(first=1, second=1, third=1)


def test_modules_are_loaded_and_unloaded_while_another_thread_launches(gtime):
    steady = int(gtime.run(gtime.scenario("modules_come_and_go", 50)).stdout)
    passing = {f"passing{number}": BATCH for number in range(50)}
    assert gtime.report().launches() == {"steady": steady, **passing}


def test_a_reused_graph_handle_is_a_new_graph(gtime):
    # An instrumented graph's handle would be the first to be reused.
    result = gtime.run(gtime.scenario("handle_reuse", "graph"), "--graphs", "whole")
    assert gtime.on_gpu or result.stdout == "reused\n"
    names = ["graph #1", "graph #2", "graph #3", "first", "second", "third"]
    assert gtime.report().launches() == dict.fromkeys(names, BATCH)


@pytest.mark.simulator_only
def test_an_old_driver_gives_names_through_the_calls_that_made_the_handles(gtime):
    old_driver = {"LD_LIBRARY_PATH": gtime.build / "sim/old"}
    result = gtime.run_unchanged(gtime.scenario("handle_reuse", "module"), env=old_driver)
    assert result.stdout == "reused\n"
    report = gtime.report()
    assert report["devices"][0]["driver_version"] == "CUDA 11.4"
    report.assert_batches(POLLED, first=1, second=1, third=1)
