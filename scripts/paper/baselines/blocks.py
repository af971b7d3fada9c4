"""What IRM and CRMSBM share: a collapsed Gibbs sweep over the counts of links between blocks, and its chain."""

import functools
from collections import deque
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray
from scipy import stats

from paper.methods import Found, Task
from pypyip_jax.model.loops import add, get, native_loop, put, snapshot

FEWEST_SLOTS, SPARE_SLOTS = 32, 6
VOTING_SHARE = 0.1  # of the sweeps


class Graph(NamedTuple):
    """Each edge is two arcs. Arcs are sorted by head."""

    starts: Int[Array, "vertices+1"]
    heads: Int[Array, "arcs"]
    tails: Int[Array, "arcs"]
    edges: Int[Array, "arcs"]  # the edge that each is half of
    counts: Int[Array, "edges"]  # the links that each edge stands for

    @classmethod
    def of(cls, task: Task) -> Graph:
        order = np.argsort(task.edges.ravel(), kind="stable")
        starts = np.append(0, task.degrees.cumsum())
        parts = starts, task.edges.ravel()[order], task.edges.ravel()[order ^ 1], order // 2, np.ones(len(task.edges))
        return cls(*(jnp.asarray(part, jnp.int32) for part in parts))


class Counts(NamedTuple):
    """A block is held in a slot, and slots may be empty."""

    links: Int[Array, "slots slots"]  # symmetric; a link inside a block counts once
    sizes: Int[Array, "slots"]
    degrees: Int[Array, "slots"]


class Conditional(Protocol):
    """A vertex's log weight for each slot, given counts without it, is the sum of these terms."""

    def log_seat(self, counts: Counts, degree: Array) -> Float[Array, "slots"]:
        """Once."""

    def log_apart(self, counts: Counts, block: Array) -> tuple[Float[Array, "slots"], Float[Array, "slots"]]:
        """For each block, as if the vertex had no link there: the block's row and column of a blocks × slots table."""

    def log_links(self, counts: Counts, block: Array, earlier: Array, count: Array) -> Float[Array, "slots"]:
        """For each arc: `count` links to a block, after the vertex's `earlier` ones there."""


class Chain(Protocol):
    labels: Any
    slots: int

    def widen(self, slots: int) -> None: ...

    def step(self, key: PRNGKeyArray, sweep: int) -> None: ...

    def chances(self, pairs: np.ndarray) -> np.ndarray: ...


def sample(chain: Chain, task: Task) -> Found:
    """Each vertex gets the block that it is in most often in the last sweeps, which is less noisy than one draw."""
    last: deque[np.ndarray] = deque(maxlen=max(int(VOTING_SHARE * task.sweeps), 1))
    scores = []
    for sweep, key in enumerate(jax.random.split(jax.random.key(task.seed), task.sweeps)):
        if np.count_nonzero(np.bincount(chain.labels)) + SPARE_SLOTS > chain.slots:
            chain.widen(2 * chain.slots)
        chain.step(key, sweep)
        last.append(np.asarray(chain.labels))
        if task.is_scored(sweep):
            scores.append(chain.chances(task.pairs))
    return Found(stats.mode(last).mode, np.mean(scores, axis=0))


@functools.partial(jax.jit, static_argnames="slots")
def count(graph: Graph, labels: Int[Array, "vertices"], slots: int) -> Counts:
    cells = labels[graph.heads], labels[graph.tails]
    arcs = jnp.zeros((slots, slots), jnp.int32).at[cells].add(graph.counts[graph.edges])
    sizes = jnp.bincount(labels, length=slots).astype(jnp.int32)
    return Counts(arcs // (1 + jnp.eye(slots, dtype=jnp.int32)), sizes, arcs.sum(axis=1, dtype=jnp.int32))


@functools.partial(jax.jit, static_argnames="slots")
def sweep(
    key: PRNGKeyArray, graph: Graph, labels: Int[Array, "vertices"], conditional: Conditional, slots: int
) -> Int[Array, "vertices"]:
    """Redraw each label in turn."""
    arcs = jnp.column_stack([graph.tails, graph.counts[graph.edges]])
    inputs = graph.starts, arcs, jax.random.uniform(key, labels.shape, jnp.float32), conditional
    counts = count(graph, labels, slots)
    start = labels, counts, jax.vmap(conditional.log_apart, (None, 0))(counts, jnp.arange(slots))[0]
    return native_loop(jnp.int32(len(labels)), _visit, start, inputs, keep=lambda end: end[0])


def _visit(vertex: Array, state: tuple, starts: Array, arcs: Array, uniforms: Array, conditional: Conditional) -> tuple:
    labels, counts, apart = state
    span, nothing = (get(starts, vertex), get(starts, vertex + 1)), jnp.zeros_like(counts.sizes)

    def tally(arc: Array, by_block: Array) -> Array:
        return add(by_block, get(labels, get(arcs, arc)[0]), get(arcs, arc)[1])

    by_block = lax.fori_loop(*span, tally, nothing)

    def move(counts: Counts, apart: Array, block: Array, sign: int) -> tuple[Counts, Array]:
        counts = _join(counts, block, by_block, sign)
        row, column = snapshot(type(conditional).log_apart, conditional, counts, block)
        return counts, put(put(apart, block, row), block, column, axis=1)

    counts, apart = move(counts, apart, snapshot(get, labels, vertex), -1)

    def weigh(arc: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        (tail, links), (log_weights, earlier) = get(arcs, arc), carry
        block = get(labels, tail)
        return log_weights + conditional.log_links(counts, block, get(earlier, block), links), tally(arc, earlier)

    log_weights = conditional.log_seat(counts, by_block.sum())
    log_weights = lax.fori_loop(0, len(apart), lambda block, total: total + get(apart, block), log_weights)
    log_weights, _ = lax.fori_loop(*span, weigh, (log_weights, nothing))
    new = snapshot(_choose, log_weights, get(uniforms, vertex))
    return put(labels, vertex, new), *move(counts, apart, new, 1)


def _choose(log_weights: Array, uniform: Array) -> Array:
    """By the inverse of the distribution function, in a plain loop: a native loop cannot hold `cumsum`."""
    weights = jnp.exp(log_weights - log_weights.max())

    def spend(slot: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        (chosen, left), weight = carry, get(weights, slot)
        return jnp.where((left >= 0) & (weight > 0), slot.astype(jnp.int32), chosen), left - weight

    return lax.fori_loop(0, len(weights), spend, (jnp.int32(0), uniform * weights.sum()))[0]


def _join(counts: Counts, block: Array, by_block: Array, sign: int) -> Counts:
    row = snapshot(lambda links: get(links, block) + sign * by_block, counts.links)
    return Counts(
        put(put(counts.links, block, row), block, row, axis=1),
        add(counts.sizes, block, jnp.int32(sign)),
        add(counts.degrees, block, sign * by_block.sum(dtype=jnp.int32)),
    )
