"""On AMD's real runtimes, every way to launch gives one record with the right name and shape."""

from collections import Counter

import pytest
from harness import BATCH, EVENTS, KERNEL_NS, US, assert_timed, kernel, near
from rocm import HIP_HOOKS

# The grid's height, by entry point, as in tests/programs/hip/entry_points.cpp.
STUB_CALLS = ["launch", "launch_spt", "ext", "cooperative", "cooperative_spt", "by_pointer"]
MODULE_CALLS = [
    *("module", "module_cooperative"),
    *("ext_mangled", "hcc_mangled", "ext_module", "hcc_module"),
]
HEIGHTS = {label: height for height, label in enumerate(STUB_CALLS + MODULE_CALLS, start=1)}
NOT_IN_ROCM_5 = {"module_cooperative", "ext_module", "hcc_module", "graph_spt"}
SINCE_ROCM_7 = {
    *("hipLaunchKernelExC", "hipDrvLaunchKernelEx", "hipLibraryUnload"),
    *("hipGetProcAddress_spt", "hipGetDriverEntryPoint", "hipGetDriverEntryPoint_spt"),
    *("hipLibraryGetKernel", "hipMemcpy3DPeer", "hipMemcpy3DPeerAsync", "hipMemcpyBatchAsync"),
    "hipMemcpy3DBatchAsync",
    *(f"hipMemsetD2D{bits}{form}" for bits in (8, 16, 32) for form in ("", "Async")),
}
FLOAT_KERNEL = "void algebra::scale<float, 4>(unsigned long, float*)"
DOUBLE_KERNEL = "void algebra::scale<double, 4>(unsigned long, double*)"


def check_entry_points(rocm, route, *flags):
    labels = set(rocm.run(rocm.scenario("entry_points", route), *flags).stdout.split())
    missing = NOT_IN_ROCM_5 if rocm.release == 5 else set()
    assert labels == {*HEIGHTS, "graph", "graph_spt"} - missing
    report = rocm.report("--by", "shape,stream")
    in_graphs = report.rows("brief")
    rows = [row for row in report["kernels"] if row not in in_graphs]
    assert len(rows) == len(labels)
    graphs = [row for row in rows if row["kind"] == "graph"]
    for replayed in (graphs, in_graphs):
        assert {row["stream"]["kind"]: row["launches"] for row in replayed} == (
            {"legacy": BATCH} if missing else {"legacy": BATCH, "per_thread": BATCH}
        )
    by_height = {row["shape"]["grid"][1]: row for row in rows if row not in graphs}
    for label in labels & HEIGHTS.keys():
        row = by_height[HEIGHTS[label]]
        assert row["name"] == ("work" if label in STUB_CALLS else "other")
        shape = {"grid": [3, HEIGHTS[label], 1], "block": [32, 2, 1], "shared_bytes": 256}
        assert row["shape"] == shape
        assert row["stream"]["kind"] == ("per_thread" if label.endswith("_spt") else "legacy")
        assert_timed(row)
        has_events = rocm.release == 5 or flags
        assert row["methods"].keys() == {"event_pair" if has_events else "timestamps"}


@pytest.mark.parametrize("route", ["link", "dlsym"])
def test_each_entry_point(rocm, route):
    check_entry_points(rocm, route)


@pytest.mark.parametrize("rocm", [6], indirect=True)
@pytest.mark.parametrize("flags", [[], EVENTS], ids=["timestamps", "events"])
def test_each_entry_point_through_the_runtimes_own_lookup(rocm, flags):
    check_entry_points(rocm, "proc_address", *flags)


