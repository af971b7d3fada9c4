"""A vertex's draw at a cost that does not grow with the number of communities.

Its *neighbours* are the communities that its arcs tie it to; the rest are *strangers*. A draw is a race of exponential
clocks, one for each community. The neighbours' are drawn one by one, and the strangers' by thinning one faster clock.
So the draw is exact.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Int, Shaped

from pypyip_jax.model import noise
from pypyip_jax.model.loops import get, put, snapshot, total
from pypyip_jax.model.stores.visit import Choice, Visit, gather

FIRST_TICK_TAG = 2**30  # tags from here on feed the strangers' clock


class Neighbours(NamedTuple):
    """A vertex's neighbours so far: what ties it to every slot, and a list of the slots where that is not 0."""

    ties: Shaped[Array, "slots ..."]
    slots: Int[Array, "slots"]
    listed: Int[Array, ""]

    @classmethod
    def none(cls, shape: tuple[int, ...], dtype: Any) -> Neighbours:
        """No neighbours, with room for ties of this shape."""
        return cls(jnp.zeros(shape, dtype), jnp.zeros(shape[0], jnp.int32), jnp.int32(0))

    def add(self, slot: Array, tie: Array) -> Neighbours:
        """These neighbours with one more tie to a slot."""
        before = snapshot(get, self.ties, slot)
        is_first = ~is_tied(before) & is_tied(tie)
        return Neighbours(
            put(self.ties, slot, before + tie), put(self.slots, self.listed, slot), self.listed + is_first
        )

    def cleared(self, after: Array) -> Neighbours:
        """No neighbours, in the same arrays. The writes wait for `after`, which is never negative."""

        def clear(place: Array, ties: Array) -> Array:
            return put(ties, get(self.slots, place), jnp.zeros(ties.shape[1:], ties.dtype))

        ties = lax.fori_loop(jnp.int32(0), jnp.where(after < 0, 0, self.listed), clear, self.ties)
        return Neighbours(ties, self.slots, jnp.int32(0))

    def race(
        self,
        visit: Visit,
        evidence_of: Callable[[Array], Array],
        log_member_weight: Array,
        slots_per_tick: Array,
        bound_fails: Any = False,
    ) -> Int[Array, ""]:
        """Draw the vertex's new slot: race the neighbours' clocks, and then the strangers'.

        Args:
            visit: The vertex's turn.
            evidence_of: Its evidence for any slots.
            log_member_weight: A bound on a stranger's log weight, for each of its members.
            slots_per_tick: The cost of a step of thinning, in communities scored.
            bound_fails: Whether a stranger may outweigh the bound, so that all must be scored.
        """

        def opening_then_neighbours(places: Array) -> Array:
            return jnp.where(places == 0, visit.opening, gather(self.slots, jnp.maximum(places - 1, 0)))

        best = visit.race_in_tiles(opening_then_neighbours, evidence_of, self.listed + 1, visit.no_choice())
        log_rate = log_member_weight + jnp.log(
            2.0**32 / bits_per_vertex(visit.arcs.vertex_count).astype(best.score.dtype)
        )
        ticks = jnp.exp(log_rate - best.score)
        # This choice looks only at the neighbours' clocks, so it leaves the strangers' fair.
        score_all = (ticks * slots_per_tick > visit.in_use) | bound_fails
        best = visit.race_in_tiles(lambda places: places, evidence_of, jnp.where(score_all, visit.in_use, 0), best)
        return self._thin(visit, evidence_of, log_member_weight, log_rate, jnp.where(score_all, 0, ticks), best).slot

    def _thin(
        self,
        visit: Visit,
        evidence_of: Callable[[Array], Array],
        log_member_weight: Array,
        log_rate: Array,
        deadline: Array,
        best: Choice,
    ) -> Choice:
        """Race the strangers by Poisson thinning until `deadline`. A tick picks a vertex, and may take its slot."""
        vertices, dtype = visit.arcs.vertex_count.astype(jnp.uint32), best.score.dtype

        def bits_of(tick: Array) -> Array:
            return noise.random_bits(visit.seed, FIRST_TICK_TAG + 4 * tick + jnp.arange(4, dtype=jnp.int32))

        def look_up(member: Array) -> tuple[Array, Array, Array, Array]:
            slot = get(visit.labels, member)
            return slot, get(visit.slot_counts, slot, axis=1), evidence_of(slot), is_tied(get(self.ties, slot))

        def try_stranger(carry: tuple[Array, Array, Choice]) -> tuple[Array, Array, Choice]:
            tick, time, best = carry
            _, member_bits, ring_bits, wait_bits = bits_of(tick)
            member = lax.div(member_bits, bits_per_vertex(vertices))
            slot, slot_counts, evidence, is_neighbour = snapshot(look_up, member.astype(jnp.int32))
            log_weight = visit.log_weights(slot, slot_counts, evidence)
            log_chance = log_weight - log_member_weight - jnp.log(slot_counts[0].astype(dtype))
            rings = (member < vertices) & ~is_neighbour & (slot != visit.opening)
            rings &= noise.exponential(ring_bits, dtype) > -log_chance
            gumbel = log_rate - jnp.log(time) - log_weight
            best = best.or_better(Choice(jnp.where(rings, log_weight + visit.temperature * gumbel, -jnp.inf), slot))
            return tick + 1, jnp.where(rings, jnp.inf, time + noise.exponential(wait_bits, dtype)), best

        first = jnp.int32(0), noise.exponential(bits_of(jnp.int32(0))[0], dtype), best
        return lax.while_loop(lambda carry: carry[1] < deadline, try_stranger, first)[2]


def is_tied(tie: Array) -> Array:
    """Whether there is any tie. Kinds of tie, if there are several, are on the first axis."""
    return total(list(tie)) != 0 if tie.ndim else tie != 0  # several kinds of tie are counts, which cannot cancel


def bits_per_vertex(vertices: Array) -> Array:
    """How many values of 32 bits pick each of this many vertices. The few left over pick nobody."""
    return lax.div(jnp.uint32(2**32 - 1), vertices.astype(jnp.uint32))
