"""Ranges, call sites, copies and windows in a program of nvcc's, and in PyTorch."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from conftest import run

MIB = 1 << 20


def record(build, folder, command):
    """What the program printed, as numbers by name, and the report by range and site."""
    flags = ["-o", folder / "run", "--stacks", "--profiler-api", "--by", "range,site"]
    stdout, summary = run([build / "bin/gtime-run", *flags, "--", *command], {})
    print(summary)
    show = [build / "bin/gtime", "report", "--format=json", "--by=range,site", folder / "run"]
    printed = {name: int(number) for name, number in map(str.split, stdout.splitlines())}
    return printed, json.loads(run(show, {})[0])


def rows_with(report, part):
    return [row for row in report["kernels"] if part in row["name"]]


@pytest.fixture(scope="module")
def build(request):
    return request.config.getoption("build").resolve()


@pytest.fixture(scope="module")
def app(build, tmp_path_factory):
    return record(build, tmp_path_factory.mktemp("app"), [build / "tests/origins_app"])


@pytest.fixture(scope="module")
def pytorch(build, tmp_path_factory):
    command = [sys.executable, Path(__file__).with_name("annotated.py")]
    return record(build, tmp_path_factory.mktemp("pytorch"), command)


@pytest.mark.parametrize(("name", "path"), [("tiled", ["step"]), ("captured", ["step", "replay"])])
def test_a_kernel_has_its_range_and_the_line_of_its_chevrons(app, name, path):
    printed, report = app
    (row,) = rows_with(report, name)
    assert (row["range"], row["site"]["line"]) == (path, printed[name])
    assert row["site"]["file"].endswith("origins_app.cu")


def test_the_runtimes_profiler_calls_bound_the_window(app):
    assert [(row["name"], row["launches"]) for row in app[1]["filtered_kernels"]] == [
        ("unprofiled", 2)
    ]


def test_registers_and_shared_memory_are_the_runtimes(app):
    printed, report = app
    taken = rows_with(report, "tiled")[0]["resources"]
    assert (taken["registers"], taken["static_shared_bytes"]) == (
        printed["registers"],
        printed["shared"],
    )


def test_each_copy_of_the_runtime_counts_once(app):
    moved = {}
    for row in app[1]["copies"]:
        ends = (row["source"], row["destination"])
        moved[ends] = moved.get(ends, 0) + row["bytes"]
    assert moved == {
        (None, "device"): MIB + 1024,
        ("pageable", "device"): MIB + 1024,
        ("pinned", "device"): MIB,
        ("device", "pinned"): 2048,
        ("device", "device"): MIB // 2 + 5 * 256,  # five are in a graph
        ("device", "managed"): MIB,
        ("device", "pageable"): MIB,
    }
    assert {row["site"]["function"] for row in app[1]["copies"]} == {
        "copy_each_way",
        "capture_and_replay",
    }
    assert 0 < app[1]["activity"][0]["busy_at_least_ns"] < app[1]["run"]["wall_ns"]


def test_stripped_the_sites_are_past_the_static_runtime(build, tmp_path, app):
    if shutil.which("strip") is None:
        pytest.skip("there is no strip")
    run(["strip", "-o", tmp_path / "app", build / "tests/origins_app"], {})
    _, report = record(build, tmp_path, [tmp_path / "app"])
    assert len({row["site"]["offset"] for row in report["copies"]}) == len(app[1]["copies"]) == 10


@pytest.mark.parametrize(
    ("name", "path"), [("sin_kernel", ["step", "forward"]), ("tanh_kernel", ["step"])]
)
def test_pytorch_gives_the_range_and_the_users_line(pytorch, name, path):
    printed, report = pytorch
    (row,) = rows_with(report, name)
    assert row["range"] == path
    assert (Path(row["site"]["file"]).name, row["site"]["line"]) == ("annotated.py", printed[name])


def test_autograds_thread_has_no_python_frame(pytorch):
    (row,) = rows_with(pytorch[1], "cos_kernel")
    assert row["range"] == ["backward"]
    assert row["site"]["lacks_python_frame"]
    assert "SinBackward" in row["site"]["function"]


def test_emit_nvtx_gives_one_range_an_operator(pytorch):
    (row,) = rows_with(pytorch[1], "sqrt_kernel")
    assert (row["range"], row["launches"]) == (["aten::sqrt"], 300)
    assert rows_with(pytorch[1], "erf_kernel") == []