def test_the_hooks_cover_the_launch_calls_that_the_runtime_exports(rocm):
    runtime = rocm.libraries / f"libamdhip64.so.{rocm.release}"
    listing = rocm.execute(["nm", "--dynamic", "--defined-only", runtime]).stdout
    exports = {line.split()[-1].split("@")[0] for line in listing.splitlines()}
    # The last calls hipModuleLaunchKernel through its export.
    others = ("hipLaunchHostFunc", "_ZN8hip_impl22hipLaunchKernelGGLImpl")
    words = ("Launch", "BeginCapture", "Instantiate")
    wanted = {name for name in exports if any(word in name for word in words)}
    assert {name for name in wanted if not name.startswith(others)} <= set(HIP_HOOKS)
    if rocm.release == 6:
        assert set(HIP_HOOKS) - exports == SINCE_ROCM_7


def test_chevrons_with_either_default_stream(rocm):
    rocm.run(rocm.scenario("chevrons"))
    report = rocm.report("--by", "shape,stream")
    for name, blocks, kind in ((FLOAT_KERNEL, 5, "legacy"), (DOUBLE_KERNEL, 7, "per_thread")):
        row = report.row(name)
        assert (row["shape"]["grid"], row["stream"]["kind"]) == ([blocks, 1, 1], kind)
        assert_timed(row)


def test_the_first_launch_is_right_although_its_event_creates_the_queue(rocm):
    rocm.run(rocm.kernels(kernel("work", 1, 5_000 * US)))
    assert rocm.report().row("work")["total_ns"] == near(5_000 * US)


def test_work_items_are_rounded_up_to_blocks(rocm):
    assert rocm.run_unchanged(rocm.scenario("partial_blocks")).stdout.split()[0] == "0"
    row = rocm.report("--by", "shape").row("other")
    assert (row["launches"], row["shape"]["grid"]) == (1, [3, 1, 1])


def test_multi_device_launches_are_counted_on_each_device(rocm):
    rocm.run(rocm.scenario("multi_device"))
    rows = rocm.report("--by", "device")["kernels"]
    counts = {(row["name"], row["device"]["index"]): row["untimed"] for row in rows}
    each = {"work": 2} if rocm.release == 5 else {"work": 2, "other": 1}
    assert counts == {(name, i): {"multi_device": n} for name, n in each.items() for i in (0, 1)}


def test_events_that_the_caller_passes_stay_the_callers(rocm):
    readings_us = sorted(map(int, rocm.run(rocm.scenario("callers_events")).stdout.split()))
    assert len(readings_us) == 2 * BATCH
    assert readings_us[BATCH] * US == near(KERNEL_NS)
    report = rocm.report()
    assert_timed(report.row("work"))
    assert_timed(report.row("other"))


def test_rocrand_as_it_is_shipped(rocm):
    library = rocm.build / "rocm/librocrand.so.1"
    command = [rocm.program("driverless"), "rocrand", library]
    if rocm.release == 6:
        # Debian's rocRAND asks for ROCm 5 by name.
        command[-1] = rocm.folder / library.name
        command[-1].write_bytes(library.read_bytes().replace(b"hip64.so.5\0", b"hip64.so.6\0"))
    packets = rocm.packets(rocm.run, command)
    ran = Counter((p.kernel, *p.grid, *p.block) for p in packets if p.kernel)
    rows = rocm.report("--by", "shape")["kernels"]
    seen = {(r["mangled"], *r["shape"]["grid"], *r["shape"]["block"]): r["launches"] for r in rows}
    assert seen == ran
    assert sum(row["timed"] for row in rows) > len(rows)
    assert all("rocrand" in row["name"] for row in rows)


def plugin(rocm, kind):
    return rocm.program(f"libhip_plugin_{kind}_{rocm.release}.so")


def test_a_private_copy_of_the_runtime_behind_a_local_plugin(rocm):
    # As in PyTorch's wheels: the copy has no version in its name, and another copy is loaded too.
    soname = f"libamdhip64.so.{rocm.release}"
    for source, name in ((rocm.libraries / soname, "libamdhip64.so"), (plugin(rocm, "usual"), "p")):
        renamed = source.read_bytes().replace(f"{soname}\0".encode(), b"libamdhip64.so\0\0\0")
        (rocm.folder / name).write_bytes(renamed)
    other = [plugin(rocm, "per_thread"), "run_per_thread_plugin", "keep"]
    command = [rocm.program("driverless"), "hip_plugins", *other, "./p", "run_plugin", "keep"]
    result = rocm.run(command, env={"LD_LIBRARY_PATH": f"{rocm.folder}:{rocm.libraries}"})
    assert result.stdout.split() == ["0", "0"]
    rocm.report().assert_batches(**{FLOAT_KERNEL: 1, DOUBLE_KERNEL: 1})


