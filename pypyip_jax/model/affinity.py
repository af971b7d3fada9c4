"""The affinity model: the paper's, with b_js = β_in if the tail of column s is in community j, and β otherwise.

    p(X | z, β, β_in) = [ Π_j Π_s b_js^(N_js) / B_j^(T_j) ]^w

A vertex that joins j also changes B_j, and turns b from β to β_in on its own columns. Each of the paper's stores is
refined here to see both.
"""

import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int

from pypyip_jax.model.arcs import Arcs, Columns
from pypyip_jax.model.counts import Histogram, cell_histogram, cells, ends_inside, repeatable_sum, sizes_and_totals
from pypyip_jax.model.hyperparameters import UNIT_GAMMA, Hyperparameter, Hyperparameters
from pypyip_jax.model.likelihood import Labels, Likelihood
from pypyip_jax.model.loops import get, read, snapshot
from pypyip_jax.model.paper import FIRST_BETA, PAPER, Paper
from pypyip_jax.model.special import LogRisings, log_gamma_ratio, namespace_of
from pypyip_jax.model.stores.block_counts import BlockCounts, Unfolded
from pypyip_jax.model.stores.block_layout import by_block, lay_out, never_empty, places_in
from pypyip_jax.model.stores.cell_cuts import CellCuts
from pypyip_jax.model.stores.cell_lists import CellLists, boost
from pypyip_jax.model.stores.cell_merges import CellMerges
from pypyip_jax.model.stores.count_table import CountTable
from pypyip_jax.model.stores.interfaces import Block
from pypyip_jax.model.stores.neighbours import Neighbours
from pypyip_jax.model.stores.visit import Visit

MEANING = "β_in holds for the community's own members, and β for everyone else."
# The search's values of β_in / β.
FIRST_AFFINITIES, KICK_AFFINITIES, AFFINITY_KICK_CHANCE = (1, 100), (1, 30, 1000), 0.4
NO_SLOT, EVERY_SLOT = -1, -2


def concentration(inside: Any, hyperparameters: Hyperparameters) -> Any:
    """The Dirichlet concentration b_js: β_in where the column's tail is inside the community, and β elsewhere."""
    return namespace_of(inside).where(inside, hyperparameters.beta_in, hyperparameters.beta)


def log_incoming(counts: Any, hyperparameters: Hyperparameters) -> Any:
    """What N arcs to a column gain when its tail joins their community: log β_in^(N) / β^(N), plus a constant."""
    beta, beta_in, counts = hyperparameters.beta, hyperparameters.beta_in, counts.astype(hyperparameters.dtype)
    return log_gamma_ratio(counts + beta, counts + beta_in, beta_in - beta)


def log_incoming_gain(counts: Any, hyperparameters: Hyperparameters) -> Any:
    """What N arcs to a column gain when its tail joins their community: log β_in^(N) / β^(N), and 0 for no arcs."""
    arrays = namespace_of(counts)
    gain = log_incoming(counts, hyperparameters) - log_incoming(arrays.zeros((), arrays.int32), hyperparameters)
    return arrays.where(counts > 0, gain, 0)


class _Table(CountTable):
    """The dense table of counts, with β_in on inside columns and the gain of the vertex's incoming arcs."""

    def concentration(self, visit: Visit, column: Array, slots: Array) -> Array:
        tail_slot, is_loop = visit.tail_of(column)
        return concentration((slots == tail_slot) | is_loop, visit.hyperparameters)

    def evidence(self, visit: Visit, slots: Array) -> Array:
        def add_incoming(column: Array, loop: Array, evidence: Array) -> Array:
            counts = self.seen(visit, column, loop, slots)
            return evidence + jnp.where(column >= 0, log_incoming(counts, visit.hyperparameters), 0)

        return visit.over_own_columns(add_incoming, super().evidence(visit, slots))

    def touch(self, visit: Visit, column: Array) -> Array:
        return super().touch(visit, column) | (visit.tail_of(column)[0] + 1)


