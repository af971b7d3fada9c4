"""Random bonds between the members of each community, and the clusters that they make.

A cluster is named after its lowest vertex.
"""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt32

from pypyip_jax.model import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import ends_inside
from pypyip_jax.model.loops import get, native_loop, put, snapshot


def draw_bonds(seed: UInt32[Array, "2"], labels: Array, arcs: Arcs, rate: Float[Array, ""]) -> Bool[Array, "arcs"]:
    """Bond each arc inside a community with chance 1 − exp(−rate · its weight)."""
    waits = noise.exponential(noise.random_bits(seed, jnp.arange(len(arcs.heads), dtype=jnp.int32)), rate.dtype)
    return ends_inside(arcs, labels) & (waits < rate * arcs.weights.astype(rate.dtype))


def clusters_in_turn(bonds: Bool[Array, "arcs"], arcs: Arcs) -> Int[Array, "vertices"]:
    """Each vertex's cluster, by union-find in a native loop."""
    vertices = jnp.arange(len(arcs.degrees), dtype=jnp.int32)
    inputs = arcs.heads, jnp.where(bonds, arcs.tail_of_each, -1)
    return _roots(native_loop(arcs.column_starts[-1], _unite, vertices, inputs, keep=lambda parents: parents))


def clusters_at_once(bonds: Bool[Array, "arcs"], arcs: Arcs) -> Int[Array, "vertices"]:
    """Each vertex's cluster, by rounds in which every cluster joins the lowest of those bonded to it."""
    ends = jnp.stack([arcs.heads, jnp.where(bonds, arcs.tail_of_each, arcs.heads)])

    def join(clusters: Array) -> Array:
        return _roots(clusters.at[clusters[ends].max(axis=0)].min(clusters[ends].min(axis=0)))

    vertices = jnp.arange(len(arcs.degrees), dtype=jnp.int32)
    return lax.while_loop(lambda clusters: jnp.any(clusters[ends[0]] != clusters[ends[1]]), join, vertices)


def _unite(arc: Array, parents: Array, heads: Array, tails: Array) -> Array:
    """Join the trees of an arc's ends. Each step points a vertex lower, so paths shorten as they go (Rem's method)."""

    def step(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        one, other, parents = carry
        above_one, above_other = snapshot(lambda parents: (get(parents, one), get(parents, other)), parents)
        higher, lower = jnp.where(above_one > above_other, one, other), jnp.minimum(above_one, above_other)
        return jnp.maximum(above_one, above_other), lower, put(parents, higher, lower)

    head, tail = get(heads, arc), get(tails, arc)
    return lax.while_loop(lambda carry: carry[0] != carry[1], step, (head, jnp.where(tail < 0, head, tail), parents))[2]


def _roots(parents: Int[Array, "vertices"]) -> Int[Array, "vertices"]:
    """The root of each vertex's tree, by pointer jumping."""
    return lax.while_loop(lambda parents: jnp.any(parents[parents] != parents), lambda up: up[up], parents)
