"""JAX loops with one common fault each, and the same with gtime's advice followed."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
from timed_loop import Step, run_cases


def training(
    dtype: jax.typing.DTypeLike = jnp.bfloat16, precision: str | None = None, width: int = 4096
) -> Callable[[], jax.Array]:
    inputs = jnp.ones((8192, width), dtype)
    state = [jnp.full((width, width), 1e-4, dtype) for _ in range(4)]

    def loss_of(weights: list[jax.Array], hidden: jax.Array) -> jax.Array:
        for layer in weights:
            hidden = jnp.tanh(jnp.dot(hidden, layer, precision=precision))
        return hidden.mean()

    def update(weights: list[jax.Array], batch: jax.Array) -> tuple[jax.Array, list[jax.Array]]:
        loss, gradients = jax.value_and_grad(loss_of)(weights, batch)
        return loss, [w - 1e-3 * g for w, g in zip(weights, gradients, strict=True)]

    compiled = jax.jit(update)

    def step() -> jax.Array:
        loss, state[:] = compiled(state, inputs)  # fault: highest
        return loss

    return step


def load_batch() -> None:
    time.sleep(0.005)  # fault: loading


def loading(fixed: bool) -> Step:
    train = training()
    pool = ThreadPoolExecutor(1)

    def step(_number: int) -> None:
        if fixed:
            ahead = pool.submit(load_batch)
        else:
            load_batch()
        float(train())
        if fixed:
            ahead.result()

    return step


def floats(fixed: bool) -> Step:
    train = training()
    halve = jax.jit(lambda value: value * 0.5)

    def step(_number: int) -> None:
        value = train()
        for _ in range(60):
            value = halve(value)
            if not fixed:
                float(value)  # fault: floats
        float(value)

    return step


def eager(fixed: bool) -> Step:
    start = jnp.ones((64, 64))

    def unroll(state: jax.Array) -> jax.Array:
        for _ in range(50):
            state = jnp.tanh(state) * state + state  # fault: eager
        return state.sum()

    work = jax.jit(unroll) if fixed else unroll
    return lambda _number: float(work(start))


def highest(fixed: bool) -> Step:
    train = training(jnp.float32, None if fixed else "highest", 2048)
    return lambda _number: float(train())


def healthy(_fixed: bool) -> Step:
    train = training()
    return lambda _number: float(train())


CASES: dict[str, Callable[[bool], Step]] = {
    "loading": loading,
    "floats": floats,
    "eager": eager,
    "highest": highest,
    "healthy": healthy,
}

if __name__ == "__main__":
    run_cases(CASES, lambda: None)
