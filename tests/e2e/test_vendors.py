"""Either vendor can be left out of the build."""

from pathlib import Path

import pytest
from test_hip7 import on_hip7, scenario

pytestmark = [pytest.mark.simulator_only, pytest.mark.unsanitized]

SOURCE = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize(
    ("left_out", "prefixes", "kept"), [("CUDA", ["cu"], "hip"), ("HIP", ["hip", "roc"], "cuda")]
)
def test_a_shim_times_only_its_own_vendor(gtime, left_out, prefixes, kept):
    shim = gtime.program(f"libgtime_without_{left_out}.so")
    exports = gtime.execute(["nm", "--dynamic", "--defined-only", shim]).stdout
    assert [prefix for prefix in prefixes if f" {prefix}" in exports] == []
    programs = {"cuda": gtime.kernels(), "hip": scenario(gtime, "reused_handle", "module")}
    for vendor, command in programs.items():
        gtime.execute(command, on_hip7(gtime, LD_PRELOAD=shim, GTIME_OUTPUT=vendor))
    assert gtime.contents() == [kept]
    assert [device["vendor"] for device in gtime.report(run=kept)["devices"]] == [kept]


def test_cmake_says_which_are_in_and_needs_no_header_of_the_other(gtime):
    result = gtime.execute(["cmake", "-G", "Ninja", "-S", SOURCE, "-B", "b", "-DGTIME_CUDA=OFF"])
    assert "gtime times: HIP\n" in result.stderr
    assert "GTIME_CUDA_INCLUDE_DIR" not in (gtime.folder / "b/CMakeCache.txt").read_text()
