"""Programs on real frameworks: `workloads.py NAME`. Each prints what it computed."""

import ctypes
import multiprocessing
import os
import sys
import time


def resnet():
    import torch
    import torchvision

    torch.manual_seed(0)
    torch.backends.cudnn.deterministic = True
    model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images = torch.randn(256, 3, 224, 224, device="cuda").to(memory_format=torch.channels_last)
    labels = torch.randint(1000, (256,), device="cuda")
    for _ in range(20):
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(loss.item())


def small_transformer():
    import torch

    torch.manual_seed(0)
    layers = [torch.nn.TransformerEncoderLayer(512, 8, dropout=0.0) for _ in range(4)]
    return torch.nn.Sequential(*layers).cuda(), torch.randn(64, 4, 512, device="cuda")


def compiled():
    import torch

    # Small integers, so that the result does not depend on which kernel the autotuner picks.
    step = torch.compile(lambda a: ((a @ a).relu() % 5 + a * 2).sum(dim=1))
    values = (torch.arange(4096 * 4096, device="cuda") % 3).float().view(4096, 4096)
    for _ in range(10):
        print(step(values).double().sum().item())


def graph():
    import torch

    model, tokens = small_transformer()
    recording = torch.cuda.CUDAGraph()
    with torch.no_grad():
        model(tokens)
        with torch.cuda.graph(recording):
            output = model(tokens)
            time.sleep(0.1)  # gtime's threads run many times while the capture is open
    for _ in range(5):
        tokens.add_(0.5)
        recording.replay()
        print(output.abs().sum().item())


def reduce_overhead():
    import torch

    step = torch.compile(lambda a: ((a @ a).relu() % 5 + a * 2).sum(dim=1), mode="reduce-overhead")
    values = (torch.arange(512 * 512, device="cuda") % 3).float().view(512, 512)
    for number in range(20):
        print(step(values + number % 2).double().sum().item())


def generate():
    import torch
    import transformers

    torch.manual_seed(0)
    shape = transformers.LlamaConfig(
        vocab_size=1000,
        hidden_size=256,
        intermediate_size=512,
        num_hidden_layers=2,
        num_attention_heads=4,
    )
    model = transformers.LlamaForCausalLM(shape).cuda().eval()
    prompt = torch.randint(1000, (1, 8), device="cuda")
    # With a static cache it compiles its decoding step, and replays that as a graph.
    settings = {"cache_implementation": "static", "min_new_tokens": 40, "max_new_tokens": 40}
    print(model.generate(prompt, do_sample=False, pad_token_id=0, **settings).tolist())


def jax_buffers():
    os.environ["XLA_FLAGS"] = "--xla_gpu_graph_min_graph_size=1"
    import jax
    import jax.numpy as jnp

    @jax.jit
    def step(a):
        for _ in range(4):
            a = (a @ a % 3 + a.T + a.sum(axis=0)) % 3
        return a

    # Each result stays, so that the next has another address and the graph is updated.
    results = [(jnp.arange(256 * 256) % 3).astype(jnp.float32).reshape(256, 256)]
    for _ in range(20):
        results.append(step(results[-1]))
    print([float(result.sum()) for result in results])


def libraries():
    import torch

    torch.manual_seed(0)
    a = torch.randn(1024, 1024, device="cuda")
    for _ in range(3):
        results = [
            torch.fft.fft2(a).abs(),
            torch.linalg.qr(a).R,
            torch.linalg.cholesky(a @ a.T + 1024 * torch.eye(1024, device="cuda")),
            a.round().to_sparse_csr() @ a.round(),
            a.sort().values[0],
        ]
        print([result.abs().sum().item() for result in results])


def work(steps):
    model, tokens = small_transformer()
    for _ in range(steps):
        tokens = model(tokens).detach()
    result = tokens.abs().sum().item()
    if tracer := os.environ.get("CUDA_INJECTION64_PATH"):
        ctypes.CDLL(tracer).cupti_tracer_write()
    return result


def workers(method):
    import torch  # noqa: F401 - loaded before the fork, as in a real program

    context = multiprocessing.get_context(method)
    results = context.Queue()
    processes = [context.Process(target=put_work, args=(steps, results)) for steps in (3, 4)]
    for process in processes:
        process.start()
    print(sorted(results.get(timeout=90) for _ in processes))
    for process in processes:
        process.join()


def put_work(steps, results):
    results.put(work(steps))


def pool():
    import torch  # noqa: F401

    # Leaving the block ends the workers with SIGTERM.
    with multiprocessing.get_context("fork").Pool(2) as processes:
        print(processes.map(work, range(1, 7)))


def jax_steps():
    import jax
    import jax.numpy as jnp

    step = jax.jit(lambda a: (jnp.maximum(a @ a, 0) % 5 + a).sum(axis=1).max())
    values = (jnp.arange(4096 * 4096) % 3).astype(jnp.float32).reshape(4096, 4096)
    for _ in range(10):
        print(step(values), jnp.sort(values)[0, -1])


def cupy_steps():
    import cupy

    values = cupy.random.default_rng(0).random((4096, 4096), dtype=cupy.float32)
    cube = cupy.ElementwiseKernel("T x", "T y", "y = x * x * x", "cube")
    for _ in range(10):
        print((cube(cupy.sin(values)) @ values).sum(), cupy.abs(cupy.fft.fft2(values)).max())


def torch_profiler():
    import torch

    values = torch.ones(1024, 1024, device="cuda")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(7):
            values.sin_()
        torch.cuda.synchronize()
    print(sum(event.count for event in profile.key_averages() if "sin_kernel" in event.key))


WORKLOADS = {
    "resnet": resnet,
    "compile": compiled,
    "graph": graph,
    "reduce_overhead": reduce_overhead,
    "generate": generate,
    "jax_buffers": jax_buffers,
    "libraries": libraries,
    "fork": lambda: workers("fork"),
    "spawn": lambda: workers("spawn"),
    "pool": pool,
    "jax": jax_steps,
    "cupy": cupy_steps,
    "torch_profiler": torch_profiler,
}

if __name__ == "__main__":
    WORKLOADS[sys.argv[1]]()
