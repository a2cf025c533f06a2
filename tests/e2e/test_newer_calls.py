"""The calls of CUDA 13.1 to 13.5, on the simulated driver that has them."""

import pytest
from harness import BATCH, FILTERED, KERNEL_NS, near, polled

pytestmark = pytest.mark.simulator_only

each_route = pytest.mark.parametrize("route", ["dlsym", "dlsym_default", "self_lookup_v2"])


def run(gtime, name, route, *flags):
    command = [gtime.program("entry_points"), name, route]
    return gtime.run_unchanged(command, *flags, env={"LD_LIBRARY_PATH": gtime.build / "sim/new"})


@pytest.mark.parametrize(
    ("route", "flags"),
    [
        ("dlsym", FILTERED),
        ("dlsym_default", []),
        ("self_lookup_v2", [*FILTERED, "--hang-after", "100ms"]),
    ],
)
def test_captured_launches_are_not_counted(gtime, route, flags):
    result = run(gtime, "newer_captures", route, *flags)
    names = ["again", "again_ptsz", "graphics", "graphics_ptsz"]
    assert gtime.report().all_launches() == dict.fromkeys(names, 2 * BATCH)
    assert result.stderr.count("graphics API's command buffer is not counted") == 1


@each_route
def test_copies_count_with_their_bytes(gtime, route):
    assert run(gtime, "newer_copies", route).stdout == "CUDA_ERROR_INVALID_VALUE\n" * 2
    copies = gtime.report().copy("Memcpy DtoD (Device -> Device)")
    assert (copies["launches"], copies["bytes"]) == (5, 127)


@each_route
def test_a_host_function_is_seen_and_keeps_its_mode(gtime, route):
    result = run(gtime, "newer_host_function", route)
    assert result.stdout == "called\nCUDA_ERROR_INVALID_VALUE\n"
    assert not result.says("newer form")
    assert polled(gtime.report().row("behind")) == 1


def test_a_graph_with_batches_of_copies_is_instrumented(gtime):
    run(gtime, "batch_copies_in_a_graph", "self_lookup_v2", "--graphs", "every")
    report = gtime.report()
    assert report.graph("graph #1")["whole_reason"] is None
    assert report.row("between")["median_ns"] == near(KERNEL_NS)
