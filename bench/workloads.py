"""PyTorch models with random weights. Each builder returns a function that queues one step."""

import contextlib
import importlib
from collections.abc import Callable
from typing import Any

import torch
import torchvision
from torch.nn import functional

Step = Callable[[], object]

DEVICE = "cuda"


def encoder(layers: int, width: int) -> torch.nn.Module:
    stack = torch.nn.Sequential()
    for _ in range(layers):
        stack.append(
            torch.nn.TransformerEncoderLayer(
                width, nhead=16, dim_feedforward=4 * width, dropout=0.0, batch_first=True
            )
        )
    return stack.to(torch.bfloat16)


def inference(model: torch.nn.Module, inputs: torch.Tensor) -> Step:
    def step() -> object:
        with torch.no_grad():
            return model(inputs)

    return step


def decode() -> Step:
    """Bound by the host. It stays in training mode, since eval() would select fused kernels."""
    return inference(encoder(24, 1024), torch.randn(1, 8, 1024, dtype=torch.bfloat16))


def enc() -> Step:
    return inference(encoder(12, 768), torch.randn(2, 128, 768, dtype=torch.bfloat16))


class Replay:
    """Holds on to the step, whose tensors the graph uses."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self.graph = torch.cuda.CUDAGraph()
        # Autograd must not have seen the legacy stream, which a capture cannot use.
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda.synchronize()
            step()
        with torch.cuda.graph(self.graph):
            step()

    def __call__(self) -> None:
        self.graph.replay()


def graph() -> Step:
    return Replay(decode())


def image_training(model: torch.nn.Module, batch: int) -> Step:
    model = model.to(memory_format=torch.channels_last)
    images = torch.randn(batch, 3, 224, 224).contiguous(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)

    def step() -> None:
        with torch.autocast(DEVICE, dtype=torch.bfloat16):
            loss = model(images).float().square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    return step


def resnet() -> Step:
    return image_training(torchvision.models.resnet50(), batch=256)


def convnext() -> Step:
    import timm

    return image_training(timm.create_model("convnext_tiny"), batch=128)


def prefetch() -> Step:
    """Training, with the next batch copied on a second stream meanwhile, as data loaders do."""
    batch = 128
    train_step = image_training(torchvision.models.resnext50_32x4d(), batch)
    on_host = torch.randn(batch, 3, 224, 224, device="cpu").pin_memory()
    on_device = torch.empty_like(on_host, device=DEVICE)
    copying = torch.cuda.Stream()

    def step() -> None:
        torch.cuda.current_stream().wait_stream(copying)
        copying.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(copying):
            on_device.copy_(on_host, non_blocking=True)
        train_step()

    return step


def train() -> Step:
    model = encoder(8, 2048)
    tokens = torch.randn(8, 2048, 2048, dtype=torch.bfloat16)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        loss = model(tokens).float().square().mean()
        loss.backward()
        optimizer.step()

    return step


def mobilenet() -> Step:
    model = torchvision.models.mobilenet_v3_large().half().eval()
    return inference(model, torch.randn(8, 3, 224, 224, dtype=torch.float16))


class Llama:
    """Decodes one token, always at the last place of the cache, so that all steps are alike."""

    LAYERS, BATCH, CONTEXT, VOCABULARY = 12, 4, 512, 32000
    HEADS, HEAD_WIDTH, WIDTH, INNER_WIDTH = 16, 128, 2048, 5632

    def __init__(self) -> None:
        self.tokens = torch.randint(self.VOCABULARY, (self.BATCH, 1))
        self.embedding = self.weights(self.VOCABULARY, self.WIDTH)
        self.gain = torch.ones(self.WIDTH, dtype=torch.bfloat16)
        self.layers = [self.new_layer() for _ in range(self.LAYERS)]
        rates = 10000.0 ** (-torch.arange(0, self.HEAD_WIDTH, 2) / self.HEAD_WIDTH)
        angles = ((self.CONTEXT - 1) * rates).repeat(2)
        self.cos, self.sin = angles.cos().bfloat16(), angles.sin().bfloat16()

    @staticmethod
    def weights(*shape: int) -> torch.Tensor:
        return 0.02 * torch.randn(shape, dtype=torch.bfloat16)

    def new_layer(self) -> dict[str, Any]:
        cache = (self.BATCH, self.HEADS, self.CONTEXT, self.HEAD_WIDTH)
        shapes: dict[str, tuple[int, ...]] = {
            **dict.fromkeys(("query", "key", "value", "out"), (self.WIDTH, self.WIDTH)),
            **dict.fromkeys(("gate", "up"), (self.INNER_WIDTH, self.WIDTH)),
            "down": (self.WIDTH, self.INNER_WIDTH),
            **dict.fromkeys(("keys", "values"), cache),
        }
        return {name: self.weights(*shape) for name, shape in shapes.items()}

    def rms_norm(self, x: torch.Tensor) -> torch.Tensor:
        wide = x.float()
        normed = wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-5)
        return self.gain * normed.to(x.dtype)

    def rotate(self, x: torch.Tensor) -> torch.Tensor:
        low, high = x.chunk(2, dim=-1)
        return x * self.cos + torch.cat((-high, low), dim=-1) * self.sin

    def attend(self, x: torch.Tensor, layer: dict[str, Any]) -> torch.Tensor:
        query, key, value = (
            functional.linear(x, layer[name]).view(self.BATCH, self.HEADS, 1, self.HEAD_WIDTH)
            for name in ("query", "key", "value")
        )
        layer["keys"][:, :, -1:] = self.rotate(key)
        layer["values"][:, :, -1:] = value
        mixed = functional.scaled_dot_product_attention(
            self.rotate(query), layer["keys"], layer["values"]
        )
        return functional.linear(mixed.reshape(self.BATCH, 1, self.WIDTH), layer["out"])

    def swiglu(self, x: torch.Tensor, layer: dict[str, Any]) -> torch.Tensor:
        gate = functional.silu(functional.linear(x, layer["gate"]))
        return functional.linear(gate * functional.linear(x, layer["up"]), layer["down"])

    def __call__(self) -> object:
        x = functional.embedding(self.tokens, self.embedding)
        for layer in self.layers:
            x = x + self.attend(self.rms_norm(x), layer)
            x = x + self.swiglu(self.rms_norm(x), layer)
        return functional.linear(self.rms_norm(x), self.embedding).argmax(-1)


class TinyLlama(Llama):
    BATCH, CONTEXT = 1, 64
    HEADS, HEAD_WIDTH, WIDTH, INNER_WIDTH = 4, 64, 256, 512


def generate() -> Step:
    import transformers

    shape = transformers.Qwen3Config(
        vocab_size=4096,
        hidden_size=256,
        intermediate_size=768,
        num_hidden_layers=3,
        num_attention_heads=4,
        num_key_value_heads=2,
        head_dim=64,
        attn_implementation="eager",
    )
    model = transformers.Qwen3ForCausalLM(shape).to(torch.bfloat16).eval()
    prompt = torch.randint(1, shape.vocab_size, (1, 8))
    # With no token that ends a text, all steps are alike.
    return lambda: model.generate(prompt, do_sample=False, max_new_tokens=4, pad_token_id=0)


def bert() -> Step:
    import transformers

    shape = transformers.BertConfig()
    model = transformers.BertModel(shape).half().eval()
    return inference(model, torch.randint(1, shape.vocab_size, (4, 128)))


class GatedBlock(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = torch.nn.LayerNorm(width)
        self.up = torch.nn.Linear(width, 2 * width, bias=False)
        self.down = torch.nn.Linear(width, width, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        gate, value = self.up(self.norm(x)).chunk(2, dim=-1)
        return x + self.down(functional.gelu(gate) * value)


class NotRun(Exception):
    """Ends the call that makes torch.compile compile, before it launches a kernel."""


def compile_without_running(model: torch.nn.Module, inputs: torch.Tensor) -> Step:
    """Leaves the GPU to the process that is being measured meanwhile."""
    from torch import _inductor

    # Tuning runs kernels, and can choose differently in each process.
    options = {"shape_padding": False, "triton.autotune_pointwise": False}
    may_run = False

    def backend(graph: torch.fx.GraphModule, examples: list[torch.Tensor]) -> Callable[..., object]:
        function = _inductor.compile(graph, examples, options)

        def run(*arguments: torch.Tensor) -> object:
            if not may_run:
                raise NotRun
            return function(*arguments)

        return run

    step = inference(torch.compile(model, backend=backend, fullgraph=True), inputs)
    with contextlib.suppress(NotRun):
        step()
    may_run = True
    return step


def compiled() -> Step:
    with torch.device(DEVICE):
        model = torch.nn.Sequential(*(GatedBlock(256) for _ in range(12))).to(torch.bfloat16)
        inputs = torch.randn(1, 256, dtype=torch.bfloat16)
    return compile_without_running(model, inputs)


BUILDERS: dict[str, Callable[[], Step]] = {
    "decode": decode,
    "tiny": TinyLlama,
    "enc": enc,
    "bert": bert,
    "resnet": resnet,
    "train": train,
    "graph": graph,
    "resnet_graph": lambda: Replay(resnet()),
    "llama_graph": lambda: Replay(Llama()),
    # Held out: no constant of gtime may be fitted on these.
    "mobilenet": mobilenet,
    "mobilenet_graph": lambda: Replay(mobilenet()),
    "llama": Llama,
    "generate": generate,
    "convnext": convnext,
    "prefetch": prefetch,
    "compiled": compiled,
}
LIBRARIES = {
    "generate": "transformers.models.qwen3.modeling_qwen3",
    "bert": "transformers.models.bert.modeling_bert",
    "convnext": "timm",
}


def import_library(name: str) -> None:
    """Does the slow part of a build that needs no GPU."""
    if name in LIBRARIES:
        importlib.import_module(LIBRARIES[name])


def build(name: str) -> Step:
    torch.manual_seed(0)
    if name == "compiled":
        # Compiled under a default device, it would be compiled again when it runs without one.
        return compiled()
    # Filling the weights on the CPU would take seconds.
    with torch.device(DEVICE):
        return BUILDERS[name]()


def synchronize() -> None:
    torch.cuda.synchronize()


def mark() -> None:
    """Launches a kernel that no workload uses."""
    synchronize()
    torch.cuda._sleep(1)
    synchronize()
