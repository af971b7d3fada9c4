"""The Gibbs sweep one vertex at a time: the fastest schedule on a CPU."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata
from jaxtyping import Array, Bool, Float, Int, UInt32

from pypyip_jax.kernels import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import FACTORS_PER_LOG, log_conditional, log_evidence
from pypyip_jax.model.density import Hyperparameters
from pypyip_jax.model.partition import Partition

# Slots are scored in tiles, up to the last one in use, so spare capacity costs no time.
# LLVM unrolls a narrower tile instead of vectorising it.
TILE = 64


class Sequential(NamedTuple):
    """The schedule that visits the vertices one at a time, in this order."""

    order: Int[Array, "vertices"]


class _Progress(NamedTuple):
    partition: Partition
    tags: Int[Array, "capacity"]
    communities: Int[Array, ""]
    births: Int[Array, ""]
    overflow: Bool[Array, ""]


def sequential_sweep(
    seeds: UInt32[Array, "vertices 2"],
    partition: Partition,
    arcs: Arcs,
    schedule: Sequential,
    hyperparameters: Hyperparameters,
    temperature: Float[Array, ""],
) -> tuple[Partition, Bool[Array, ""]]:
    """Redraw each label in turn. Also says whether some vertex found no slot for a new community."""
    slots = jnp.arange(len(partition.sizes), dtype=jnp.int32)
    occupied = partition.sizes > 0
    start = _Progress(partition, slots, occupied.sum(dtype=jnp.int32), jnp.int32(0), jnp.bool_(False))
    vacant, last_occupied = noise.vacant_slots(partition.sizes), jnp.max(slots * occupied)
    end = _as_one_kernel(start, seeds, vacant, last_occupied, arcs, schedule, hyperparameters, temperature)
    return end.partition, end.overflow


@jax.custom_batching.sequential_vmap
def _as_one_kernel(start: _Progress, *inputs: Any) -> _Progress:
    """Ask XLA's CPU back end for one native loop, where it would dispatch each operation by itself.

    Such a loop cannot hold a scatter, which batching would bring in, so under `vmap` chains take turns.
    XLA aborts on an input that the loop turns out not to use, so all are handed back and kept alive.
    """
    kernel = jax.jit(lambda start, inputs: (_visit_all(start, *inputs), inputs))
    end, inputs = kernel(start, inputs)
    end = set_xla_metadata(end, xla_cpu_small_call="true", inlineable="false")
    return lax.optimization_barrier((end, inputs))[0]


def _visit_all(
    start: _Progress,
    seeds: UInt32[Array, "vertices 2"],
    vacant: Int[Array, "capacity+1"],
    last_occupied: Int[Array, ""],
    arcs: Arcs,
    schedule: Sequential,
    hyperparameters: Hyperparameters,
    temperature: Float[Array, ""],
) -> _Progress:
    capacity = len(start.tags)
    width = min(capacity, TILE)
    dtype = hyperparameters.beta.dtype
    zero = jnp.int32(0)

    def visit(position: Array, progress: _Progress) -> _Progress:
        (labels, counts, totals, sizes), tags, communities, births, overflow = progress
        vertex = _get(schedule.order, position)
        old, degree, seed = _get(labels, vertex), _get(arcs.degrees, vertex), _get(seeds, vertex)
        first_arc, end_arc = _get(arcs.starts, vertex), _get(arcs.starts, vertex + 1)
        alone = _get(sizes, old) == 1
        others = communities - alone
        next_vacant = _get(vacant, births)
        opening = jnp.where(alone, old, next_vacant)

        def score_tile(tile: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
            first_slot = jnp.minimum(tile * width, capacity - width)
            slots = first_slot + jnp.arange(width, dtype=jnp.int32)
            own = (slots == old).astype(jnp.int32)

            def add_evidence(group: Array, evidence: Array) -> Array:
                indices = [first_arc + group * FACTORS_PER_LOG + offset for offset in range(FACTORS_PER_LOG)]
                weights = [jnp.where(arc < end_arc, _get(arcs.weights, arc), 0) for arc in indices]
                seen = [
                    _window(counts, (_get(arcs.rows, arc), first_slot), (1, width))[0] - own * weight
                    for arc, weight in zip(indices, weights, strict=True)
                ]
                return evidence + log_evidence(seen, weights, hyperparameters.beta, repeats=arcs.weight_bits > 1)

            groups = lax.div(end_arc - first_arc + FACTORS_PER_LOG - 1, jnp.int32(FACTORS_PER_LOG))
            scores = log_conditional(
                lax.fori_loop(zero, groups, add_evidence, jnp.zeros(width, dtype)),
                totals=_window(totals, (first_slot,), (width,)) - own * degree,
                sizes=_window(sizes, (first_slot,), (width,)) - own,
                opening=slots == opening,
                communities=others,
                degree=degree,
                columns=arcs.columns,
                hyperparameters=hyperparameters,
            )
            seen_tags = jnp.where(slots == opening, noise.NEW_COMMUNITY, _window(tags, (first_slot,), (width,)))
            scores += temperature * noise.gumbel(seed, seen_tags, dtype)
            return jnp.maximum(scores, best[0]), jnp.where(scores > best[0], slots, best[1])

        tiles = lax.div(jnp.clip(next_vacant, last_occupied, capacity - 1), jnp.int32(width)) + 1
        nothing = jnp.full(width, -jnp.inf, dtype), jnp.full(width, old)
        best_scores, best_slots = lax.fori_loop(zero, tiles, score_tile, nothing)
        new = _get(best_slots, lax.argmax(best_scores, 0, jnp.int32))
        born = (new == opening) & ~alone

        def move_arc(arc: Array, counts: Array) -> Array:
            row, weight = _get(arcs.rows, arc), _get(arcs.weights, arc)
            return _add(_add(counts, (row, old), -weight), (row, new), weight)

        partition = Partition(
            labels=_add(labels, (vertex,), new - old),
            counts=lax.fori_loop(first_arc, jnp.where(new == old, first_arc, end_arc), move_arc, counts),
            totals=_add(_add(totals, (old,), -degree), (new,), degree),
            sizes=_add(_add(sizes, (old,), -1), (new,), 1),
        )
        return _Progress(
            partition=partition,
            tags=_add(tags, (new,), jnp.where(born, noise.founder_tag(vertex) - new, 0)),
            communities=others + (new == opening),
            births=births + born,
            overflow=overflow | (opening == capacity),
        )

    return lax.fori_loop(zero, arcs.vertices, visit, start)


def _window(array: Array, corner: tuple[Array, ...], shape: tuple[int, ...]) -> Array:
    return lax.dynamic_slice(array, corner, shape, allow_negative_indices=False)


def _get(array: Array, index: Array) -> Array:
    return lax.dynamic_index_in_dim(array, index, keepdims=False, allow_negative_indices=False)


def _add(array: Array, index: tuple[Array, ...], amount: Array | int) -> Array:
    """`array.at[index].add(amount)` without a scatter."""
    updated = _window(array, index, (1,) * array.ndim) + amount
    return lax.dynamic_update_slice(array, updated, index, allow_negative_indices=False)
