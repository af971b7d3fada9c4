"""Scalar loops at the speed of compiled code, for the CPU."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array

Result = TypeVar("Result")


def as_one_kernel(loop: Callable[..., Result]) -> Callable[..., Result]:
    """Ask XLA's CPU back end to emit `loop` whole, where it would dispatch each operation by itself.

    Such a kernel cannot hold a scatter or a sort. Batching would bring scatters in, so under `vmap` chains take turns.
    """

    @jax.custom_batching.sequential_vmap
    def kernel(state: Any, *inputs: Any) -> Result:
        # XLA aborts on an input that the kernel turns out not to use, so all are handed back and kept alive.
        result, inputs = jax.jit(lambda state, inputs: (loop(state, *inputs), inputs))(state, inputs)
        result = set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")
        return lax.optimization_barrier((result, inputs))[0]

    return kernel


def get(array: Array, index: Array, axis: int = 0) -> Array:
    """`array[index]`, clamped to the array."""
    return lax.dynamic_index_in_dim(array, index, axis, keepdims=False, allow_negative_indices=False)


def snapshot(read: Callable[..., Result], *arguments: Any) -> Result:
    """Finish these reads of an array before the writes that depend on them.

    XLA would repeat each read inside whatever uses it, and then copy the whole array to keep the old values.
    """
    return set_xla_metadata(jax.jit(read)(*arguments), inlineable="false")


def put(array: Array, index: Array, value: Array, axis: int = 0) -> Array:
    """`array.at[index].set(value)` without a scatter."""
    return lax.dynamic_update_index_in_dim(array, value, index, axis, allow_negative_indices=False)


def add(array: Array, index: Array, amount: Array, axis: int = 0) -> Array:
    """`array.at[index].add(amount)` without a scatter."""
    return put(array, index, get(array, index, axis) + amount, axis)
