"""gtime among shells, Python and other runs: it neither disturbs them nor is misled by them."""

import shlex
import shutil
import signal
import sys
from pathlib import Path

import pytest
from harness import BATCH, kernel

pytestmark = [pytest.mark.simulator_only, pytest.mark.unsanitized]

POOL_PROGRAM = Path(__file__).with_name("pool_program.py")


def shell(*commands):
    lines = [c if isinstance(c, str) else shlex.join(map(str, c)) for c in commands]
    return ["sh", "-c", "\n".join(lines)]


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_pool_workers_are_counted_although_they_are_terminated(gtime, method):
    gtime.run([sys.executable, POOL_PROGRAM, method])
    assert gtime.report().launches() == {"work": 80}


def test_a_child_with_a_bad_setting_makes_the_run_incomplete(gtime):
    gtime.run(shell(gtime.kernels(), "export GTIME_SKIP=many", gtime.kernels()))
    report = gtime.report()
    assert (report.launches(), report["complete"]) == ({"work": BATCH}, False)
    assert "GTIME_SKIP" in report["warnings"][0]


def test_a_run_that_is_going_on_is_not_overwritten(gtime):
    with gtime.start(gtime.under_gtime(shell(gtime.kernels(), "echo ready", "cat"))) as first:
        while first.popen.stdout.readline() not in ("ready\n", ""):
            pass
        assert gtime.run(gtime.kernels(kernel("second")), status=125).says("still going on")
        assert first.finish().status == 0
    gtime.report().assert_batches(work=1)


def test_a_nested_runner_joins_the_run_unless_it_names_a_folder(gtime):
    joining = [gtime.runner, *gtime.kernels(kernel("joins"))]
    apart = [gtime.runner, "--quiet", "-o", "own", *gtime.kernels(kernel("apart"))]
    result = gtime.run(shell(joining, apart))
    assert result.says("joins the enclosing run") and result.stderr.count("GPU time") == 1
    gtime.report().assert_batches(joins=1)
    assert "apart" in gtime.execute([gtime.tool, "report", "own"]).stdout


def test_a_pattern_that_matches_nothing_is_named(gtime):
    result = gtime.run(gtime.kernels(), "--include", "work", "--include", "wrok")
    assert result.says("--include 'wrok' matched no kernel") and not result.says("'work'")


@pytest.mark.parametrize("flags", [["--include="], ["-o", "--quiet"]])
def test_a_flag_without_its_value_does_not_take_the_next_argument(gtime, flags):
    result = gtime.execute([gtime.runner, *flags, "echo", "started"], status=125)
    assert result.stdout == "" and result.says("value")


def test_the_programs_arguments_stay_as_typed(gtime):
    result = gtime.execute([gtime.runner, "printf", "[%s]", "--a=", "-o=b", "--", ""])
    assert result.stdout == "[--a=][-o=b][--][]"


def test_any_signal_is_passed_on(gtime):
    script = shell("trap 'exit 3' XCPU", "echo ready", "while sleep 0.05; do :; done")
    with gtime.start(gtime.under_gtime(script)) as process:
        assert process.popen.stdout.readline() == "ready\n"
        process.popen.send_signal(signal.SIGXCPU)
        assert process.finish().status == 3


def test_a_file_that_replaces_stderr_gets_no_message(gtime):
    script = f"""import os, runpy
os.close(2)
assert os.open("data", os.O_WRONLY | os.O_CREAT) == 2
runpy.run_path({str(POOL_PROGRAM)!r})["task"](0)"""
    gtime.preload([sys.executable, "-c", script], env={"GTIME_OUTPUT": gtime.RUN})
    assert gtime.report().launches() == {"work": 10}
    assert (gtime.folder / "data").read_text() == ""


@pytest.mark.parametrize("copies", [6, 7])
def test_more_copies_of_a_call_than_can_be_hooked_get_a_warning(gtime, copies):
    for number in range(copies):
        shutil.copy(gtime.build / "sim/libcuda.so.1", gtime.folder / f"driver{number}.so")
    script = f"""
import ctypes
for number in range({copies}):
    ctypes.CDLL(f"./driver{{number}}.so").cuLaunchGrid
driver, handle = ctypes.CDLL("./driver0.so"), ctypes.c_void_p()
driver.cuInit(0), driver.cuCtxCreate_v2(ctypes.byref(handle), 0, 0)
driver.cuMemAlloc_v2(ctypes.byref(handle), 8), driver.cuMemsetD8_v2(handle, 0, 8)
"""
    gtime.run([sys.executable, "-c", script])
    warnings = " ".join(gtime.report()["warnings"])
    assert ("copies of cuLaunchGrid than gtime can hook" in warnings) == (copies == 7)


# NCCL's copy of NVTX looks for the first.
@pytest.mark.parametrize("name", ["InitializeInjectionNvtxExtension", "no_such_function"])
def test_a_lookup_in_the_nvtx_tool_may_fail(gtime, name):
    script = f"""
import ctypes, os
libc = ctypes.CDLL(None)
libc.dlopen.restype = libc.dlsym.restype = ctypes.c_void_p
tool = ctypes.c_void_p(libc.dlopen(os.environb[b"NVTX_INJECTION64_PATH"], os.RTLD_LAZY))
print(bool(tool), libc.dlsym(tool, b"{name}"), libc.dlclose(tool))
"""
    assert gtime.run([sys.executable, "-c", script]).stdout == "True None 0\n"


# threadpoolctl lists the libraries in this way, and CuPy calls the driver with Python's lock held.
def test_a_first_call_does_not_wait_for_a_python_callback_of_the_loader(gtime):
    script = """
import ctypes, threading, time
driver, handle = ctypes.PyDLL("libcuda.so.1"), ctypes.c_void_p()
driver.cuInit(0), driver.cuCtxCreate_v2(ctypes.byref(handle), 0, 0)
driver.cuMemAlloc_v2(ctypes.byref(handle), 8)
inside, done = threading.Event(), threading.Event()
visit = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: (inside.set(), done.wait(), 1)[2])
threading.Thread(target=ctypes.CDLL(None).dl_iterate_phdr, args=(visit, None)).start()
inside.wait()
print(sum(driver.cuMemsetD8_v2(handle, 0, 8) + driver.cuCtxSynchronize() for _ in range(9)))
done.set()
"""
    assert gtime.run_unchanged([sys.executable, "-c", script]).stdout == "0\n"
    report = gtime.report()
    assert (report["copies"][0]["launches"], report["waits"][0]["site"]["line"]) == (9, 10)
