"""The Gibbs sweep a block at a time: the fastest schedule on a GPU.

With the noise fixed, the sequential sweep is a function. A pass redraws every vertex of a block against the
counts that it would see if those before it had made their guessed moves. Pass i settles at least the first
i vertices, so the passes reach a fixed point, and that point is the sequential sweep's result.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt32

from pypyip_jax.kernels import affinity, noise
from pypyip_jax.kernels.blocks import NOTHING, ArcList, Blocks, Strips
from pypyip_jax.kernels.corrections import before, count_corrections, earlier_moves, read
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import log_conditional, log_evidence
from pypyip_jax.model.counts import count_table, sizes_and_totals
from pypyip_jax.model.hyperparameters import Hyperparameters


class _Progress(NamedTuple):
    labels: Int[Array, "vertices"]
    counts: Int[Array, "columns capacity"]
    sizes: Int[Array, "capacity"]
    totals: Int[Array, "capacity"]
    sides: Any  # of each slot, if sides are known
    communities: Int[Array, ""]
    next_slot: Int[Array, ""]  # for the next birth
    overflow: Bool[Array, ""]
    passes: Int[Array, ""]


class _Unfolded(NamedTuple):
    """Each strip's first arc, second arc and so on, with weight 0 past its end."""

    indices: Int[Array, "width strips"]
    columns: Int[Array, "width strips"]
    weights: Int[Array, "width strips"]


class _Guess(NamedTuple):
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
) -> tuple[Int[Array, "vertices"], Bool[Array, ""], Int[Array, ""]]:
    """Redraw each block of these compact labels in turn. Also gives the overflow flag, and the number of passes."""
    slots = jnp.arange(capacity, dtype=jnp.int32)
    shared, beta = schedule.shared, hyperparameters.beta

    def sweep_block(progress: _Progress, block: tuple) -> tuple[_Progress, None]:
        members, private_strips, shared_strips, words, inner = block
        labels, counts, sizes, totals = progress[:4]
        present = members != NOTHING
        old, degrees = _take(labels, members), _take(arcs.degrees, members)
        own = (slots == old[:, None]) & present[:, None]

        def evidence_of(unfolded: _Unfolded, strips: Strips, corrections: Sequence[Array | int], tails: Any) -> Array:
            own_slot = slots == read(old, strips.position)[:, None]
            weights = [weight[:, None] for weight in unfolded.weights]
            bases = [
                (read(counts, column) - jnp.where(own_slot, weight, 0) + correction).astype(beta.dtype)
                for column, weight, correction in zip(unfolded.columns, weights, corrections, strict=True)
            ]
            betas = [beta] * len(bases) if tails is None else affinity.betas(tails, slots, hyperparameters)
            bases = [base + beta for base, beta in zip(bases, betas, strict=True)]
            return _sum_strips(log_evidence(bases, weights, repeats=arcs.weight_bits > 1), strips)

        def tails_of(unfolded: _Unfolded, strips: Strips) -> Array | None:
            return arcs.tails and affinity.tail_slots(arcs.tails, labels, unfolded.columns, members[strips.position])

        def noise_of(tags: Array) -> Array:
            """It is added to the evidence, which is raised to the power w."""
            scale = temperature / arcs.all_columns.power.astype(beta.dtype)
            return scale * noise.gumbel(read(seeds, members), tags, beta.dtype)

        # What no pass changes is computed once. Barriers keep XLA from fusing a table into each of its readers.
        private_arcs = _unfold(schedule.private_arcs, private_strips)
        private_tails = tails_of(private_arcs, private_strips)
        settled = evidence_of(private_arcs, private_strips, [0] * private_strips.width, private_tails) + noise_of(slots)
        own_counts = arcs.tails and affinity.own_counts(arcs.tails, counts, members, own)
        if shared is not None:
            shared_arcs = _unfold(shared.arcs, shared_strips)
            places = read(shared.word, shared_arcs.indices), read(shared.earlier, shared_arcs.indices)
            settled, shared_arcs, places = lax.optimization_barrier((settled, shared_arcs, places))

        def birth_slots(born: Array) -> Array:
            return jnp.minimum(progress.next_slot + before(born.astype(jnp.int32)), capacity)

        def redraw(guess: _Guess) -> _Guess:
            evidence, seen_sizes, seen_totals = settled, sizes - own, totals - own * degrees[:, None]
            if shared is not None:
                arrived, arrived_arcs = earlier_moves(old, guess.labels, degrees, slots)
                seen_sizes, seen_totals = seen_sizes + arrived, seen_totals + arrived_arcs
                tails = tails_of(shared_arcs, shared_strips)
                if tails is not None:
                    tail_positions = read(shared.tail_positions, shared_arcs.indices)
                    tails = jnp.where(tail_positions >= 0, read(guess.labels, tail_positions), tails)
                corrections = count_corrections(words, *places, old, guess.labels, slots)
                evidence += evidence_of(shared_arcs, shared_strips, corrections, tails)
            if own_counts is not None:
                evidence += affinity.welcome(own_counts, inner, old, guess.labels, hyperparameters)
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
        guess = redraw(guess) if shared is None else lax.while_loop(lambda guess: guess.unsettled, redraw, guess)

        moved = guess.labels != old
        ends = jnp.where(moved, jnp.stack([old, guess.labels]), capacity)
        signs = jnp.array([[-1], [1]], jnp.int32)
        counts = _move_arcs(counts, private_arcs, private_strips, ends)
        if shared is not None:
            counts = _move_arcs(counts, shared_arcs, shared_strips, ends)
        return _Progress(
            labels=labels.at[members].set(guess.labels, mode="drop"),
            counts=counts,
            sizes=sizes.at[ends].add(signs, mode="drop"),
            totals=totals.at[ends].add(signs * degrees, mode="drop"),
            sides=arcs.known and progress.sides.at[ends[1]].set(read(arcs.known.sides, members), mode="drop"),
            communities=progress.communities + guess.change.sum(dtype=jnp.int32),
            next_slot=progress.next_slot + (guess.change > 0).sum(dtype=jnp.int32),
            overflow=progress.overflow | guess.overflow,
            passes=guess.passes,
        ), None

    counts, (sizes, totals) = count_table(arcs, labels, capacity), sizes_and_totals(arcs, labels, capacity)
    sides, first_vacant = arcs.known and jnp.zeros_like(slots).at[labels].max(arcs.known.sides), labels.max() + 1
    start = _Progress(labels, counts, sizes, totals, sides, first_vacant, first_vacant, jnp.bool_(False), jnp.int32(0))
    for_corrections = (None, None, None) if shared is None else (shared.strips, shared.words, shared.inner)
    by_block = schedule.members, schedule.private_strips, *for_corrections
    end, _ = lax.scan(sweep_block, start, by_block)
    return end.labels, end.overflow, end.passes


