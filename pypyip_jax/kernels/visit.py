"""One vertex's turn in the sequential sweep: a race among communities, whatever stores their counts."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, UInt32

from pypyip_jax.kernels import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import log_conditional
from pypyip_jax.model.density import Hyperparameters
from pypyip_jax.model.loops import get


class Choice(NamedTuple):
    """A slot, and its log weight with noise added."""

    score: Float[Array, ""]
    slot: Int[Array, ""]

    def or_better(self, other: "Choice") -> "Choice":
        """The one with the higher score."""
        wins = other.score > self.score
        return Choice(jnp.where(wins, other.score, self.score), jnp.where(wins, other.slot, self.slot))


class Visit(NamedTuple):
    """What a vertex sees. Its own arcs are still counted in `old`."""

    vertex: Int[Array, ""]
    old: Int[Array, ""]
    degree: Int[Array, ""]
    first_arc: Int[Array, ""]
    end_arc: Int[Array, ""]
    seed: UInt32[Array, "2"]
    opening: Int[Array, ""]  # the slot that stands for a new community
    others: Int[Array, ""]  # communities, without this vertex
    in_use: Int[Array, ""]  # slots, up to the next vacant one
    labels: Int[Array, "vertices"]
    ledger: Int[Array, "2 slots"]  # each slot's size and total
    arcs: Arcs
    hyperparameters: Hyperparameters
    temperature: Float[Array, ""]

    def no_choice(self) -> Choice:
        """What any slot beats."""
        return Choice(jnp.full_like(self.temperature, -jnp.inf), self.old)

    def log_weights(self, slots: Array, ledger: Array, evidence: Array) -> Array:
        """The conditional at these slots, from their part of the ledger."""
        own = slots == self.old
        return log_conditional(
            evidence,
            sizes=ledger[0] - own,
            totals=ledger[1] - own * self.degree,
            opening=slots == self.opening,
            communities=self.others,
            degree=self.degree,
            column_count=self.arcs.column_count,
            hyperparameters=self.hyperparameters,
        )

    def race(self, slots: Array, ledger: Array, evidence: Array, length: Array, best: Choice) -> Choice:
        """The winner among `best` and the first `length` of these slots."""
        tags = jnp.where(slots == self.opening, noise.NEW_COMMUNITY, slots)
        gumbel = noise.gumbel(self.seed, tags, evidence.dtype)
        scores = self.log_weights(slots, ledger, evidence) + self.temperature * gumbel

        def compare(place: Array, best: Choice) -> Choice:
            return best.or_better(Choice(get(scores, place), get(slots, place)))

        return lax.fori_loop(jnp.int32(0), jnp.minimum(length, len(slots)), compare, best)
