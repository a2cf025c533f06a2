"""Stands in for a framework on ROCm: importing it loads the runtime and the tests' kernels."""

import ctypes
import os

RUNTIME = ctypes.CDLL(os.environ["HIP_RUNTIME"])


def call(name, *arguments):
    status = getattr(RUNTIME, name)(*arguments)
    assert status == 0, f"{name}: {status}"


def launch(name, count=1, ns=200_000):
    function, duration = ctypes.c_void_p(), ctypes.c_uint64(ns)
    call("hipModuleGetFunction", ctypes.byref(function), MODULE, name.encode())
    parameters = (ctypes.c_void_p * 1)(ctypes.addressof(duration))
    for _ in range(count):
        call("hipModuleLaunchKernel", function, 1, 1, 1, 1, 1, 1, 0, None, parameters, None)


MODULE = ctypes.c_void_p()
call("hipModuleLoad", ctypes.byref(MODULE), os.environb[b"HIP_KERNELS"])
