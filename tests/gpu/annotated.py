"""A PyTorch program with ranges. It prints the line that launches each of some kernels."""

import sys

import torch
from torch.cuda import nvtx


def here(kernel, result):
    print(kernel, sys._getframe(1).f_lineno)
    return result


layer = torch.nn.Linear(256, 256).cuda()
values = torch.ones(256, 256, device="cuda")
recording = torch.cuda.CUDAGraph()
values.tanh()
with torch.cuda.graph(recording):
    here("tanh_kernel", values.tanh())

torch.cuda.profiler.start()
with nvtx.range("step"):
    with nvtx.range("forward"):
        loss = here("sin_kernel", layer(values).sin()).sum()
    # A pushed range would not reach autograd's thread.
    backward = nvtx.range_start("backward")
    loss.backward()
    nvtx.range_end(backward)
    for _ in range(5):
        recording.replay()
with torch.autograd.profiler.emit_nvtx():
    for _ in range(300):
        values.sqrt()
    loss.item()
torch.cuda.synchronize()
torch.cuda.profiler.stop()
values.erf()
