"""The Gibbs sweep a block at a time: the fastest schedule on a GPU.

With the noise fixed, the sequential sweep is a function. A pass redraws every vertex of a block against the
counts that it would see if those before it had made their guessed moves. Pass i settles at least the first
i vertices, so the passes reach a fixed point, and that point is the sequential sweep's result.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt32

from pypyip_jax.kernels import noise
from pypyip_jax.kernels.blocks import NOTHING, WORD, ArcList, Blocks, SharedArcs, Strips, Words
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import log_conditional, log_evidence
from pypyip_jax.model.counts import count_table, sizes_and_totals
from pypyip_jax.model.density import Hyperparameters


class _Progress(NamedTuple):
    labels: Int[Array, "vertices"]
    counts: Int[Array, "columns capacity"]
    sizes: Int[Array, "capacity"]
    totals: Int[Array, "capacity"]
    communities: Int[Array, ""]
    next_slot: Int[Array, ""]  # for the next birth
    overflow: Bool[Array, ""]
    passes: Int[Array, ""]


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
    """Redraw each block of these compact labels in turn. Also gives the overflow flag, and the passes that all blocks took."""
    slots = jnp.arange(capacity, dtype=jnp.int32)
    shared, beta = schedule.shared, hyperparameters.beta

    def sweep_block(progress: _Progress, block: tuple) -> tuple[_Progress, None]:
        members, private_strips, shared_strips, words = block
        labels, counts, sizes, totals = progress[:4]
        present = members != NOTHING
        old, degrees = _take(labels, members), _take(arcs.degrees, members)
        own = (slots == old[:, None]) & present[:, None]

        def evidence_of(arc_list: ArcList, strips: Strips, correction: Callable[[Array], Array | int]) -> Array:
            indices, weights = _unfold(arc_list, strips)
            own_slot = slots == _read(old, strips.position)[:, None]
            seen = [
                _read(counts, _read(arc_list.columns, arc)) - own_slot * weight[:, None] + correction(arc)
                for arc, weight in zip(indices, weights, strict=True)
            ]
            by_strip = log_evidence(seen, [weight[:, None] for weight in weights], beta, repeats=arcs.weight_bits > 1)
            return _sum_strips(by_strip, strips)

        def noise_of(tags: Array) -> Array:
            return temperature * noise.gumbel(_read(seeds, members), tags, beta.dtype)

        # What no pass changes is computed once.
        settled = evidence_of(schedule.private_arcs, private_strips, lambda _: 0) + noise_of(slots)

        def birth_slots(born: Array) -> Array:
            return jnp.minimum(progress.next_slot + _before(born.astype(jnp.int32)), capacity)

        def redraw(guess: _Guess) -> _Guess:
            evidence, seen_sizes, seen_totals = settled, sizes - own, totals - own * degrees[:, None]
            if shared is not None:
                moves = (slots == guess.labels[:, None]).astype(jnp.int32) - (slots == old[:, None])
                seen_sizes += _before(moves)
                seen_totals += _before(moves * degrees[:, None])
                evidence += evidence_of(shared.arcs, shared_strips, _corrector(shared, words, old, guess.labels, slots))
            alone = present & (jnp.take_along_axis(seen_sizes, old[:, None], axis=1)[:, 0] == 0)
            opening = jnp.where(alone, old, birth_slots(guess.change > 0))
            others = jnp.maximum(progress.communities + _before(guess.change) - alone, 0)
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
                column_count=arcs.column_count,
                hyperparameters=hyperparameters,
            )
            choices = jnp.where(present, lax.argmax(scores, 1, jnp.int32), old)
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
        counts = _move_arcs(counts, schedule.private_arcs, private_strips, ends)
        if shared is not None:
            counts = _move_arcs(counts, shared.arcs, shared_strips, ends)
        return _Progress(
            labels=labels.at[members].set(guess.labels, mode="drop"),
            counts=counts,
            sizes=sizes.at[ends].add(signs, mode="drop"),
            totals=totals.at[ends].add(signs * degrees, mode="drop"),
            communities=progress.communities + guess.change.sum(dtype=jnp.int32),
            next_slot=progress.next_slot + (guess.change > 0).sum(dtype=jnp.int32),
            overflow=progress.overflow | guess.overflow,
            passes=guess.passes,
        ), None

    counts, (sizes, totals) = count_table(arcs, labels, capacity), sizes_and_totals(arcs, labels, capacity)
    start = _Progress(labels, counts, sizes, totals, labels.max() + 1, labels.max() + 1, jnp.bool_(False), jnp.int32(0))
    by_block = schedule.members, schedule.private_strips, shared and shared.strips, shared and shared.words
    end, _ = lax.scan(sweep_block, start, by_block)
    return end.labels, end.overflow, end.passes


def _corrector(
    shared: SharedArcs, words: Words, old: Array, new: Array, slots: Array
) -> Callable[[Int[Array, "arcs"]], Int[Array, "arcs capacity"]]:
    """What the earlier heads of a shared arc's column add to each count by moving.

    The moves of 16 arcs into and out of a slot are the bits of one word. So a prefix sum over arcs
    is a population count, plus a carry from a prefix sum that is 16 times shorter.
    """
    bits = sum(
        (_read(labels, positions)[:, None] == slots).astype(jnp.uint32) << (half + bit)
        for half, labels in ((0, new), (WORD, old))
        for bit, positions in enumerate(words.positions)
    )

    def net_arrivals(bits: Array, mask: Array, planes: Array) -> Array:
        masks = [mask] if len(planes) == 1 else [mask & plane for plane in planes]
        return sum(
            (_ones(bits & mask[:, None]) - _ones(bits & mask[:, None] << WORD)) << place
            for place, mask in enumerate(masks)
        )

    running = _before(net_arrivals(bits, words.last_run, words.weight_planes))
    # Left to itself XLA recomputes both tables for every arc that reads them.
    bits, carries = lax.optimization_barrier((bits, running - _read(running, words.first_run_start)))

    def correction(arc: Array) -> Array:
        word, earlier = _read(shared.word, arc), _read(shared.earlier, arc)
        within = net_arrivals(_read(bits, word), earlier % 2**WORD, _read(words.weight_planes.T, word).T)
        return within + jnp.where(earlier[:, None] >= 2**WORD, _read(carries, word), 0)

    return correction


def _unfold(arc_list: ArcList, strips: Strips) -> tuple[list[Array], list[Array]]:
    """The index and weight of each strip's first arc, second arc and so on; weight 0 past its end."""
    indices = [strips.first + jnp.minimum(offset, jnp.maximum(strips.length - 1, 0)) for offset in range(strips.width)]
    return indices, [
        jnp.where(offset < strips.length, _read(arc_list.weights, arc), 0) for offset, arc in enumerate(indices)
    ]


