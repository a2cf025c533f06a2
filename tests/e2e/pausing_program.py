"""Steps of one launch from Python, with the host at the work that the argument names."""

import ctypes
import importlib.util
import random
import selectors
import sys
import time
from pathlib import Path

from python_program import DRIVER, arguments_for

LOADER = """
def batch(dataset):
    return dataset()
"""


def installed_loader():
    path = Path("site-packages/torch/utils/data/dataloader.py").absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(LOADER)
    spec = importlib.util.spec_from_file_location("dataloader", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def sleeps():
    time.sleep(0.01)  # sleeps


def computes():
    end = time.monotonic() + 0.01
    while time.monotonic() < end:
        sum(range(5000))  # computes


def churns():
    """Frames and code objects that are freed while they are sampled."""
    end = time.monotonic() + 0.01
    while time.monotonic() < end:
        depth = random.randrange(300)
        exec(f"def down(n):\n return n and down(n - 1)\ndown({depth})", {})  # churns


def serves():
    selectors.DefaultSelector().select(0.02)


if __name__ == "__main__":
    context = ctypes.c_void_p()
    assert DRIVER.cuInit(0) == DRIVER.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    DRIVER.cuCtxSetCurrent(context)
    launch, loader = arguments_for("work"), installed_loader()
    work = globals().get(sys.argv[1], lambda: loader.batch(sleeps))
    for _ in range(50):
        work()  # step
        DRIVER.cuLaunchKernel(*launch)
        DRIVER.cuCtxSynchronize()  # waits
