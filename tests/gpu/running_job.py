"""A warm job on a real framework: `running_job.py NAME`. tests/gpu/running.py drives it.

Each line of stdin is a number of steps to make, or 0 for as many as come before the next line.
"""

import json
import os
import select
import statistics
import sys
import time


def torch_model(name):
    import torch
    import torchvision

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    model = torchvision.models.get_model(name).cuda().to(memory_format=torch.channels_last).eval()
    return model, torch.randn(128, 3, 224, 224, device="cuda").to(memory_format=torch.channels_last)


def resnet():
    import torch

    model, images = torch_model("resnet50")
    # Its workers have the driver loaded too, and use no GPU.
    batches = iter(torch.utils.data.DataLoader(range(10**6), num_workers=2))

    def step():
        next(batches)
        model.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            model(images).float().square().mean().backward()
        return model.conv1.weight.grad.sum().item()

    return step


def encoder():
    import torch
    from workloads import small_transformer

    model, tokens = small_transformer()
    return torch.no_grad()(lambda: model(tokens).abs().sum().item())


def graph():
    import torch
    from workloads import small_transformer

    model, tokens = small_transformer()
    recording = torch.cuda.CUDAGraph()
    with torch.no_grad():
        model(tokens)
        with torch.cuda.graph(recording):
            output = model(tokens)

    # The graph reads the memory of these two.
    def step(_kept=(model, tokens)):
        recording.replay()
        recording.replay()
        return output.abs().sum().item()

    return step


def libraries():
    import torch

    torch.manual_seed(0)
    a = torch.randn(1024, 1024, device="cuda")
    compiled = torch.compile(lambda x: (x.round() % 5 + 2).sum(dim=1))

    def step():
        results = [torch.fft.fft2(a).abs(), torch.linalg.qr(a).R, compiled(a), a.sort().values]
        return [result.abs().sum().item() for result in results]

    return step


def jax_step():
    import jax
    import jax.numpy as jnp

    work = jax.jit(lambda a: (jnp.maximum(a @ a, 0) % 5 + a).sum(axis=1).max())
    values = (jnp.arange(4096 * 4096) % 3).astype(jnp.float32).reshape(4096, 4096)
    return lambda: [float(work(values)), float(jnp.sort(values)[0, -1])]


def jax_graphs():
    os.environ["XLA_FLAGS"] = "--xla_gpu_graph_min_graph_size=1"
    return jax_step()


def cupy_step():
    import cupy

    values = cupy.random.default_rng(0).random((2048, 2048), dtype=cupy.float32)
    cube = cupy.ElementwiseKernel("T x", "T y", "y = x * x * x", "cube")
    return lambda: float((cube(cupy.sin(values)) @ values).max())


JOBS = {
    "resnet": resnet,
    "encoder": encoder,
    "graph": graph,
    "libraries": libraries,
    "jax": jax_step,
    "jax_graphs": jax_graphs,
    "cupy": cupy_step,
}


def serve(step):
    for _ in range(5):
        expected = step()
    print("{}", flush=True)
    # Unbuffered, so that select sees the next line.
    lines = open(0, "rb", buffering=0)  # noqa: SIM115
    for line in lines:
        wanted, wrong, times_ns = int(line), 0, []
        while len(times_ns) < wanted if wanted else not select.select([0], [], [], 0)[0]:
            began_ns = time.perf_counter_ns()
            wrong += step() != expected
            times_ns.append(time.perf_counter_ns() - began_ns)
        if not wanted:
            lines.readline()
        times = {"median_ns": statistics.median(times_ns), "longest_ns": max(times_ns)}
        print(json.dumps({"steps": len(times_ns), "wrong": wrong, **times}), flush=True)


if __name__ == "__main__":
    serve(JOBS[sys.argv[1]]())