def _sum_strips(values: Float[Array, "strips capacity"], strips: Strips) -> Float[Array, "positions capacity"]:
    total = jnp.zeros((strips.levels[0].finish.shape[-1], values.shape[-1]), values.dtype)
    for finish, merge in strips.levels:
        values = lax.optimization_barrier(values)
        total += sum(_take(values, indices) for indices in finish)
        values = sum(_take(values, indices) for indices in merge)
    return total


def _move_arcs(counts: Array, arc_list: ArcList, strips: Strips, ends: Int[Array, "2 positions"]) -> Array:
    """Move each head's arcs from its first end to its second; an end past the table moves nothing."""
    indices, weights = map(jnp.stack, _unfold(arc_list, strips))
    return counts.at[_read(arc_list.columns, indices), ends[:, None, strips.position]].add(
        jnp.stack([-weights, weights]), mode="drop"
    )


def _before(values: Array) -> Array:
    return jnp.cumsum(values, axis=0, dtype=values.dtype) - values


def _ones(bits: Array) -> Array:
    return lax.population_count(bits).astype(jnp.int32)


def _read(values: Array, indices: Array) -> Array:
    return values.at[indices].get(mode="clip", wrap_negative_indices=False)


def _take(values: Array, indices: Array) -> Array:
    return values.at[indices].get(mode="fill", fill_value=0, wrap_negative_indices=False)
