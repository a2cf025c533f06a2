"""Trains a model of the stand-in for libtorch, through modules that are called as PyTorch's are.

Its arguments are the library, the number of steps, and the ranges to push or variants to run."""

import contextlib
import ctypes
import importlib
import sys
from pathlib import Path

DRIVER = ctypes.CDLL("libcuda.so.1")
TORCH = ctypes.CDLL(sys.argv[1])
RANGES = sys.argv[3:]
NS = ctypes.c_uint64(100_000)
MODULE = """
class Module:
    def _call_impl(self):
        return self.forward()

    __call__ = _call_impl
"""
TAPE = []


def installed_module():
    path = Path("site-packages/torch/nn/modules/module.py").absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(MODULE)
    sys.path.insert(0, str(path.parent))
    return importlib.import_module("module").Module


Module = installed_module()


@contextlib.contextmanager
def marked(label):
    if label in RANGES:
        TORCH.stand_in_push(label.encode())
    yield
    if label in RANGES:
        TORCH.stand_in_pop()


def run(forward, *backward):
    TORCH.stand_in_forward(forward.encode(), NS)
    TAPE[:0] = backward


class Linear(Module):
    def forward(self):
        run("linear addmm gemm", *["AddmmBackward0 mm gemm"] * 2, "sum_dim_IntList reduce")


class ReLU(Module):
    def forward(self):
        run("relu elementwise", "ReluBackward0 relu elementwise")


class Block(Module):
    def forward(self):
        Linear()()
        TAPE.insert(0, "ViewBackward0 add__Tensor copy")
        ReLU()()


class Model(Module):
    def forward(self):
        with marked("blocks"):
            for _ in range(3):
                Block()()
                if "checkpoint" in RANGES:
                    TAPE.insert(0, "")
        Linear()()


class Teacher(Module):
    def forward(self):
        for _ in range(8):
            Linear()()


def evaluate():
    tape = TAPE.copy()
    TORCH.stand_in_set_grad(False)
    Teacher()()
    TORCH.stand_in_set_grad(True)
    TAPE[:] = tape


@ctypes.CFUNCTYPE(None)
def recompute():
    Block()()


def step():
    Model()()
    if "teacher" in RANGES:
        evaluate()
    with marked("loss.backward"):
        nodes = (ctypes.c_char_p * (len(TAPE) + 1))(*map(str.encode, TAPE))
        TORCH.stand_in_backward(nodes, NS, recompute)
    TAPE.clear()
    run("add__Tensor elementwise")


def long_phase():
    for _ in range(400):
        run("relu activation")


def short_phase():
    for _ in range(100):
        run("relu activation")


if __name__ == "__main__":
    context = ctypes.c_void_p()
    assert DRIVER.cuInit(0) == DRIVER.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0) == 0
    DRIVER.cuCtxSetCurrent(context)
    if "evaluate_first" in RANGES:
        evaluate()
    for _ in range(int(sys.argv[2]) if "warm_up" in RANGES else 0):
        step()
    for _ in range(int(sys.argv[2])):
        with marked("step"):
            step()
        DRIVER.cuCtxSynchronize()
    for _ in range(int(sys.argv[2]) if "phases" in RANGES else 0):
        long_phase()
        short_phase()
        DRIVER.cuCtxSynchronize()
