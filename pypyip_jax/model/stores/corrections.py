"""What the earlier moves of a block change in the counts N_js: prefix sums, in a form that suits a GPU."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int, UInt32

from pypyip_jax.model.loops import before, read, total
from pypyip_jax.model.stores.block_layout import WORD, Words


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
    bits = total(
        (read(labels, positions)[:, None] == slots).astype(jnp.uint32) << (half + bit)
        for half, labels in ((0, new), (WORD, old))
        for bit, positions in enumerate(words.positions)
    )

    def net_arrivals(bits: Array, mask: Array, planes: Array) -> Array:
        masks = [mask] if len(planes) == 1 else [mask & plane for plane in planes]
        return total(
            (_ones(bits & mask[:, None]) - _ones(bits & mask[:, None] << WORD)) << place
            for place, mask in enumerate(masks)
        )

    running = before(net_arrivals(bits, words.last_run, words.weight_planes))
    bits, carries = lax.optimization_barrier((bits, running - read(running, words.first_run_start)))

    def correction(word: Array, earlier: Array) -> Array:
        within = net_arrivals(read(bits, word), earlier % 2**WORD, read(words.weight_planes.T, word).T)
        return within + jnp.where(earlier[:, None] >= 2**WORD, read(carries, word), 0)

    return list(map(correction, word, earlier, strict=True))


def _ones(bits: Array) -> Array:
    return lax.population_count(bits).astype(jnp.int32)
