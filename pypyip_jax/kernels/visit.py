"""One vertex's turn in the sequential sweep: a race among communities, whatever stores their counts."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt32

from pypyip_jax.kernels import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import log_conditional
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.loops import State, get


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
    ledger: Int[Array, "rows slots"]  # each slot's size, total and, if sides are known, members of the second
    arcs: Arcs
    hyperparameters: Hyperparameters
    temperature: Float[Array, ""]

    def no_choice(self) -> Choice:
        """What any slot beats."""
        return Choice(jnp.full_like(self.temperature, -jnp.inf), self.old)

    def log_weights(self, slots: Array, ledger: Array, evidence: Array) -> Array:
        """The conditional at these slots, from their part of the ledger."""
        own = slots == self.old
        log_weights = log_conditional(
            evidence,
            sizes=ledger[0] - own,
            totals=ledger[1] - own * self.degree,
            opening=slots == self.opening,
            communities=self.others,
            degree=self.degree,
            columns=self.arcs.all_columns,
            hyperparameters=self.hyperparameters,
        )
        if self.arcs.known is None:
            return log_weights
        other_side = (ledger[0] > 0) & ((ledger[2] > 0) != get(self.arcs.known.sides, self.vertex))
        return jnp.where(other_side, -jnp.inf, log_weights)

    def tail_of(self, column: Array) -> tuple[Int[Array, ""], Bool[Array, ""]]:
        """The slot of a column's tail, or −1; and whether the tail is this vertex, which is inside wherever it goes."""
        if self.arcs.tails is None:
            return jnp.int32(-1), jnp.bool_(False)
        tail = get(self.arcs.tails.vertices, column)
        return jnp.where(tail >= 0, get(self.labels, tail), -1), tail == self.vertex

    def over_own_columns(self, step: Callable[[Array, Array, State], State], state: State) -> State:
        """For the affinity model, fold `step(column, self-loop's weight, state)` over the vertex's own columns."""
        if self.arcs.tails is None:
            return state
        columns, loops = (get(values, self.vertex) for values in self.arcs.tails[1:])
        return lax.fori_loop(
            jnp.int32(0),
            jnp.int32(len(columns)),
            lambda layer, state: step(get(columns, layer), get(loops, layer), state),
            state,
        )

    def race(self, slots: Array, ledger: Array, evidence: Array, length: Array, best: Choice) -> Choice:
        """The winner among `best` and the first `length` of these slots."""
        tags = jnp.where(slots == self.opening, noise.NEW_COMMUNITY, slots)
        gumbel = noise.gumbel(self.seed, tags, evidence.dtype)
        scores = self.log_weights(slots, ledger, evidence) + self.temperature * gumbel

        def compare(place: Array, best: Choice) -> Choice:
            return best.or_better(Choice(get(scores, place), get(slots, place)))

        return lax.fori_loop(jnp.int32(0), jnp.minimum(length, len(slots)), compare, best)
