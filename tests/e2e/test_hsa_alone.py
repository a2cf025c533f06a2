"""A program that uses AMD's HSA runtime without HIP is told why nothing was timed."""

import sys

import pytest
from harness import BATCH

# Python has no sanitizer's runtime.
pytestmark = [pytest.mark.simulator_only, pytest.mark.unsanitized]

# As OpenMP's offloading library does, it opens the runtime late.
PROGRAM = """import ctypes, sys
assert ctypes.CDLL(sys.argv[1]).hsa_init() == 0
print("ready", flush=True)
sys.stdin.read()"""
ADVICE = "time those with rocprofv3"


@pytest.fixture
def program(gtime, lacks):
    runtime = gtime.build / "sim/hsa/libhsa-runtime64.so.1"
    if not runtime.exists():
        lacks("ROCm")
    return [sys.executable, "-c", PROGRAM, runtime]


def test_the_summary_and_later_reports_say_why(gtime, program):
    result = gtime.run_unchanged(["sh", "-c", '"$@" && "$@"', "sh", *program])
    assert result.says("through HSA alone") and result.says(ADVICE)
    assert not result.says("setuid")
    report = gtime.report()
    assert report["complete"]
    assert [ADVICE in warning for warning in report["warnings"]] == [True]

    again = gtime.run(["true"], "--overwrite")
    assert again.says("no kernel launch was seen") and not again.says("HSA")
    assert gtime.files("*.gtime-mark") == []


def test_a_bare_preload_says_why(gtime, program):
    assert gtime.preload(program).says(ADVICE)
    assert gtime.contents() == []


def test_attaching_says_why(gtime, program):
    with gtime.start(program) as process:
        assert process.read_line() == "ready"
        assert gtime.execute([gtime.tool, "attach", process.popen.pid], status=2).says(ADVICE)


def test_it_goes_unsaid_where_another_process_has_launches(gtime, program):
    both = '"$1" "$2" "$3" "$4" && shift 4 && "$@"'
    assert not gtime.run(["sh", "-c", both, "sh", *program, *gtime.kernels()]).says("HSA")
    assert gtime.report().launches() == {"work": BATCH}
