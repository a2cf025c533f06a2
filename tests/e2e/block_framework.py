"""Stands in for a framework: importing it loads the driver and sets up a GPU."""

import ctypes
import functools

DRIVER = ctypes.CDLL("libcuda.so.1")
PTX = """.version 7.0
.target sm_70
.address_size 64
.visible .entry NAME(.param .u64 duration_ns)
{
.reg .pred %p;
.reg .u64 %end, %now;
ld.param.u64 %end, [duration_ns];
mov.u64 %now, %globaltimer;
add.u64 %end, %end, %now;
SPIN:
mov.u64 %now, %globaltimer;
setp.lt.u64 %p, %now, %end;
@%p bra SPIN;
ret;
}
"""


def call(name, *arguments):
    status = getattr(DRIVER, name)(*arguments)
    assert status == 0, f"{name}: {status}"


def made_by(name, *arguments):
    handle = ctypes.c_void_p()
    call(name, ctypes.byref(handle), *arguments)
    return handle


@functools.cache
def kernel(name):
    module = made_by("cuModuleLoadData", PTX.replace("NAME", name).encode())
    return made_by("cuModuleGetFunction", module, name.encode())


def launch(name, count=1, ns=200_000):
    call("cuCtxSetCurrent", CONTEXT)
    duration = ctypes.c_uint64(ns)
    parameters = (ctypes.c_void_p * 1)(ctypes.addressof(duration))
    for _ in range(count):
        call("cuLaunchKernel", kernel(name), 1, 1, 1, 1, 1, 1, 0, STREAM, parameters, None)


def synchronize():
    call("cuCtxSynchronize")


def capture(name):
    """Gives what replays a graph of that kernel."""
    kernel(name)
    graph = ctypes.c_void_p()
    call("cuStreamBeginCapture_v2", STREAM, 0)
    launch(name)
    call("cuStreamEndCapture", STREAM, ctypes.byref(graph))
    executable = made_by("cuGraphInstantiateWithFlags", graph, ctypes.c_uint64(0))
    return lambda: call("cuGraphLaunch", executable, STREAM)


call("cuInit", 0)
CONTEXT = made_by("cuDevicePrimaryCtxRetain", 0)
call("cuCtxSetCurrent", CONTEXT)
STREAM = made_by("cuStreamCreate", 1)
