"""What the earlier moves of a block change for each of its vertices: prefix sums, in forms that suit a GPU."""

import functools
import operator
from collections.abc import Iterable

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int, UInt32

from pypyip_jax.kernels.blocks import WORD, Words

GROUP = 4


def earlier_moves(old: Array, new: Array, degrees: Array, slots: Array) -> tuple[Array, Array]:
    """The vertices and the arcs that each slot gains from the moves before each position.

    XLA's prefix sum reads 16 values for each that it writes. This reads `GROUP` − 1, and a table `GROUP` times shorter.
    """
    group, place = jnp.divmod(jnp.arange(len(old), dtype=jnp.int32), GROUP)
    by_place = [jnp.pad(values, (0, -len(old) % GROUP)).reshape(-1, GROUP).T for values in (old, new, degrees)]

    def moves(old: Array, new: Array, degrees: Array) -> tuple[Array, Array]:
        vertices = (slots == new[:, None]).astype(jnp.int32) - (slots == old[:, None])
        return vertices, vertices * degrees[:, None]

    group_sums = lax.optimization_barrier([_total(parts) for parts in zip(*map(moves, *by_place), strict=True)])
    earlier_groups = lax.optimization_barrier([before(sums) for sums in group_sums])
    is_earlier = jnp.arange(GROUP - 1)[:, None] < place
    within = lax.optimization_barrier([values[:-1, group] * is_earlier for values in by_place])
    terms = [[read(table, group) for table in earlier_groups], *map(moves, *within)]
    vertices, arcs = (_total(parts) for parts in zip(*terms, strict=True))
    return vertices, arcs


def count_corrections(
    words: Words,
    word: Int[Array, "width strips"],
    earlier: UInt32[Array, "width strips"],
    old: Array,
    new: Array,
    slots: Array,
) -> list[Int[Array, "strips capacity"]]:
    """What the earlier heads of a shared arc's column add to each count by moving.

    The moves of 16 arcs into and out of a slot are the bits of one word. So a prefix sum over arcs
    is a population count, plus a carry from a prefix sum that is 16 times shorter.
    """
    bits = _total(
        (read(labels, positions)[:, None] == slots).astype(jnp.uint32) << (half + bit)
        for half, labels in ((0, new), (WORD, old))
        for bit, positions in enumerate(words.positions)
    )

    def net_arrivals(bits: Array, mask: Array, planes: Array) -> Array:
        masks = [mask] if len(planes) == 1 else [mask & plane for plane in planes]
        return _total(
            (_ones(bits & mask[:, None]) - _ones(bits & mask[:, None] << WORD)) << place
            for place, mask in enumerate(masks)
        )

    running = before(net_arrivals(bits, words.last_run, words.weight_planes))
    bits, carries = lax.optimization_barrier((bits, running - read(running, words.first_run_start)))

    def correction(word: Array, earlier: Array) -> Array:
        within = net_arrivals(read(bits, word), earlier % 2**WORD, read(words.weight_planes.T, word).T)
        return within + jnp.where(earlier[:, None] >= 2**WORD, read(carries, word), 0)

    return list(map(correction, word, earlier))


def before(values: Array) -> Array:
    """The sum of the earlier rows."""
    return jnp.cumsum(values, axis=0, dtype=values.dtype) - values


def _total(terms: Iterable[Array]) -> Array:
    return functools.reduce(operator.add, terms)


def _ones(bits: Array) -> Array:
    return lax.population_count(bits).astype(jnp.int32)


def read(values: Array, indices: Array) -> Array:
    """`values[indices]`, clamped to the array."""
    return values.at[indices].get(mode="clip", wrap_negative_indices=False)
