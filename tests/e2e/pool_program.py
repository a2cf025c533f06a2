"""`pool_program.py METHOD`: eight tasks of ten launches each, in the usual form of process pool."""

import ctypes
import functools
import multiprocessing
import sys

PTX = b".version 7.0\n.target sm_52\n.address_size 64\n.visible .entry work() { ret; }"


@functools.cache
def load():
    driver = ctypes.CDLL("libcuda.so.1")
    context, module, kernel = (ctypes.c_void_p() for _ in range(3))
    assert driver.cuInit(0) == 0
    assert driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    assert driver.cuCtxSetCurrent(context) == 0
    assert driver.cuModuleLoadData(ctypes.byref(module), PTX) == 0
    assert driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"work") == 0
    return driver, kernel


def task(_):
    driver, kernel = load()
    for _ in range(10):
        assert driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None) == 0
    assert driver.cuCtxSynchronize() == 0


if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        pool.map(task, range(8))
