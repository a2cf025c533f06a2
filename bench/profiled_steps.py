"""Runs a workload's steps: `profiled_steps.py NAME STEPS [reference]`.

Plainly, they lie between cudaProfilerStart and cudaProfilerStop. As the reference, it prints each
operator's GPU time by torch.profiler, and its FLOPs by FlopCounterMode."""

import json
import sys

import torch
import workloads
from torch.profiler import ProfilerActivity, profile
from torch.utils.flop_counter import FlopCounterMode

WARM_UP_STEPS = 3


def run(step: workloads.Step, count: int) -> None:
    for _ in range(count):
        step()
    torch.cuda.synchronize()


def print_reference(step: workloads.Step, count: int) -> None:
    with profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        run(step, count)
    with FlopCounterMode(display=False) as counter:
        run(step, 1)
    times_ns = {
        each.key: 1000 * each.self_device_time_total
        for each in profiler.key_averages()
        if each.key.startswith("aten::")
    }
    flops = {
        str(operator).replace(".", "::"): count * of_step
        for operator, of_step in counter.get_flop_counts()["Global"].items()
    }
    print(json.dumps({"times_ns": times_ns, "flops": flops}))


def main() -> None:
    step, count = workloads.build(sys.argv[1]), int(sys.argv[2])
    run(step, WARM_UP_STEPS)
    if sys.argv[3:] == ["reference"]:
        print_reference(step, count)
        return
    with torch.cuda.profiler.profile():
        run(step, count)


if __name__ == "__main__":
    main()
