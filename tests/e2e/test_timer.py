"""<gtime/timer.hpp> on each backend. The scenarios of tests/programs/timer check themselves."""

import re

import pytest

# Real cards have tests/gpu/test_timer.py: some of these leave a kernel running for a minute.
pytestmark = pytest.mark.simulator_only

# The sanitizers get one backend, since the others share all but a few calls with it.
PER_THREAD = pytest.param("per_thread", marks=pytest.mark.unsanitized)
GPU_SCENARIOS = ["streams_and_graphs", "pending", PER_THREAD]
SCOPE_LINE = r"scope: \d+\.\d{4} ms\n"


def on_driver(gtime, scenario, **options):
    return gtime.execute([gtime.program("timer_scenarios"), scenario], **options)


def on_hip(rocm, scenario, **options):
    return rocm.execute([rocm.program(f"timer_scenarios_{rocm.release}"), scenario], **options)


@pytest.mark.parametrize("backend", ["cuda", pytest.param("host", marks=pytest.mark.unsanitized)])
def test_basics(gtime, backend):
    result = on_driver(gtime, f"{backend}.basics")
    assert re.fullmatch(SCOPE_LINE, result.stderr)
    assert result.stdout == ""


def test_basics_on_hip(rocm):
    assert re.fullmatch(SCOPE_LINE, on_hip(rocm, "hip.basics").stderr)


@pytest.mark.parametrize("scenario", GPU_SCENARIOS)
def test_cuda(gtime, scenario):
    assert on_driver(gtime, f"cuda.{scenario}").stderr == ""


@pytest.mark.parametrize("scenario", GPU_SCENARIOS)
def test_hip(rocm, scenario):
    assert on_hip(rocm, f"hip.{scenario}").stderr == ""


@pytest.mark.parametrize(
    ("fault", "method", "call"),
    [
        ("cuEventCreate:4", "start", "cudaEventCreate"),
        ("cuEventRecord:3", "stop_and_wait", "cudaEventRecord"),
        ("cuEventQuery", "stop_and_wait", "cudaEventQuery"),
        ("cuEventElapsedTime", "stop_and_wait", "cudaEventElapsedTime"),
    ],
)
def test_a_failure_names_the_call_and_the_cause(gtime, fault, method, call):
    # The destructors fail too, while the exception passes.
    faults = {"CUDA_SIM_FAIL": f"{fault},cuEventDestroy"}
    scope, thrown = on_driver(gtime, "cuda.failure", env=faults).stdout.splitlines()
    cause = f"{call} failed with CUDA_ERROR_UNKNOWN ("
    assert thrown.startswith(f'999 gtime::Timer::{method} of "step": {cause}')
    if method == "start":
        assert re.fullmatch(SCOPE_LINE, scope + "\n")
    else:
        assert scope.startswith(f'gtime::Timer::stop_and_wait of "scope": {cause}')


def test_hip_without_a_device_says_so(rocm):
    result = on_hip(rocm, "hip.failure", env={"HSA_SIM_DEVICES": 0})
    thrown = r'10[01] gtime::Timer::start of "scope": hip\w+ failed with hipError\w+Device.*\n'
    assert re.fullmatch(thrown, result.stdout)


def test_the_example_of_the_manual(rocm):
    result = rocm.execute([rocm.program(f"timer_example_{rocm.release}")])
    assert re.fullmatch(r"warm-up: [\d.]+ ms\n", result.stderr)
    assert re.fullmatch(r"([\d.]+ us a launch\n){3}[\d.]+ ms in all\n", result.stdout)
