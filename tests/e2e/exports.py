"""Runs that the tests of exports share, and ways to export them."""

import json
import sys
from collections import defaultdict
from pathlib import Path

from harness import MS, US, Steps

ERROR_STATUS = 2

# Three steps, each with two phases, two streams, a copy and a fill.
STEP = (
    f"push=step push=forward launch=gemm,4,{MS} launch=relu,8,{100 * US} pop "
    f"push=backward launch=reduce,2,{400 * US},1 pop copy=pinned,device,1000000,1 fill=4096,1 "
    "sync pop "
)
TRAINING = 3 * STEP
# Set-up, and then a loop in which every tenth step also saves.
USUAL_STEP = f"launch=gemm,4,{MS} launch=relu,8,{100 * US} sync sleep=5 "
SAVING = f"launch=save,1,{100 * MS} "
LOOP = f"launch=set_up,3,{MS} sync " + 4 * (5 * USUAL_STEP + SAVING + 5 * USUAL_STEP)
GRAPH = "capture launch=first,1 launch=second,2 captured replay=12 "
PYTHON_LOOP = """import ctypes, time
from python_program import DRIVER, arguments_for
context = ctypes.c_void_p()
assert DRIVER.cuInit(0) == DRIVER.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
DRIVER.cuCtxSetCurrent(context)
work = arguments_for("work")
for _ in range(20):
    time.sleep(0.02)
    DRIVER.cuLaunchKernel(*work)
    DRIVER.cuCtxSynchronize()
"""

# Each is a kernel's name and a range's label. A name of the steps cannot hold a comma.
HOSTILE = [
    "</script><img src=x onerror=alert(1)><!--",
    "=cmd|' /C calc'!A0",
    "@SUM(1;2) 3",
    "'); DROP TABLE kernels; --",
    '`[link](http://a)` | **b** "c" \\',
    "/*style*/ /*data*/ /*script*/",
    "red\x1b[31m\nline\r",
    "bad\udcff\udcc3",
]
# What clean text keeps of them all, whole or in part.
KEPT = [*HOSTILE[:-2], "red", "bad\ufffd"]


def record_hostile(gtime):
    words = [word for text in HOSTILE for word in (f"push={text}", f"launch={text},3", "pop")]
    # PTX cannot spell such names.
    Steps(gtime, "hip").run(words)


def record_ranks(gtime, *steps):
    for rank, words in enumerate(steps):
        Steps(gtime, "cuda").run(words, "--run-id", "job", env={"RANK": rank})


def record_python_loop(gtime):
    """Gives the line on which each step pauses."""
    (gtime.folder / "loop.py").write_text(PYTHON_LOOP)
    gtime.run([sys.executable, "loop.py"], env={"PYTHONPATH": Path(__file__).parent})
    return "loop.py:8 in <module>"


def make_large_run(gtime, launches, kernels=20):
    gtime.execute([gtime.build / "bench/large_run", gtime.RUN, launches, kernels])


def export(gtime, *flags, **options):
    return gtime.execute([gtime.tool, "export", *flags, gtime.RUN], **options)


def exported(gtime, name, *flags):
    export(gtime, "--overwrite", "-o", name, *flags)
    return gtime.folder / name


def trace_events(gtime, *flags):
    return json.loads(export(gtime, "--format", "chrome", "-o", "-", *flags).stdout)["traceEvents"]


def ns(microseconds):
    return round(microseconds * 1000)


def of_category(events, *categories):
    return [event for event in events if event.get("cat") in categories]


def sums_by_name(pairs):
    sums = defaultdict(int)
    for name, value in pairs:
        sums[name] += value
    return dict(sums)


def assert_totals(sums, rows):
    """Launches that were lost by chance are estimated in a report, and absent from a timeline."""
    assert sums.keys() == {row["name"] for row in rows if row["timed"]}
    for row in rows:
        assert row["estimated"] or sums[row["name"]] == row["total_ns"]
