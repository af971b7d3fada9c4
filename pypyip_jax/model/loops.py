"""Scalar loops at the speed of compiled code, and the plain forms of indexing that XLA compiles best."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array

ONE_KERNEL = {"xla_cpu_small_call": "true", "inlineable": "false"}


def native_loop[State, Result](
    steps: Array, body: Callable[..., State], state: State, inputs: tuple, keep: Callable[[State], Result]
) -> Result:
    """Run `body(step, state, *inputs)` for each step as one compiled loop, and return `keep` of the last state.

    `body` may close over no array.

    XLA's CPU back end is asked to emit the loop whole, where it would dispatch each operation by itself.
    Such a kernel cannot hold a scatter or a sort. Batching would bring scatters in, so under `vmap` chains take turns.
    """

    def loop(steps: Array, state: State, inputs: tuple) -> Result:
        first = _zero_that_needs((state, inputs))
        return keep(lax.fori_loop(first, steps, in_order(lambda step, state: body(step, state, *inputs)), state))

    @jax.custom_batching.sequential_vmap
    def kernel(*arguments: Any) -> Result:
        arguments = lax.optimization_barrier(arguments)  # or constants would be copied in, and leave theirs unused
        return set_xla_metadata(jax.jit(loop)(*arguments), **ONE_KERNEL)

    return kernel(steps, state, inputs)


def in_order[Result](step: Callable[..., Result]) -> Callable[..., Result]:
    """Make a step of a loop inside a native loop one kernel, whose operations run one after another.

    XLA gives up a native loop if any step within it could work on two large arrays at once.
    """
    return lambda *arguments: set_xla_metadata(jax.jit(step)(*arguments), **ONE_KERNEL)


def _zero_that_needs(arguments: Any) -> Array:
    """A 0 that depends on every argument, because XLA aborts on one that a native loop does not use."""
    corners = [leaf[(0,) * leaf.ndim].astype(jnp.int32) for leaf in jax.tree.leaves(arguments)]
    return lax.population_count(functools.reduce(operator.xor, corners)) >> 6


def get(array: Array, index: Array, axis: int = 0) -> Array:
    """`array[index]`, clamped to the array."""
    return lax.dynamic_index_in_dim(array, index, axis, keepdims=False, allow_negative_indices=False)


def snapshot[Result](read: Callable[..., Result], *arguments: Any) -> Result:
    """Finish these reads of an array before the writes that depend on them.

    XLA would repeat each read inside whatever uses it, and then copy the whole array to keep the old values.
    The result must not be a lone gather: from a large array XLA shares that among threads, and then fails to link it.
    """
    return set_xla_metadata(jax.jit(read)(*arguments), inlineable="false")


def put(array: Array, index: Array, value: Array, axis: int = 0) -> Array:
    """`array.at[index].set(value)` without a scatter."""
    return lax.dynamic_update_index_in_dim(array, value, index, axis, allow_negative_indices=False)


def add(array: Array, index: Array, amount: Array, axis: int = 0) -> Array:
    """`array.at[index].add(amount)` without a scatter."""
    return put(array, index, get(array, index, axis) + amount, axis)


def read(values: Array, indices: Array) -> Array:
    """`values[indices]`, clamped to the array."""
    return values.at[indices].get(mode="clip", wrap_negative_indices=False)


def take(values: Array, indices: Array) -> Array:
    """`values[indices]`, and 0 past the array."""
    return values.at[indices].get(mode="fill", fill_value=0, wrap_negative_indices=False)


def before(values: Array) -> Array:
    """The exclusive prefix sum: for each row, the sum of the earlier rows."""
    return jnp.cumsum(values, axis=0, dtype=values.dtype) - values


def total(terms: Iterable[Array]) -> Array:
    """The sum of the terms, without the leading 0 of Python's `sum`."""
    return functools.reduce(operator.add, terms)
