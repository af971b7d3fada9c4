"""The Gibbs sweep one vertex at a time: the fastest schedule on a CPU."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt32

from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import sizes_and_totals
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.loops import add, get, native_loop, put, snapshot
from pypyip_jax.model.stores.interfaces import VisitStore
from pypyip_jax.model.stores.visit import Visit, slots_for


class Sequential(NamedTuple):
    """The schedule that visits the vertices one at a time, which is the fastest on a CPU.

    Attributes:
        order: The order of the visits; by default by number.
        slots_per_tick: The cost of one step of thinning, in communities scored. With `capacity=None`, a vertex scores
            every community whenever that is cheaper than thinning. It changes no probability.
    """

    order: Int[Array, "vertices"] | None = None
    slots_per_tick: float = 8.0


class _SweepState(NamedTuple):
    """The state of a sweep between two vertices."""

    labels: Int[Array, "vertices"]
    slot_counts: Int[Array, "rows slots"]
    store: VisitStore
    communities: Int[Array, ""]
    next_slot: Int[Array, ""]  # for the next birth
    overflow: Bool[Array, ""]


def sequential_sweep(
    seeds: UInt32[Array, "vertices 2"],
    labels: Int[Array, "vertices"],
    arcs: Arcs,
    schedule: Sequential,
    hyperparameters: Hyperparameters,
    temperature: Float[Array, ""],
    capacity: int | None,
    likelihood: Likelihood,
) -> tuple[Int[Array, "vertices"], Bool[Array, ""]]:
    """Redraw each of these compact labels in turn, and say whether a vertex found no slot for a new community."""
    slots = slots_for(labels, capacity)
    store = likelihood.visit_store(arcs, labels, capacity, hyperparameters, schedule.slots_per_tick)
    slot_counts = jnp.stack(sizes_and_totals(arcs, labels, slots))
    if arcs.known is not None:
        slot_counts = jnp.vstack([slot_counts, jax.ops.segment_sum(arcs.known.sides, labels, slots)])
    starts = arcs.by_head.starts
    facts = jnp.arange(len(labels), dtype=jnp.int32), labels, arcs.degrees, starts[:-1], starts[1:]
    turns = jnp.column_stack([*facts, seeds.view(jnp.int32)])
    start = _SweepState(labels, slot_counts, store, labels.max() + 1, labels.max() + 1, jnp.bool_(False))
    inputs = turns if schedule.order is None else turns[schedule.order], arcs, likelihood, hyperparameters, temperature
    return native_loop(arcs.vertex_count, _take_turn, start, inputs, keep=lambda end: (end.labels, end.overflow))


def _take_turn(
    position: Array,
    state: _SweepState,
    turns: Int[Array, "vertices 7"],
    arcs: Arcs,
    likelihood: Likelihood,
    hyperparameters: Hyperparameters,
    temperature: Array,
) -> _SweepState:
    """Redraw the label of the vertex at this position, and update the counts."""

    def look_up(slot_counts: Array) -> tuple[Array, Array]:
        turn = get(turns, position)
        return turn, get(slot_counts, turn[1], axis=1)[0] == 1

    turn, alone = snapshot(look_up, state.slot_counts)
    vertex, old, degree = turn[:3]
    opening = jnp.where(alone, old, state.next_slot)
    others = state.communities - alone
    seed, places = turn[5:].view(jnp.uint32), (opening, others, state.next_slot + 1)
    visit = Visit(
        *turn[:5], seed, *places, state.labels, state.slot_counts, arcs, likelihood, hyperparameters, temperature
    )  # type: ignore[call-arg]
    store, new = state.store.draw(visit)
    entries: list[Any] = [1, degree]
    if arcs.known is not None:
        new = jnp.where(get(arcs.known.groups, vertex) < 0, new, old)
        entries.append(get(arcs.known.sides, vertex))
    leave_and_join = jnp.array([[old, *(-entry for entry in entries)], [new, *entries]], jnp.int32)

    def move(step: Array, carry: tuple) -> tuple:
        labels, slot_counts, store = carry
        change = get(leave_and_join, step)
        store = store.shift(visit, change[0], change[1])
        return put(labels, vertex, new), add(slot_counts, change[0], change[1:], axis=1), store

    steps = jnp.where(new == old, 0, 2).astype(jnp.int32)
    labels, slot_counts, store = lax.fori_loop(jnp.int32(0), steps, move, (state.labels, state.slot_counts, store))
    return _SweepState(
        labels=labels,
        slot_counts=slot_counts,
        store=store,
        communities=others + (new == opening),
        next_slot=state.next_slot + (new == state.next_slot),
        overflow=state.overflow | (opening == state.slot_counts.shape[1]),
    )
