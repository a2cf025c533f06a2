"""Programs for test_jobs.py: ranks under torchrun, and one that reads past its memory."""

import os
import sys
import time

STEPS = 40
LATE_S = 4


def rank_of_two(is_late):
    import torch
    import torch.distributed as dist

    rank = int(os.environ["RANK"])
    # NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
    os.environ |= {"NCCL_HOSTID": f"host{rank}", "NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
    dist.init_process_group("nccl")
    values = torch.ones(1 << 16, device="cuda")
    for step in range(STEPS):
        # Rank 1 is the slow one. Processes take turns on a GPU, so by a wide margin.
        torch.cuda._sleep(200_000 * (1 + 40 * rank))
        if is_late and rank == 1 and step == STEPS // 2:
            torch.cuda.synchronize()
            time.sleep(LATE_S)
        dist.all_reduce(values)
        values /= 2
        torch.cuda.synchronize()
    print(f"{values[0].item()}\n", end="", flush=True)
    dist.destroy_process_group()


def illegal_access():
    import cupy

    code = 'extern "C" __global__ void scribble(float* to, long at) { to[at] = 1; }'
    scribble = cupy.RawKernel(code, "scribble")
    values = cupy.ones(1024, cupy.float32)
    for at in [0] * 2000 + [1 << 44]:
        values += 1
        scribble((1,), (1,), (values, cupy.int64(at)))
    cupy.cuda.Device().synchronize()


if __name__ == "__main__":
    illegal_access() if sys.argv[1] == "illegal" else rank_of_two(sys.argv[1] == "late")
