"""The Gibbs sweep a block at a time: the fastest schedule on a GPU.

With the noise fixed, the sequential sweep is a function. A pass redraws every vertex of a block against the
statistics that it would see if those before it had made their guessed moves. Pass i settles at least the first
i vertices, so the passes reach a fixed point, and that point is the sequential sweep's result.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt32

from pypyip_jax.kernels.blocks import Blocks
from pypyip_jax.model import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import log_conditional
from pypyip_jax.model.counts import sizes_and_totals
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.loops import before, read, take, total
from pypyip_jax.model.stores.block_layout import NOTHING
from pypyip_jax.model.stores.interfaces import Block, BlockStore

GROUP = 4


class _SweepState(NamedTuple):
    """The state of a sweep between two blocks."""

    labels: Int[Array, "vertices"]
    store: BlockStore
    sizes: Int[Array, "capacity"]
    totals: Int[Array, "capacity"]
    sides: Any  # of each slot, if sides are known
    communities: Int[Array, ""]
    next_slot: Int[Array, ""]  # for the next birth
    overflow: Bool[Array, ""]
    passes: Int[Array, ""]


class _Guess(NamedTuple):
    """A block's new labels after some passes towards the fixed point."""

    labels: Int[Array, "positions"]
    change: Int[Array, "positions"]  # 1 for opening a community, −1 for closing one
    overflow: Bool[Array, ""]
    unsettled: Bool[Array, ""]
    passes: Int[Array, ""]


