"""One vertex's turn in the sequential sweep: a race among communities, whatever stores their statistics."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt32

from pypyip_jax.model import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import log_conditional
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.loops import State, get, snapshot

TILE = 16  # communities scored at a time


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
    likelihood: Likelihood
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
            likelihood=self.likelihood,
        )
        if self.arcs.known is None:
            return log_weights
        other_side = (ledger[0] > 0) & ((ledger[2] > 0) != get(self.arcs.known.sides, self.vertex))
        return jnp.where(other_side, -jnp.inf, log_weights)

    def tail_of(self, column: Array) -> tuple[Int[Array, ""], Bool[Array, ""]]:
        """The slot of a column's tail, or −1; and whether the tail is this vertex, which is inside wherever it goes."""
        tail = get(self.arcs.tails.vertices, column)
        return jnp.where(tail >= 0, get(self.labels, tail), -1), tail == self.vertex

    def over_arcs(self, step: Callable[[Array, Array, State], State], state: State) -> State:
        """Fold `step(column, weight, state)` over the vertex's arcs."""
        _, columns, weights = self.arcs.by_head
        return lax.fori_loop(
            self.first_arc, self.end_arc, lambda arc, state: step(get(columns, arc), get(weights, arc), state), state
        )

    def over_own_columns(self, step: Callable[[Array, Array, State], State], state: State) -> State:
        """Fold `step(column, self-loop's weight, state)` over the columns whose tail the vertex is."""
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

    def race_in_tiles(
        self, slots_at: Callable[[Array], Array], evidence_of: Callable[[Array], Array], length: Array, best: Choice
    ) -> Choice:
        """The winner among `best` and a list of `length` slots, at a cost that follows that length."""

        def look_up(tile: Array) -> tuple[Array, Array, Array]:
            slots = slots_at(jnp.minimum(tile * TILE + jnp.arange(TILE, dtype=jnp.int32), length - 1))
            return slots, gather(self.ledger, slots), evidence_of(slots)

        def race_tile(tile: Array, best: Choice) -> Choice:
            return self.race(*snapshot(look_up, tile), length - tile * TILE, best)

        return lax.fori_loop(jnp.int32(0), lax.div(length + TILE - 1, jnp.int32(TILE)), race_tile, best)


def slots_for(labels: Array, capacity: int | None) -> int:
    """The slots of a sequential sweep. Without a capacity, there is room for every vertex to open a community."""
    return capacity or 2 * len(labels) + 1


def gather(values: Array, indices: Array) -> Array:
    """`values[..., indices]`, for indices that are known to be in range."""
    return values.at[..., indices].get(mode="promise_in_bounds", wrap_negative_indices=False)