def test_a_plugin_that_takes_the_addresses_of_a_closed_one(rocm):
    first = [plugin(rocm, "usual"), "run_plugin", "close"]
    second = [plugin(rocm, "per_thread"), "run_per_thread_plugin", "close"]
    result = rocm.run([rocm.program("driverless"), "hip_plugins", *first, *second, *first])
    assert result.stdout.split() == ["0"] * 3
    rocm.report().assert_batches(**{FLOAT_KERNEL: 2, DOUBLE_KERNEL: 1})


def test_filters_and_two_devices(rocm):
    kernels = [kernel("work", device=0), kernel("other", device=1), kernel("brief", device=1)]
    rocm.run(rocm.kernels(*kernels), "--exclude", "brief", "--devices", 1, "--skip", 2)
    report = rocm.report("--by", "device")
    assert report.all_launches() == {"work": BATCH, "other": BATCH, "brief": BATCH}
    row = report.row("other")
    assert (report.names(), row["device"]["index"], row["excluded"]) == (["other"], 1, 2)
    assert row["median_ns"] == near(KERNEL_NS)


def test_a_budget_samples_and_estimates_the_total(rocm):
    launches, ns = 10_000, 20 * US
    rocm.run(rocm.kernels(kernel("work", launches, ns)), "--max-overhead", "1%")
    row = rocm.report().row("work")
    assert (row["launches"], row["estimated"]) == (launches, True)
    assert 0 < row["timed"] < launches // 2
    assert row["median_ns"] == near(ns)


def test_the_report_says_what_was_corrected_and_what_is_unchecked(rocm):
    summary = rocm.run(rocm.kernels(kernel("work", 50, 10 * US), kernel("other", 50)), *EVENTS)
    assert summary.says("corrected only by what was measured here")
    assert summary.says("not yet been checked on AMD hardware")
    assert summary.says("simulated")
    report = rocm.report()
    (device,) = report["devices"]
    assert "not yet been checked on AMD hardware" in report["notes"][0]
    assert (device["vendor"], device["architecture"]) == ("hip", "gfx90a")
    assert device["driver_version"] == {5: "HIP 5.2", 6: "HIP 6.3"}[rocm.release]
    assert (device["corrections"], device["corrections_fitted"]) == (
        ["fixed_cost", "host_wait"],
        False,
    )
    # The stand-in's barrier packet takes 1 µs, and NVIDIA's factor would make that 2.28.
    assert device["calibration"]["fixed_ns"] == near(1 * US)
    assert any("libamdhip64" in each["file"] for each in report["processes"][0]["libraries"])


@pytest.mark.parametrize(
    "variable", ["AMD_SERIALIZE_KERNEL=3", "HIP_LAUNCH_BLOCKING=1", "AMD_DIRECT_DISPATCH=0"]
)
def test_the_runtimes_other_modes(rocm, variable):
    name, value = variable.split("=")
    ns = 20_000 * US
    rocm.run(rocm.kernels(kernel("work", 5, ns)), env={name: value})
    report = rocm.report()
    assert_timed(report.row("work"), 5, ns)
    rocm.run(rocm.kernels(kernel("work", 5, ns)), *EVENTS, env={name: value})
    report = rocm.report()
    assert_timed(report.row("work"), 5, ns)
    # ROCm 5 does not know the second.
    blocks = "SERIALIZE" in name or ("BLOCKING" in name and rocm.release == 6)
    assert (report["devices"][0]["corrections"] == ["blocking_call"]) == blocks
    assert report["processes"][0]["gpu_variables"] == {name: value}
