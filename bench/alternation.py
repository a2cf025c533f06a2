"""Compares gtime on with gtime off in one process, since two processes differ by more than 1%."""

import math
import statistics

import estimates
from results import Results, show
from worker_group import Worker

# The host's speed changes by half within tenths of a second, and only short slices cancel that.
# Two slices must last over 10 ms, or gtime takes the time in which it is off for the program's.
SLICE_SECONDS = 0.006
MIN_BLOCKS = 6


class Alternation:
    """Runs blocks of slices in the order on, off, off, on, in which a steady drift cancels."""

    def __init__(self, worker: Worker, on_per_off: int = 1) -> None:
        self.worker = worker
        self.step_ns = worker.step_ns()
        self.off_steps = math.ceil(SLICE_SECONDS * 1e9 / self.step_ns)
        self.on_steps = on_per_off * self.off_steps
        self.block_on_seconds = 2 * self.on_steps * self.step_ns / 1e9
        self.blocks: list[list[int]] = []

    def run(self, on_seconds: float) -> None:
        on, off = (True, self.on_steps), (False, self.off_steps)
        blocks = max(1, round(on_seconds / self.block_on_seconds))
        # The first slice is dropped: it wakes the CPU and takes the GPU from another process.
        times_ns = self.worker.run([off] + [on, off, off, on] * blocks)[1:]
        self.blocks += [times_ns[i : i + 4] for i in range(0, len(times_ns), 4)]

    def has_run(self, on_seconds: float) -> bool:
        on_ns = sum(block[0] + block[3] for block in self.blocks)
        return len(self.blocks) >= MIN_BLOCKS and on_ns >= on_seconds * 1e9

    def show(self, results: Results, label: str, limit: float | None) -> float:
        """Returns the slowdown."""
        steps = {"on": self.on_steps, "off": self.off_steps}
        results.keep(label, {"steps": steps, "on_off_off_on_ns": self.blocks})
        on = [(block[0] + block[3]) / (2 * self.on_steps) for block in self.blocks]
        off = [(block[1] + block[2]) / (2 * self.off_steps) for block in self.blocks]
        low, high = (show(ns, "ms") for ns in estimates.quartiles(off))
        results.figure(
            "a step, gtime off", statistics.median(off), "ms", f"quartiles {low}, {high}"
        )
        slowdown = estimates.slowdown(on, off)
        detail = f"median of {len(on)} blocks {show(estimates.median_slowdown(on, off), '%')}"
        results.figure(label, slowdown, "%", detail, limit=limit)
        # The two off slices swap sides in every other block, as only the first follows an on slice.
        these = [block[1 + i % 2] for i, block in enumerate(self.blocks)]
        those = [block[2 - i % 2] for i, block in enumerate(self.blocks)]
        results.figure("noise: off against off", estimates.slowdown(these, those), "%")
        return slowdown.value
