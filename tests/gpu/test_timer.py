"""<gtime/timer.hpp> on NVIDIA's own runtime, against kernels of known length."""

import re

import pytest
from conftest import run


def near(milliseconds):
    return pytest.approx(milliseconds, rel=0.05)


@pytest.fixture(scope="module")
def built(request):
    return request.config.getoption("build").resolve() / "tests"


@pytest.fixture(scope="module")
def found(built):
    stdout, _ = run([built / "timer_app"], {})
    return {name: float(value) for name, value in map(str.split, stdout.splitlines())}


def test_a_reading_is_the_length_of_the_kernel(found):
    assert (found["kernel"], found["mean"]) == (near(200), near(20))


def test_a_timer_on_another_stream_misses_the_kernel(found):
    assert found["wrong_stream"] < found["kernel"] / 10


def test_a_poll_neither_waits_nor_changes_the_last_error(found):
    assert (found["ready_at_once"], found["error_after_poll"], found["own_error_kept"]) == (0, 0, 1)


def test_each_replay_gives_a_new_reading(found):
    assert found["ready_before_replay"] == 0
    assert (found["first_replay"], found["second_replay"]) == (near(20), near(50))


def test_the_example_of_the_manual(built):
    stdout, stderr = run([built / "timer_example_nvcc"], {})
    assert re.fullmatch(r"warm-up: [\d.]+ ms\n", stderr)
    assert re.fullmatch(r"([\d.]+ us a launch\n){3}[\d.]+ ms in all\n", stdout)
