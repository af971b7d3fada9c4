"""The counts as a dense table, read a block of vertices at a time: the parallel sweep's store."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from pypyip_jax.model.loops import read, take
from pypyip_jax.model.pytree import Pytree
from pypyip_jax.model.special import log_evidence
from pypyip_jax.model.stores.block_layout import ArcList, Strips
from pypyip_jax.model.stores.corrections import count_corrections
from pypyip_jax.model.stores.interfaces import Block


class Unfolded(NamedTuple):
    """The arcs of strips as a dense array: each strip's first arc, second arc and so on, with weight 0 past its end."""

    indices: Int[Array, "width strips"]
    columns: Int[Array, "width strips"]
    weights: Int[Array, "width strips"]
    strips: Strips


class BlockCounts(Pytree):
    """A `BlockStore` of N_js, by column."""

    counts: Int[Array, "columns capacity"]

    def enter(self, block: Block, noise: Array) -> tuple[Callable[[Array], Array], Callable[[Array], Self]]:
        """The members' evidence plus `noise`, and the counts afterwards, as functions of their new labels."""
        layout, common, slots = block.layout, block.common, jnp.arange(block.own.shape[1], dtype=jnp.int32)
        # What no pass changes is computed once. Barriers keep XLA from fusing a table into each of its readers.
        private, shared = _unfold(common.private, layout.private), None
        settled = self._evidence(block, private, [0] * layout.private.width, None) + noise
        if common.shared is not None:
            shared = _unfold(common.shared, layout.shared)
            places = read(common.word, shared.indices), read(common.earlier, shared.indices)
            settled, arrays, places = lax.optimization_barrier((settled, shared[:3], places))
            shared = Unfolded(*arrays, layout.shared)  # type: ignore[call-arg]

        def evidence(guess: Array) -> Array:
            if shared is None:
                return settled
            corrections = count_corrections(layout.words, *places, block.old, guess, slots)
            return settled + self._evidence(block, shared, corrections, guess)

        def leave(new: Array) -> Any:
            # An end past the table moves nothing.
            counts, ends = self.counts, jnp.where(new != block.old, jnp.stack([block.old, new]), len(slots))
            for arcs in filter(None, (private, shared)):
                amounts = jnp.stack([-arcs.weights, arcs.weights])
                counts = counts.at[arcs.columns, ends[:, None, arcs.strips.position]].add(amounts, mode="drop")
            return self.replace(counts=counts)

        return evidence, leave

    def concentrations(self, block: Block, arcs: Unfolded, guess: Array | None) -> list[Array]:
        """The concentration b_js of each row of these arcs, by slot. Shared arcs come with the guessed labels."""
        return [block.hyperparameters.beta] * arcs.strips.width

    def _evidence(
        self, block: Block, arcs: Unfolded, corrections: Sequence[Array | int], guess: Array | None
    ) -> Float[Array, "positions capacity"]:
        own_slot = jnp.arange(block.own.shape[1], dtype=jnp.int32) == read(block.old, arcs.strips.position)[:, None]
        weights, dtype = [weight[:, None] for weight in arcs.weights], block.hyperparameters.dtype
        rows = zip(arcs.columns, weights, corrections, self.concentrations(block, arcs, guess), strict=True)
        bases = [
            (read(self.counts, column) - jnp.where(own_slot, weight, 0) + correction).astype(dtype) + concentration
            for column, weight, correction, concentration in rows
        ]
        return _sum_strips(log_evidence(bases, weights, repeats=block.arcs.repeats), arcs.strips)


def _unfold(arc_list: ArcList, strips: Strips) -> Unfolded:
    offsets = jnp.arange(strips.width, dtype=jnp.int32)[:, None]
    indices = strips.first + jnp.minimum(offsets, jnp.maximum(strips.length - 1, 0))
    weights = jnp.where(offsets < strips.length, read(arc_list.weights, indices), 0)
    return Unfolded(*lax.optimization_barrier((indices, read(arc_list.columns, indices), weights)), strips)  # type: ignore[call-arg]


def _sum_strips(values: Float[Array, "strips capacity"], strips: Strips) -> Float[Array, "positions capacity"]:
    """Sum the strips' values into those of their heads, by gathers alone."""
    total = jnp.zeros((strips.levels[0].finish.shape[-1], values.shape[-1]), values.dtype)
    for finish, merge in strips.levels:
        values = lax.optimization_barrier(values)
        total += sum(take(values, indices) for indices in finish)
        values = jnp.asarray(sum(take(values, indices) for indices in merge))
    return total