def chromatic_sweep(
    seeds: UInt32[Array, "vertices 2"],
    labels: Int[Array, "vertices"],
    arcs: Arcs,
    schedule: Blocks,
    hyperparameters: Hyperparameters,
    temperature: Float[Array, ""],
    capacity: int,
    likelihood: Likelihood,
) -> tuple[Int[Array, "vertices"], Bool[Array, ""], Int[Array, ""]]:
    """Redraw these compact labels a block at a time. Returns them, the overflow flag and the number of passes."""
    slots = jnp.arange(capacity, dtype=jnp.int32)

    def sweep_block(progress: _SweepState, block: tuple) -> tuple[_SweepState, None]:
        (members, layout), (labels, store, sizes, totals) = block, progress[:4]
        present = members != NOTHING
        old, degrees = take(labels, members), take(arcs.degrees, members)
        own = (slots == old[:, None]) & present[:, None]

        def noise_of(tags: Array) -> Array:
            """Noise to add to the evidence, which is then multiplied by the power w."""
            scale = temperature / likelihood.power(arcs.all_columns)
            return scale * noise.gumbel(read(seeds, members), tags, hyperparameters.dtype)

        turn = Block(members, old, own, labels, layout, schedule.common, arcs, hyperparameters)
        noisy_evidence, store_after = store.enter(turn, noise_of(slots))

        def birth_slots(born: Array) -> Array:
            return jnp.minimum(progress.next_slot + before(born.astype(jnp.int32)), capacity)

        def redraw(guess: _Guess) -> _Guess:
            evidence = noisy_evidence(guess.labels)
            seen_sizes, seen_totals = sizes - own, totals - own * degrees[:, None]
            if schedule.exact:
                arrived, arrived_arcs = _earlier_moves(old, guess.labels, degrees, slots)
                seen_sizes, seen_totals = seen_sizes + arrived, seen_totals + arrived_arcs
            alone = present & (jnp.take_along_axis(seen_sizes, old[:, None], axis=1)[:, 0] == 0)
            opening = jnp.where(alone, old, birth_slots(guess.change > 0))
            others = jnp.maximum(progress.communities + before(guess.change) - alone, 0)
            # A new community has the same noise whichever slot it would take, so one birth does not undo the next.
            new_noise = noise_of(jnp.array([noise.NEW_COMMUNITY])) - noise_of(opening[:, None])
            others, opening, new_noise = lax.optimization_barrier((others, opening, new_noise))
            is_opening = slots == opening[:, None]
            scores = log_conditional(
                evidence + jnp.where(is_opening, new_noise, 0),
                totals=seen_totals,
                sizes=seen_sizes,
                opening=is_opening,
                communities=others[:, None],
                degree=degrees[:, None],
                columns=arcs.all_columns,
                hyperparameters=hyperparameters,
                likelihood=likelihood,
            )
            free = present
            if arcs.known is not None:
                groups, sides = (read(values, members) for values in arcs.known)
                free &= groups < 0
                slot_sides = progress.sides.at[jnp.where(guess.change > 0, guess.labels, capacity)]
                other_side = slot_sides.set(sides, mode="drop") != sides[:, None]
                scores = jnp.where(other_side & ~is_opening, -jnp.inf, scores)
            choices = jnp.where(free, lax.argmax(scores, 1, jnp.int32), old)
            born = (choices == opening) & ~alone & present
            new = jnp.where(born, birth_slots(born), choices)
            change = (born & (new < capacity)).astype(jnp.int32) - (alone & (choices != old))
            new = jnp.where(new < capacity, new, old)
            return _Guess(
                labels=new,
                change=change,
                overflow=jnp.any(present & (opening == capacity)),
                unsettled=jnp.any((new != guess.labels) | (change != guess.change)),
                passes=guess.passes + 1,
            )

        guess = _Guess(old, jnp.zeros_like(old), jnp.bool_(False), jnp.bool_(True), progress.passes)
        guess = lax.while_loop(lambda guess: guess.unsettled, redraw, guess) if schedule.exact else redraw(guess)

        moved = guess.labels != old
        ends = jnp.where(moved, jnp.stack([old, guess.labels]), capacity)
        signs = jnp.array([[-1], [1]], jnp.int32)
        return _SweepState(
            labels=labels.at[members].set(guess.labels, mode="drop"),
            store=store_after(guess.labels),
            sizes=sizes.at[ends].add(signs, mode="drop"),
            totals=totals.at[ends].add(signs * degrees, mode="drop"),
            sides=arcs.known and progress.sides.at[ends[1]].set(read(arcs.known.sides, members), mode="drop"),
            communities=progress.communities + guess.change.sum(dtype=jnp.int32),
            next_slot=progress.next_slot + (guess.change > 0).sum(dtype=jnp.int32),
            overflow=progress.overflow | guess.overflow,
            passes=guess.passes,
        ), None

    store, (sizes, totals) = likelihood.block_store(arcs, labels, capacity), sizes_and_totals(arcs, labels, capacity)
    sides, first_vacant = arcs.known and jnp.zeros_like(slots).at[labels].max(arcs.known.sides), labels.max() + 1
    start = _SweepState(labels, store, sizes, totals, sides, first_vacant, first_vacant, jnp.bool_(False), jnp.int32(0))
    end, _ = lax.scan(sweep_block, start, (schedule.members, schedule.layout))
    return end.labels, end.overflow, end.passes


def _earlier_moves(old: Array, new: Array, degrees: Array, slots: Array) -> tuple[Array, Array]:
    """The vertices and the arcs that each slot gains from the moves before each position.

    XLA's prefix sum reads 16 values for each that it writes. This reads `GROUP` − 1, and a table `GROUP` times shorter.
    """
    group, place = jnp.divmod(jnp.arange(len(old), dtype=jnp.int32), GROUP)
    by_place = [jnp.pad(values, (0, -len(old) % GROUP)).reshape(-1, GROUP).T for values in (old, new, degrees)]

    def moves(old: Array, new: Array, degrees: Array) -> tuple[Array, Array]:
        vertices = (slots == new[:, None]).astype(jnp.int32) - (slots == old[:, None])
        return vertices, vertices * degrees[:, None]

    group_sums = lax.optimization_barrier(
        [total(parts) for parts in zip(*map(moves, *by_place, strict=True), strict=True)]
    )
    earlier_groups = lax.optimization_barrier([before(sums) for sums in group_sums])
    is_earlier = jnp.arange(GROUP - 1)[:, None] < place
    within = lax.optimization_barrier([values[:-1, group] * is_earlier for values in by_place])
    terms = [[read(table, group) for table in earlier_groups], *map(moves, *within, strict=True)]
    vertices, arcs = (total(parts) for parts in zip(*terms, strict=True))
    return vertices, arcs