def _unfold(arc_list: ArcList, strips: Strips) -> _Unfolded:
    offsets = jnp.arange(strips.width, dtype=jnp.int32)[:, None]
    indices = strips.first + jnp.minimum(offsets, jnp.maximum(strips.length - 1, 0))
    weights = jnp.where(offsets < strips.length, read(arc_list.weights, indices), 0)
    return lax.optimization_barrier(_Unfolded(indices, read(arc_list.columns, indices), weights))


def _sum_strips(values: Float[Array, "strips capacity"], strips: Strips) -> Float[Array, "positions capacity"]:
    total = jnp.zeros((strips.levels[0].finish.shape[-1], values.shape[-1]), values.dtype)
    for finish, merge in strips.levels:
        values = lax.optimization_barrier(values)
        total += sum(_take(values, indices) for indices in finish)
        values = jnp.asarray(sum(_take(values, indices) for indices in merge))
    return total


def _move_arcs(counts: Array, unfolded: _Unfolded, strips: Strips, ends: Int[Array, "2 positions"]) -> Array:
    """Move each head's arcs from its first end to its second; an end past the table moves nothing."""
    amounts = jnp.stack([-unfolded.weights, unfolded.weights])
    return counts.at[unfolded.columns, ends[:, None, strips.position]].add(amounts, mode="drop")


def _take(values: Array, indices: Array) -> Array:
    return values.at[indices].get(mode="fill", fill_value=0, wrap_negative_indices=False)
