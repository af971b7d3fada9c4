"""Move whole clusters of vertices among their neighbours' communities. For the search alone.

With one vertex in each cluster this is a sweep, and with one community in each it merges. Clusters wait in a queue.
While the anneal lasts each comes round again and again; after it, only when a neighbour has moved.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int, UInt32

from pypyip_jax.kernels.cluster_turn import NO_MEMBER, Communities, Members, Rules, enrol, holds_known, redraw
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import compact
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.loops import get, native_loop, put, snapshot
from pypyip_jax.model.stores.sums import Sums
from pypyip_jax.model.sums import SumsLikelihood


class Anneal(NamedTuple):
    """So many sweeps from one temperature to another, and then at most `greedy` sweeps' worth of greedy moves.

    The log prior counts with the weight `prior`. If clusters `must_join`, one stays alone only for want of a neighbour.
    """

    hottest: float = 0.0
    coolest: float = 0.0
    sweeps: float = 0.0
    greedy: float = 4.0
    prior: float = 1.0
    must_join: bool = False


class _Queue(NamedTuple):
    """The clusters that wait for a turn, in a ring."""

    ring: Int[Array, "vertices+1"]
    waiting: Bool[Array, "vertices"]  # by cluster; for ever, if it may not move
    first: Int[Array, ""]
    end: Int[Array, ""]

    def after(self, place: Array) -> Array:
        return jnp.where(place + 1 < len(self.ring), place + 1, 0)

    def pushed(self, cluster: Array, wanted: Array) -> "_Queue":
        """The queue with this cluster at its end, if that is `wanted` and it is not waiting yet."""
        was_waiting = snapshot(get, self.waiting, cluster)
        end = jnp.where(wanted & ~was_waiting, self.after(self.end), self.end)
        return _Queue(
            put(self.ring, self.end, cluster), put(self.waiting, cluster, was_waiting | wanted), self.first, end
        )


def move_clusters(
    seed: UInt32[Array, "2"],
    labels: Int[Array, "vertices"],
    clusters: Int[Array, "vertices"],
    parents: Int[Array, "vertices"],
    arcs: Arcs,
    hyperparameters: Hyperparameters,
    anneal: Anneal,
    *,
    likelihood: SumsLikelihood,
) -> Int[Array, "vertices"]:
    """Anneal a partition by moving whole clusters. One that holds a vertex with a known label stays where it is.

    Args:
        seed: The source of randomness.
        labels: Each vertex's community, numbered from 0 with no gaps.
        clusters: Each vertex's cluster, numbered likewise. Each lies within a community.
        parents: A coarser partition, whose parts no community may mix.
        arcs: The network.
        hyperparameters: α, θ and the model's own.
        anneal: The temperatures and the length of the anneal.
        likelihood: The model.

    Returns:
        The new labels, numbered from 0 with no gaps.
    """
    sums, ring = Sums.of(likelihood, arcs), jnp.arange(len(labels) + 1, dtype=jnp.int32)
    queue = _Queue(ring, holds_known(clusters, arcs), jnp.int32(0), jnp.int32(0))
    nobody = jnp.full((2, len(labels)), NO_MEMBER, jnp.int32)
    start: tuple = Communities.of(labels, parents, arcs, sums), queue, *nobody
    inputs = clusters, Rules(seed, arcs, sums, hyperparameters, None, anneal.prior, anneal.must_join), anneal
    moved = native_loop(jnp.minimum(arcs.vertex_count, 1), _work_off, start, inputs, lambda end: end[0].labels)
    return compact(arcs, moved, len(ring))


def _work_off(_: Array, start: tuple, clusters: Array, rules: Rules, anneal: Anneal) -> tuple:
    """List each cluster's members, put all clusters in the queue, and give them their turns."""

    def list_member(vertex: Array, carry: tuple[Array, Array, _Queue]) -> tuple[Array, Array, _Queue]:
        cluster = get(clusters, vertex)
        firsts, nexts, following = enrol(vertex, cluster, *carry[:2])
        return firsts, nexts, carry[2].pushed(cluster, following == NO_MEMBER)

    partition, queue, firsts, nexts = start
    firsts, nexts, queue = lax.fori_loop(jnp.int32(0), rules.arcs.vertex_count, list_member, (firsts, nexts, queue))
    annealed, most = (
        (sweeps * queue.end).astype(jnp.int32) for sweeps in (anneal.sweeps, anneal.sweeps + anneal.greedy)
    )

    def take_turn(carry: tuple[Array, Communities, _Queue]) -> tuple[Array, Communities, _Queue]:
        turn, partition, queue = carry
        cluster, is_annealing = snapshot(get, queue.ring, queue.first), turn < annealed
        progress = turn.astype(jnp.float32) / jnp.maximum(annealed, 1).astype(jnp.float32)
        temperature = jnp.where(is_annealing, anneal.hottest + (anneal.coolest - anneal.hottest) * progress, 0)
        members = Members(get(firsts, cluster), nexts)
        partition, old, new = redraw(partition, members, rules, turn, temperature)
        queue = queue._replace(waiting=put(queue.waiting, cluster, is_annealing), first=queue.after(queue.first))
        queue = queue._replace(
            ring=put(queue.ring, queue.end, cluster), end=jnp.where(is_annealing, queue.after(queue.end), queue.end)
        )

        def wake(other: Array, _: Array, queue: _Queue) -> _Queue:
            return queue.pushed(get(clusters, other), get(partition.labels, other) != new)

        movers = members._replace(first=jnp.where(is_annealing | (new == old), NO_MEMBER, members.first))
        return turn + 1, partition, movers.over_links(rules, wake, queue)

    def goes_on(carry: tuple[Array, Communities, _Queue]) -> Array:
        return (carry[0] < most) & (carry[2].first != carry[2].end)

    return *lax.while_loop(goes_on, take_turn, (jnp.int32(0), partition, queue))[1:], firsts, nexts
