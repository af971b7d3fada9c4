"""The counts as a dense table: the sequential sweep's fastest store while communities are few."""

from typing import Self

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from pypyip_jax.model.loops import get
from pypyip_jax.model.pytree import Pytree
from pypyip_jax.model.special import FACTORS_PER_LOG, log_evidence
from pypyip_jax.model.stores.visit import Visit

CACHE_LINE = 64  # bytes


class CountTable(Pytree):
    """A `VisitStore` of N_js, by column."""

    counts: Int[Array, "columns capacity"]

    def draw(self, visit: Visit) -> tuple[Self, Int[Array, ""]]:
        """Draw the vertex's new slot, by scoring every slot."""
        slots = jnp.arange(self.counts.shape[1], dtype=jnp.int32)
        return self, visit.race(
            slots, visit.slot_counts, self.evidence(visit, slots), visit.in_use, visit.no_choice()
        ).slot

    def shift(self, visit: Visit, slot: Array, sign: Array) -> Self:
        """Add the vertex's arcs to a slot's counts, or take them away."""

        def add(column: Array, weight: Array, counts: Array) -> Array:
            count = _cell(counts, column, slot) + (sign * weight).astype(counts.dtype)
            return lax.dynamic_update_slice(counts, count, (column, slot), allow_negative_indices=False)

        return self.replace(counts=visit.over_arcs(add, self.counts))

    def evidence(self, visit: Visit, slots: Array) -> Float[Array, "capacity"]:
        """The vertex's evidence for each slot, log Π_s (N_js + b_js)^(x_rs)."""
        by_head = visit.arcs.by_head

        def add_group(group: Array, evidence: Array) -> Array:
            indices = [visit.first_arc + group * FACTORS_PER_LOG + offset for offset in range(FACTORS_PER_LOG)]
            weights = [jnp.where(arc < visit.end_arc, get(by_head.weights, arc), 0) for arc in indices]
            bases = [
                self.seen(visit, column, weight, slots) + self.concentration(visit, column, slots)
                for column, weight in zip((get(by_head.columns, arc) for arc in indices), weights, strict=True)
            ]
            return evidence + log_evidence(bases, weights, repeats=visit.arcs.repeats)

        # Always 0. A short loop that touches the vertex's rows waits for all its cache misses at once.
        prefetched = visit.over_arcs(lambda column, _, bits: bits | self.touch(visit, column), jnp.int32(0)) >> 31
        groups = prefetched + lax.div(visit.end_arc - visit.first_arc + FACTORS_PER_LOG - 1, jnp.int32(FACTORS_PER_LOG))
        return lax.fori_loop(jnp.int32(0), groups, add_group, jnp.zeros(len(slots), visit.hyperparameters.dtype))

    def seen(self, visit: Visit, column: Array, own_weight: Array, slots: Array) -> Float[Array, "capacity"]:
        """A column's counts without the vertex's own arc."""
        return (get(self.counts, column) - (slots == visit.old) * own_weight).astype(visit.hyperparameters.dtype)

    def concentration(self, visit: Visit, column: Array, slots: Array) -> Array:
        """The concentration b_js of a column, for each slot that the vertex may join."""
        return visit.hyperparameters.beta

    def touch(self, visit: Visit, column: Array) -> Int[Array, ""]:
        """Prefetch a column: read a number, not negative, from each cache line that its evidence will need."""
        bits = jnp.int32(0)
        for slot in range(0, self.counts.shape[1], CACHE_LINE // self.counts.dtype.itemsize):
            bits |= _cell(self.counts, column, jnp.int32(slot))[0, 0]
        return bits


def _cell(counts: Array, column: Array, slot: Array) -> Int[Array, "1 1"]:
    return lax.dynamic_slice(counts, (column, slot), (1, 1), allow_negative_indices=False)
