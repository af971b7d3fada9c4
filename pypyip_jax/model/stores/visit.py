"""One vertex's turn in the sequential sweep, whatever stores the statistics.

Its label is drawn by the Gumbel-max trick, here called a *race*: the slot with the highest noisy log weight wins.
"""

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
from pypyip_jax.model.loops import get, snapshot

TILE = 16  # communities scored at a time


class Choice(NamedTuple):
    """A slot, and its log weight with noise added."""

    score: Float[Array, ""]
    slot: Int[Array, ""]

    def or_better(self, other: Choice) -> Choice:
        """This choice or the other, whichever has the higher score."""
        wins = other.score > self.score
        return Choice(jnp.where(wins, other.score, self.score), jnp.where(wins, other.slot, self.slot))


class Visit(NamedTuple):
    """The state of a sweep as one vertex sees it on its turn. Its own arcs are still counted in its slot, `old`."""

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
    slot_counts: Int[Array, "rows slots"]  # each slot's size, total and, if sides are known, members of the second
    arcs: Arcs
    likelihood: Likelihood
    hyperparameters: Hyperparameters
    temperature: Float[Array, ""]

    def no_choice(self) -> Choice:
        """The choice that starts a race: the old slot, with a score of −∞."""
        return Choice(jnp.full_like(self.temperature, -jnp.inf), self.old)

    def log_weights(self, slots: Array, slot_counts: Array, evidence: Array) -> Array:
        """The vertex's log conditional at these slots, from their columns of `slot_counts` and its evidence."""
        own = slots == self.old
        log_weights = log_conditional(
            evidence,
            sizes=slot_counts[0] - own,
            totals=slot_counts[1] - own * self.degree,
            opening=slots == self.opening,
            communities=self.others,
            degree=self.degree,
            columns=self.arcs.all_columns,
            hyperparameters=self.hyperparameters,
            likelihood=self.likelihood,
        )
        if self.arcs.known is None:
            return log_weights
        other_side = (slot_counts[0] > 0) & ((slot_counts[2] > 0) != get(self.arcs.known.sides, self.vertex))
        return jnp.where(other_side, -jnp.inf, log_weights)

    def tail_of(self, column: Array) -> tuple[Int[Array, ""], Bool[Array, ""]]:
        """The slot of a column's tail, or −1; and whether the tail is this vertex, which is inside wherever it goes."""
        tail = get(self.arcs.tails.vertices, column)
        return jnp.where(tail >= 0, get(self.labels, tail), -1), tail == self.vertex

    def over_arcs[State](self, step: Callable[[Array, Array, State], State], state: State) -> State:
        """Fold `step(column, weight, state)` over the vertex's arcs."""
        _, columns, weights = self.arcs.by_head
        return lax.fori_loop(
            self.first_arc, self.end_arc, lambda arc, state: step(get(columns, arc), get(weights, arc), state), state
        )

    def over_own_columns[State](self, step: Callable[[Array, Array, State], State], state: State) -> State:
        """Fold `step(column, self-loop's weight, state)` over the columns whose tail the vertex is."""
        columns, loops = (get(values, self.vertex) for values in self.arcs.tails[1:3])

        def in_layer(layer: Array, state: State) -> State:
            return step(get(columns, layer), get(loops, layer), state)

        return lax.fori_loop(jnp.int32(0), jnp.int32(len(columns)), in_layer, state)

    def race(self, slots: Array, slot_counts: Array, evidence: Array, length: Array, best: Choice) -> Choice:
        """The choice with the highest noisy log weight, among `best` and the first `length` of these slots."""
        tags = jnp.where(slots == self.opening, noise.NEW_COMMUNITY, slots)
        gumbel = noise.gumbel(self.seed, tags, evidence.dtype)
        scores = self.log_weights(slots, slot_counts, evidence) + self.temperature * gumbel

        def compare(place: Array, best: Choice) -> Choice:
            return best.or_better(Choice(get(scores, place), get(slots, place)))

        return lax.fori_loop(jnp.int32(0), jnp.minimum(length, len(slots)), compare, best)

    def race_in_tiles(
        self, slots_at: Callable[[Array], Array], evidence_of: Callable[[Array], Array], length: Array, best: Choice
    ) -> Choice:
        """Race `best` against a list of `length` slots, a tile at a time, so that the cost follows that length."""

        def look_up(tile: Array) -> tuple[Array, Array, Array]:
            slots = slots_at(jnp.minimum(tile * TILE + jnp.arange(TILE, dtype=jnp.int32), length - 1))
            return slots, gather(self.slot_counts, slots), evidence_of(slots)

        def race_tile(tile: Array, best: Choice) -> Choice:
            return self.race(*snapshot(look_up, tile), length - tile * TILE, best)

        return lax.fori_loop(jnp.int32(0), lax.div(length + TILE - 1, jnp.int32(TILE)), race_tile, best)


def slots_for(labels: Array, capacity: int | None) -> int:
    """The slots of a sequential sweep. Without a capacity, there is room for every vertex to open a community."""
    return capacity or 2 * len(labels) + 1


def gather(values: Array, indices: Array) -> Array:
    """`values[..., indices]`, for indices that are known to be in range."""
    return values.at[..., indices].get(mode="promise_in_bounds", wrap_negative_indices=False)
