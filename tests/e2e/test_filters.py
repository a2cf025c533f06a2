"""Filters choose which launches are timed. All launches are still counted."""

import pytest
from harness import BATCH, EVENTS, MS, bracketed, kernel, near, simulator_only, untimed

SAXPY = "_Z5saxpyIfEvPT_S0_"
GEMM = "sm90_gemm_128x64"
# void at::native::elementwise_kernel<4, at::native::gelu(float)::{lambda(float)#1}>(int)
GELU = "_ZN2at6native18elementwise_kernelILi4EZNS0_4geluEfEUlfE_EEvi"
RELU = GELU.replace("gelu", "relu")
ALL = [SAXPY, GEMM, GELU, RELU]


def admitted(gtime, *flags, env=None):
    """Runs a batch of each kernel, and gives the mangled names of those that were timed."""
    gtime.run(gtime.kernels(*map(kernel, ALL)), *flags, env=env)
    report = gtime.report()
    names = {row["mangled"] for row in report["kernels"]}
    left_out = {row["mangled"]: row["launches"] for row in report["filtered_kernels"]}
    assert left_out == {name: BATCH for name in ALL if name not in names}
    assert untimed(report) == ({"name_filter": BATCH * len(left_out)} if left_out else {})
    assert bracketed(report) == BATCH * len(names)
    return names


@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        ("saxpy|gemm", {SAXPY, GEMM}),
        simulator_only("^sm[0-9]+_.*x64$", {GEMM}),
        simulator_only("GeLu", {GELU}),
        simulator_only("_Z5saxpyIfE", {SAXPY}),
        simulator_only("saxpy<float>(float*, float)", {SAXPY}),
        simulator_only("{lambda(float)#1}", {GELU, RELU}),
        simulator_only("relu(float)::{lambda(float)#1}", {RELU}),
    ],
)
def test_include_takes_expressions_and_pasted_text(gtime, pattern, matches):
    assert admitted(gtime, "--include", pattern) == matches


@pytest.mark.simulator_only
@pytest.mark.parametrize(
    ("flags", "variables", "matches"),
    [
        ("--exclude elementwise", {}, {SAXPY, GEMM}),
        ("", {"GTIME_INCLUDE": "gemm"}, {GEMM}),
        ("", {"GTIME_EXCLUDE": "gemm"}, {SAXPY, GELU, RELU}),
        ("--include gemm --include saxpy", {}, {SAXPY, GEMM}),
        ("--exclude gemm --exclude saxpy", {}, {GELU, RELU}),
        ("--exclude relu --include elementwise", {}, {GELU}),
        ("--include elementwise", {"GTIME_EXCLUDE": "gelu"}, {RELU}),
        ("--include saxpy", {"GTIME_INCLUDE": "gemm"}, {SAXPY}),
    ],
)
def test_filters_combine(gtime, flags, variables, matches):
    assert admitted(gtime, *flags.split(), env=variables) == matches


@pytest.mark.simulator_only
@pytest.mark.parametrize("columns", [80, 100])
def test_a_shortened_name_from_the_table_picks_its_kernel(gtime, columns):
    gtime.run(gtime.kernels(kernel(GELU, ns=MS), kernel(RELU)))
    header, first_row = gtime.table(env={"COLUMNS": columns}).splitlines()[:2]
    shortened = first_row[header.index("Kernel") :]
    assert shortened not in gtime.report().names()[0]
    assert admitted(gtime, "--include", shortened) == {GELU}


@pytest.mark.simulator_only
def test_a_filter_that_leaves_nothing_is_explained(gtime):
    assert gtime.run(gtime.kernels(), "--include", "absent").says("the filters left out all 9")


@pytest.mark.simulator_only
@pytest.mark.parametrize(
    ("flags", "variables"), [(["--devices", "1"], {}), ([], {"GTIME_DEVICES": "1-3"})]
)
def test_devices(gtime, flags, variables):
    gtime.run(gtime.kernels(kernel("zero"), kernel("one", device=1)), *flags, env=variables)
    report = gtime.report()
    report.assert_batches(one=1)
    assert untimed(report) == {"device_filter": BATCH}


@pytest.mark.parametrize(
    ("flags", "variables"),
    [
        (["--skip", 3, "--max-timed", BATCH], {}),
        simulator_only([], {"GTIME_SKIP": 3, "GTIME_MAX_TIMED": BATCH}),
    ],
)
def test_skip_and_max_timed_take_a_window_of_each_kernel(gtime, flags, variables):
    # The launches outside the window are longer, and so would show in the times.
    phases = [{"launches": 3, "ns": 5 * MS}, {"ns": MS}, {"launches": 4, "ns": 5 * MS}]
    command = gtime.kernels(*(kernel(name, **phase) for phase in phases for name in ("one", "two")))
    gtime.run(command, *flags, env=variables)
    report = gtime.report()
    assert report.launches() == {"one": BATCH + 7, "two": BATCH + 7}
    for row in report["kernels"]:
        assert (bracketed(row), untimed(row)) == (BATCH, {"warm_up": 3, "max_timed": 4})
        assert row["median_ns"] == near(MS)
        assert row["total_ns"] == pytest.approx(BATCH * row["mean_ns"], abs=BATCH)


@pytest.mark.simulator_only
@pytest.mark.parametrize(
    ("variables", "timed"),
    [
        ({"GTIME_EXCLUDE": "work"}, 0),
        ({"GTIME_DEVICES": 1}, 0),
        ({"GTIME_SKIP": BATCH}, 0),
        ({"GTIME_MAX_TIMED": 2}, 2),
        ({}, BATCH),
    ],
)
def test_a_filtered_launch_gets_no_marker(gtime, variables, timed):
    calls = gtime.driver_calls(gtime.run, gtime.kernels(), *EVENTS, env=variables)
    # A context's first timed launches record a third event, to calibrate.
    assert (calls["cuLaunchKernel"], calls.get("cuEventRecord", 0)) == (BATCH, 3 * timed)
    # A context's first launch makes a few events, but only a timed one begins to fill the pool.
    assert (calls.get("cuEventCreate", 0) > 16) == (timed > 0)


@pytest.mark.simulator_only
@pytest.mark.parametrize("flags", ["--exclude work", "--devices 1", "--skip 500", "--max-timed 2"])
def test_a_filtered_launch_gets_no_stamp(gtime, flags):
    command = gtime.kernels(kernel("work", 500, 0))
    calls = gtime.driver_calls(gtime.run, command, *flags.split(), "--timing", "stamps")
    markers = calls.get("cuLaunchKernelEx", 0) + calls.get("cuEventRecord", 0)
    # Each of the two timed launches may bring four calibration runs of ten markers.
    assert 0 < markers < 100 if "--max-timed" in flags else markers == 0


@pytest.mark.simulator_only
def test_filters_reach_child_processes(gtime):
    gtime.run(gtime.scenario("spawned_child"), "--include", "child", "--include", "absent")
    report = gtime.report()
    report.assert_batches(child=1)
    assert untimed(report) == {"name_filter": 2 * BATCH}