class _Lists(CellLists):
    """The cell lists, with β_in on inside columns and the gain of the vertex's incoming arcs."""

    def tabulate(self, counts: Array, hyperparameters: Hyperparameters) -> Array:
        """Three tables by count, end to end: an arc's boost outside, its boost inside, and `log_incoming_gain`."""
        inside = boost(counts, jnp.int32(1), hyperparameters.beta_in, repeats=False)
        outside = super().tabulate(counts, hyperparameters)
        return jnp.hstack([outside, inside, log_incoming_gain(counts, hyperparameters)])

    def add_arc(self, visit: Visit, column: Array, weight: Array, found: Neighbours) -> Neighbours:
        hyperparameters, (tail_slot, is_loop) = visit.hyperparameters, snapshot(visit.tail_of, column)

        def boost_of(slot: Array, count: Array) -> Array:
            inside = (slot == tail_slot) | is_loop
            if visit.arcs.repeats:
                return boost(count, weight, concentration(inside, hyperparameters), repeats=True)
            return get(self.by_count, count + inside * (len(self.by_count) // 3))

        one = jnp.log(hyperparameters.beta_in / hyperparameters.beta)
        gain = log_incoming_gain(weight, hyperparameters) if visit.arcs.repeats else one
        found = found.add(tail_slot, jnp.where((tail_slot >= 0) & ~is_loop, gain, 0))
        return self.add_cells(visit, column, weight, boost_of, found)

    def find_neighbours(self, visit: Visit) -> Neighbours:
        def gain_of(_: Array, count: Array) -> Array:
            if visit.arcs.repeats:
                return log_incoming_gain(count, visit.hyperparameters)
            return get(self.by_count, count + 2 * (len(self.by_count) // 3))

        def add_incoming(column: Array, loop: Array, found: Neighbours) -> Neighbours:
            return self.add_cells(visit, column, loop, gain_of, found)

        return visit.over_own_columns(add_incoming, super().find_neighbours(visit))

    def bound_fails(self, hyperparameters: Hyperparameters) -> Any:
        return hyperparameters.beta_in < hyperparameters.beta


class _InnerArcs(NamedTuple):
    """The arcs to a later member of their block, whose own columns they change. Padding has weight 0."""

    head_positions: Int[Array, "inner"]
    tail_positions: Int[Array, "inner"]
    layers: Int[Array, "inner"]
    weights: Int[Array, "inner"]


class _Blocks(BlockCounts):
    """The parallel sweep's counts, corrected also for arcs between two members of a block.

    The `extra` of a block's layout is its `_InnerArcs`. That of all blocks is each shared arc's earlier tail.
    """

    def concentrations(self, block: Block, arcs: Unfolded, guess: Array | None) -> list[Array]:
        tails = read(block.arcs.tails.vertices, arcs.columns)
        slots = jnp.where(tails >= 0, read(block.labels, tails), NO_SLOT)
        # The tail of a self-loop is inside wherever its head goes.
        slots = jnp.where(tails == block.members[arcs.strips.position], EVERY_SLOT, slots)
        if guess is not None:
            positions = read(block.common.extra, arcs.indices)
            slots = jnp.where(positions >= 0, read(guess, positions), slots)
        every = jnp.arange(block.own.shape[1], dtype=jnp.int32)
        return [concentration((every == row) | (row == EVERY_SLOT), block.hyperparameters) for row in slots[..., None]]

    def enter(self, block: Block, noise: Array) -> tuple[Callable, Callable]:
        (outgoing, leave), inner = super().enter(block, noise), block.layout.extra
        columns, loops = (read(values, block.members) for values in block.arcs.tails[1:3])
        own = jnp.where(columns[..., None] >= 0, read(self.counts, columns), 0) - block.own[:, None] * loops[..., None]

        def evidence(guess: Array) -> Float[Array, "positions capacity"]:
            counts = own
            if inner is not None:
                ends = jnp.stack([block.old[inner.head_positions], guess[inner.head_positions]])
                amounts = jnp.stack([-inner.weights, inner.weights])
                counts = own.at[inner.tail_positions, inner.layers, ends].add(amounts)
            return outgoing(guess) + log_incoming(counts, block.hyperparameters).sum(axis=1)

        return evidence, leave


class _Cuts(CellCuts):
    """The counts of communities cut in two, where β_in holds only in the half that keeps a column's tail."""

    def concentration(self, arcs: Arcs, halves: Array, hyperparameters: Hyperparameters) -> Array:
        return concentration(ends_inside(arcs, self.labels) & halves[..., arcs.tail_of_each], hyperparameters)

    def preference(self, arcs: Arcs, second: Array, hyperparameters: Hyperparameters) -> Array:
        by_cell = jnp.diff(log_incoming(self.halved(arcs, second), hyperparameters), axis=0)[0]
        by_arc = self.share(arcs, by_cell * ends_inside(arcs, self.labels))
        incoming = repeatable_sum(by_arc, arcs.tail_of_each, len(second)).astype(hyperparameters.dtype)
        return incoming + super().preference(arcs, second, hyperparameters)

    def staying_and_leaving(self, arcs: Arcs, second: Array) -> Array:
        counts = self.halved(arcs, second)
        return jnp.where(second[arcs.tail_of_each], counts[::-1], counts)  # the half with the tail keeps the cell's b


class _Merges(CellMerges):
    """The counts for a hierarchy, which also follow the community of each column's tail."""

    def __init__(self, arcs: Arcs, labels: np.ndarray, hyperparameters: Hyperparameters) -> None:
        super().__init__(arcs, labels, hyperparameters)
        self.owners = np.append(labels, [self.count])[np.asarray(arcs.tails.vertices)]  # of each column

    def concentration(self, community: int, columns: np.ndarray, others: np.ndarray) -> np.ndarray:
        owners = self.owners[columns]
        return concentration((owners == community) | (owners == others), self.hyperparameters)

    def gains(self, community: int) -> np.ndarray:
        def incoming(cells: np.ndarray, by: np.ndarray) -> np.ndarray:
            gains = log_incoming_gain(self.by_column.data[cells], self.hyperparameters)
            return np.bincount(by, gains, self.count + 1)[:-1]

        cells, columns = self.cells_in(self.columns_of[community])
        own = self.by_column.indices[cells] == community
        inward = self.cells_in(np.flatnonzero(self.owners == community))[0]
        changes = incoming(cells[own], self.owners[columns[own]]) + incoming(inward, self.by_column.indices[inward])
        return changes + super().gains(community)

    def merge(self, kept: int, gone: int) -> None:
        super().merge(kept, gone)
        self.owners[self.owners == gone] = kept


class Affinity(Paper):
    """The affinity model: the paper's, with a second concentration for the links inside a community.

    So it learns whether links stay inside communities or avoid them. Its hyperparameters are `beta` and `beta_in`.
    It is raised to the `power` of `Arcs.from_matrix`, which should be ½ where each link is counted from both ends.

    Examples:
        >>> Affinity().priors().free
        ['alpha', 'theta', 'beta', 'beta_in']
    """

    name = "affinity"
    hyperparameters: ClassVar = Paper.hyperparameters | {
        "beta_in": Hyperparameter(UNIT_GAMMA, 1.0, "β_in", (1e-9, 1e6), (1e-4, math.inf), (-20, -9, 7), MEANING)
    }
    description = (
        "We used the affinity variant of pypyip-jax, in which links inside a community have their own "
        "concentration, β_in; its target is a composite posterior."
    )
    is_generative, needs_tails = False, True
    seeded_by = (PAPER,)  # weak structure is hard to seed on halved evidence
    cheap_fine_start = 1e6  # its coarse partitions are sturdy
    Table, Lists, Blocks, Cuts, Merges = _Table, _Lists, _Blocks, _Cuts, _Merges
    mass, draw_columns = Likelihood.mass, Likelihood.draw_columns  # the paper's take a shortcut

    def summarise(self, arcs: Arcs, labels: Labels, capacity: int) -> Any:
        numbers, inside = cells(arcs, labels, capacity), arcs.weights * ends_inside(arcs, labels)
        sizes, totals = sizes_and_totals(arcs, labels, capacity)
        counts = (cell_histogram(arcs, numbers, weights) for weights in (arcs.weights - inside, inside))
        return *counts, *_joint_histogram(totals, sizes, arcs.total_bound + len(labels)), arcs.all_columns

    def log_marginal(self, statistics: Any, hyperparameters: Hyperparameters) -> LogRisings:
        outside, inside, totals, sizes, columns = statistics
        terms = (
            (hyperparameters.beta, *outside),
            (self.mass(sizes.values, columns, hyperparameters), totals.values, -totals.frequencies),
            (hyperparameters.beta_in, *inside),
        )
        return LogRisings(*((base, factors, powers * columns.power) for base, factors, powers in terms))

    def power(self, columns: Columns) -> Any:
        return columns.power

    def log_joining(
        self, sizes: Array, totals: Array, degree: Array, columns: Columns, hyperparameters: Hyperparameters
    ) -> Array:
        totals, degree = totals.astype(hyperparameters.dtype), degree.astype(hyperparameters.dtype)
        mass, joined = (self.mass(each, columns, hyperparameters) for each in (sizes, sizes + 1))
        growth = columns.layers * (hyperparameters.beta_in - hyperparameters.beta)
        with_arcs = log_gamma_ratio(mass + totals, joined + totals + degree, growth + degree)
        return log_gamma_ratio(mass, joined, growth) - with_arcs

    def block_layout(self, arcs: Arcs, members: np.ndarray, *, exact: bool) -> tuple[Any, Any]:
        if not exact:
            return super().block_layout(arcs, members, exact=False)
        heads, columns, weights = arcs.listed()
        (block, position), tails = places_in(members), np.asarray(arcs.tails.vertices)[columns]
        together = block[heads] == block[tails]
        later = np.flatnonzero(together & (position[heads] < position[tails]))
        layers = (np.asarray(arcs.tails.own_columns)[tails[later]] == columns[later, None]).argmax(axis=1)
        inner = position[heads[later]], position[tails[later]], layers, weights[later]
        earlier = np.where(together & (position[tails] < position[heads]), position[tails], -1)
        layout, common, shared = lay_out(arcs, members, exact=True, also_shared=earlier >= 0)
        layout = layout._replace(extra=_InnerArcs(*by_block(inner, block[heads[later]], len(members))))
        return layout, common._replace(extra=never_empty(earlier[shared]))

    def concentrations(self, hyperparameters: Hyperparameters) -> tuple[Any, Any]:
        return hyperparameters.beta_in, hyperparameters.beta

    def search_start(self, arcs: Arcs, generator: np.random.Generator, *, fine: bool) -> dict[str, Any]:
        start = super().search_start(arcs, generator, fine=fine)
        return start | {"beta_in": start["beta"] * generator.choice(FIRST_AFFINITIES)}

    def kicked(self, hyperparameters: Hyperparameters, generator: np.random.Generator) -> Hyperparameters:
        kicked = super().kicked(hyperparameters, generator)
        if generator.random() < AFFINITY_KICK_CHANCE:
            return kicked.replace(beta_in=kicked.beta * generator.choice(KICK_AFFINITIES))
        return kicked

    def revived(self, hyperparameters: Hyperparameters, communities: np.ndarray, vertices: int) -> Hyperparameters:
        # One community leaves β free, and lone vertices β_in. Both would go to 0.
        beta = np.where(communities == 1, FIRST_BETA, hyperparameters.beta)
        beta_in = np.where((communities == 1) | (communities > 0.9 * vertices), beta, hyperparameters.beta_in)
        return hyperparameters.replace(beta=beta, beta_in=beta_in)


def _joint_histogram(totals: Array, sizes: Array, sum_bound: int) -> tuple[Histogram, Histogram]:
    """The histogram of distinct pairs (total, size), as two histograms with the same bins.

    Pairs that sum to s at most number s²/2, and their sums add up to s³/3, which bounds the bins.
    """
    bins = math.ceil((3 * sum_bound) ** (2 / 3) / 2) + 1
    if len(totals) <= bins:
        return Histogram(totals, jnp.minimum(totals, 1)), Histogram(sizes, jnp.minimum(totals, 1))
    pairs = jnp.stack(lax.sort((totals, sizes), num_keys=2))
    place = jnp.cumsum((pairs != jnp.roll(pairs, 1, axis=1)).any(axis=0).at[0].set(False), dtype=jnp.int32)
    totals, sizes = jnp.zeros((2, bins), jnp.int32).at[:, place].max(pairs)
    frequencies = jax.ops.segment_sum(jnp.minimum(pairs[0], 1), place, bins)
    return Histogram(totals, frequencies), Histogram(sizes, frequencies)
