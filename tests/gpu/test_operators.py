"""The operators and sizes of a cuBLAS program, of JAX and of torch.compile, in a default run."""

import json
import sys

import cupti
import pytest
from conftest import run

# XLA would choose between cuBLAS and kernels of its own, which have no sizes.
JAX = """
import jax, jax.numpy as jnp
step = jax.jit(lambda a, b: jnp.tanh(a @ b).sum(axis=0))
a, b = jnp.ones((4096, 1024), jnp.bfloat16), jnp.ones((1024, 2048), jnp.bfloat16)
for _ in range(300):
    step(a, b).block_until_ready()
"""
COMPILED = """
import torch
model = torch.compile(torch.nn.Sequential(torch.nn.Linear(1024, 2048), torch.nn.GELU()).cuda())
for _ in range(50):
    model(torch.ones(4096, 1024, device="cuda")).sum().backward()
torch.cuda.synchronize()
"""


@pytest.fixture
def operators(request, tmp_path):
    build = request.config.getoption("build").resolve()

    def record(command, **variables):
        flags = ["-o", tmp_path / "run", "--by", "op"]
        print(run([build / "bin/gtime-run", *flags, "--", *command], variables)[1])
        show = [build / "bin/gtime", "report", "--format=json", "--by=op", tmp_path / "run"]
        return {each["op"]: each for each in json.loads(run(show, {})[0])["ops"]}

    record.build = build
    return record


def sizes_of(operator):
    return {shape["call"]["text"]: shape["calls"] for shape in operator["shapes"]}


def test_a_cublas_program_shows_its_sizes_within_the_cards_peak(operators):
    app = [operators.build / "tests/blas_app"]
    found = operators(app, LD_LIBRARY_PATH=cupti.toolkit_library_path())
    assert {name: sizes_of(each) for name, each in found.items() if each["flops"]} == {
        "cublasSgemm_v2": {"4096x2048x1024 fp32": 20},
        "cublasGemmStridedBatchedEx": {"512x256x128 bf16, batch of 64": 20},
        "cublasLtMatmul": {"4096x2048x1024 fp16": 20},
    }
    assert all(0.01 < each["peak_share"] < 1.1 for each in found.values() if each["flops"])


@pytest.mark.parametrize(
    "graphs", ["--xla_gpu_enable_command_buffer=", "--xla_gpu_graph_min_graph_size=1"]
)
def test_jax_shows_its_sizes_and_xlas_operations(operators, graphs):
    flags = f"--xla_gpu_enable_triton_gemm=false {graphs}"
    found = operators([sys.executable, "-c", JAX], XLA_FLAGS=flags)
    calls = [each for name, each in found.items() if str(name).startswith("cublas")]
    assert sum(sizes_of(each).get("2048x4096x1024 bf16", 0) for each in calls) >= 300
    assert any(str(name).startswith("xla::") for name in found)


def test_a_compiled_region_keeps_the_operators_that_it_calls(operators):
    found = operators([sys.executable, "-c", COMPILED])
    assert "torch.compile" in found
    nodes = {each["autograd_node"] for each in found["aten::mm"]["backward"]}
    assert nodes == {"CompiledFunctionBackward"}
