"""PyTorch loops with one common fault each, and the same with gtime's advice followed."""

import io
import random
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from timed_loop import Step, run_cases
from torch import nn

sys.path.append(str(Path(__file__).parents[1]))

import workloads

WIDTH = 4096
BATCH = 4096


class Trainer:
    def __init__(
        self, width: int = WIDTH, outputs: int = WIDTH, dtype: torch.dtype = torch.bfloat16
    ) -> None:
        blocks = [nn.Sequential(nn.Linear(width, width), nn.GELU()) for _ in range(8)]
        with torch.device("cuda"):
            self.body = nn.Sequential(*blocks).to("cuda", dtype)
            self.head = nn.Linear(width, outputs, dtype=dtype)
            self.inputs = torch.randn(BATCH, width, dtype=dtype)
        self.parameters = [*self.body.parameters(), *self.head.parameters()]
        self.optimizer = torch.optim.SGD(self.parameters, lr=1e-3)

    def loss(self, inputs: torch.Tensor | None = None) -> torch.Tensor:
        hidden = self.body(self.inputs if inputs is None else inputs)  # fault: fp32
        outputs = self.head(hidden)  # fault: vocabulary
        return outputs.mean()

    def step(self, inputs: torch.Tensor | None = None) -> torch.Tensor:
        loss = self.loss(inputs)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()


class SlowData:
    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, index: int) -> torch.Tensor:
        time.sleep(0.003)  # fault: loader
        return torch.full((WIDTH,), float(index % 7))


def with_loader(workers: int, batch: int) -> Step:
    trainer = Trainer()
    batches = iter(torch.utils.data.DataLoader(SlowData(), batch, num_workers=workers))

    def step(_number: int) -> None:
        rows = next(batches)  # fault: workers
        trainer.step(trainer.inputs + rows.cuda().mean().bfloat16()).item()

    return step


def preprocessing(fixed: bool) -> Step:
    trainer = Trainer()
    values = np.random.default_rng(0).random(1_000_000)
    on_gpu = torch.from_numpy(values).cuda()

    def step(_number: int) -> None:
        if fixed:
            on_gpu.sort()
        else:
            np.sort(values)  # fault: preprocessing
        trainer.step().item()

    return step


def item(fixed: bool) -> Step:
    trainer = Trainer()
    labels = torch.zeros(400, device="cuda")

    def step(_number: int) -> None:
        loss = trainer.step()
        right = (labels < loss).float()
        if fixed:
            right.sum().item()
            return
        total = 0.0
        for index in range(len(right)):
            total += right[index].item()  # fault: item

    return step


def launches(fixed: bool) -> Step:
    cell = nn.Linear(256, 256).cuda().requires_grad_(False)
    start = torch.randn(16, 256, device="cuda")

    def unroll() -> torch.Tensor:
        state = start * 2
        for _ in range(100):
            state = torch.tanh(cell(state)) * 0.5 + state  # fault: launches
        return state.sum()

    work: Callable[[], object] = workloads.Replay(unroll) if fixed else unroll
    return lambda _number: (work(), torch.cuda.synchronize())


def empty_cache(fixed: bool) -> Step:
    trainer = Trainer()

    def step(_number: int) -> None:
        trainer.step().item()
        if not fixed:
            torch.cuda.empty_cache()  # fault: empty_cache

    return step


def pageable(fixed: bool) -> Step:
    trainer = Trainer()
    batch = torch.randn(8, BATCH, WIDTH // 2, dtype=torch.bfloat16, pin_memory=fixed)

    def step(_number: int) -> None:
        inputs = batch.to("cuda", non_blocking=fixed)  # fault: pageable
        trainer.step(torch.cat([inputs[0], inputs[1]], dim=1)).item()

    return step


def fp32(fixed: bool) -> Step:
    trainer = Trainer(2048, 2048, torch.float32)

    def step(_number: int) -> None:
        torch.set_float32_matmul_precision("high" if fixed else "highest")
        trainer.step().item()

    return step


def vocabulary(fixed: bool) -> Step:
    trainer = Trainer(1024, 50304 if fixed else 50257)
    return lambda _number: trainer.step().item()


def checkpoint(fixed: bool) -> Step:
    trainer = Trainer()

    def step(number: int) -> None:
        trainer.step().item()
        if number % (1000 if fixed else 10) == 9 + 990 * fixed:
            torch.save(trainer.body[:2].state_dict(), io.BytesIO())  # fault: checkpoint

    return step


def unsynced(_fixed: bool) -> Step:
    """The host runs far ahead of the GPU, and logs now and then."""
    trainer = Trainer()

    def step(number: int) -> None:
        loss = trainer.step()
        if number % 10 == 0:
            loss.float().sqrt().item()

    return step


def accumulation(_fixed: bool) -> Step:
    """An inner loop of varying length."""
    trainer = Trainer()
    lengths = random.Random(0)

    def step(_number: int) -> None:
        trainer.optimizer.zero_grad()
        for _ in range(lengths.choice([2, 3, 3, 3, 4])):
            trainer.loss().backward()
        trainer.optimizer.step()
        torch.cuda.synchronize()

    return step


def healthy(build: Callable[[], Callable[[], object]]) -> Callable[[bool], Step]:
    def case(_fixed: bool) -> Step:
        with torch.device("cuda"):
            work = build()
        return lambda _number: (work(), torch.cuda.synchronize())

    return case


CASES: dict[str, Callable[[bool], Step]] = {
    "loader": lambda fixed: with_loader(8 if fixed else 0, 8),
    "workers": lambda fixed: with_loader(12 if fixed else 2, 16),
    "preprocessing": preprocessing,
    "item": item,
    "launches": launches,
    "empty_cache": empty_cache,
    "pageable": pageable,
    "fp32": fp32,
    "vocabulary": vocabulary,
    "checkpoint": checkpoint,
    "unsynced": unsynced,
    "accumulation": accumulation,
    "resnet": healthy(workloads.resnet),
    "train": healthy(workloads.train),
    "graph": healthy(workloads.graph),
    "prefetch": healthy(workloads.prefetch),
}

if __name__ == "__main__":
    run_cases(CASES, torch.cuda.synchronize)
