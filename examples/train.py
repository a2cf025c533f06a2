"""The program that train.gtime recorded: training steps, first one by one and then as a graph."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch.cuda import nvtx

STEPS = 10

layers = [torch.nn.Linear(1024, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 1024)]
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.randn(2048, 1024)
inputs = batch.cuda()


@contextmanager
def phase(label: str) -> Iterator[None]:
    """Unlike a pushed range, a started one also covers autograd's thread."""
    started = nvtx.range_start(label)
    yield
    nvtx.range_end(started)


def step() -> None:
    with phase("forward"):
        loss = model(inputs).square().mean()
    with phase("backward"):
        loss.backward()
    with phase("update"):
        optimizer.step()
        optimizer.zero_grad()


# A capture needs its warm-up to have run on a stream other than the default one.
torch.cuda.synchronize()
with torch.cuda.stream(torch.cuda.Stream()):
    for _ in range(STEPS):
        inputs.copy_(batch)
        step()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    step()
with phase("replays"):
    for _ in range(STEPS):
        graph.replay()
torch.cuda.synchronize()
