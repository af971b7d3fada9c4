"""The counts as a dense table: the sequential sweep's fastest store while communities are few."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int

from pypyip_jax.kernels.visit import Visit
from pypyip_jax.model.conditional import FACTORS_PER_LOG, log_evidence, log_welcome
from pypyip_jax.model.loops import get

CACHE_LINE = 64  # bytes


class CountTable(NamedTuple):
    """N_js, by column."""

    counts: Int[Array, "columns capacity"]

    def draw(self, visit: Visit) -> tuple["CountTable", Int[Array, ""]]:
        """Score every slot, and return the winner."""
        by_head, hyperparameters, dtype = visit.arcs.by_head, visit.hyperparameters, visit.temperature.dtype
        slots = jnp.arange(self.counts.shape[1], dtype=jnp.int32)

        def seen(column: Array, own_weight: Array) -> Array:
            return (get(self.counts, column) - (slots == visit.old) * own_weight).astype(dtype)

        def add_evidence(group: Array, evidence: Array) -> Array:
            indices = [visit.first_arc + group * FACTORS_PER_LOG + offset for offset in range(FACTORS_PER_LOG)]
            weights = [jnp.where(arc < visit.end_arc, get(by_head.weights, arc), 0) for arc in indices]
            bases = []
            for arc, weight in zip(indices, weights, strict=True):
                column = get(by_head.columns, arc)
                tail_slot, is_loop = visit.tail_of(column)
                bases.append(seen(column, weight) + hyperparameters.beta_where((slots == tail_slot) | is_loop))
            return evidence + log_evidence(bases, weights, repeats=visit.arcs.weight_bits > 1)

        def add_welcome(column: Array, loop: Array, evidence: Array) -> Array:
            return evidence + jnp.where(column >= 0, log_welcome(seen(column, loop), hyperparameters), 0)

        groups = self._prefetch(visit) + lax.div(
            visit.end_arc - visit.first_arc + FACTORS_PER_LOG - 1, jnp.int32(FACTORS_PER_LOG)
        )
        evidence = lax.fori_loop(jnp.int32(0), groups, add_evidence, jnp.zeros(len(slots), dtype))
        evidence = visit.over_own_columns(add_welcome, evidence)
        return self, visit.race(slots, visit.ledger, evidence, visit.in_use, visit.no_choice()).slot

    def _prefetch(self, visit: Visit) -> Int[Array, ""]:
        """Always 0. A short loop that touches the vertex's rows waits for all its cache misses at once."""

        def touch(arc: Array, bits: Array) -> Array:
            column = get(visit.arcs.by_head.columns, arc)
            for slot in range(0, self.counts.shape[1], CACHE_LINE // self.counts.dtype.itemsize):
                bits |= self._count(column, jnp.int32(slot))[0, 0]
            return bits | (visit.tail_of(column)[0] + 1)

        return lax.fori_loop(visit.first_arc, visit.end_arc, touch, jnp.int32(0)) >> 31

    def _count(self, column: Array, slot: Array) -> Int[Array, "1 1"]:
        return lax.dynamic_slice(self.counts, (column, slot), (1, 1), allow_negative_indices=False)

    def shift(self, column: Array, slot: Array, amount: Array) -> "CountTable":
        """Add to one count."""
        count = self._count(column, slot)
        return CountTable(
            lax.dynamic_update_slice(
                self.counts, count + amount.astype(count.dtype), (column, slot), allow_negative_indices=False
            )
        )
