"""An exact move between two modes, along a route that was learned beforehand.

A split-merge move holds all other communities fixed, so it fails where a new community also takes vertices from them.
A *route* gives each vertex its chances of a few communities in either mode. As few vertices move as those chances
allow, and Metropolis–Hastings accepts or rejects the whole. Any route is exact; a poor one is only rejected.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from pypyip_jax.model import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import compact
from pypyip_jax.model.density import log_joint, tally
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Likelihood

SOURCE, TARGET, PILOT = range(3)  # the first two are also every vertex's first options
AnyArray = Any  # routes are made and saved as NumPy's


class Route(NamedTuple):
    """A way for a group of vertices between a *source* community, in the first mode, and a *target*, in the second.

    Labels mean nothing from one draw to the next, so each community is named by an *anchor*: one of its vertices.
    A *pilot* in the group shows which mode the chain is in. If it is the target's anchor too, the first mode has no
    target: that is born and dies with the jump. Several routes add a first axis.
    """

    ends: Int[AnyArray, "3"]  # the source's anchor, the target's, and the pilot
    options: Int[AnyArray, "vertices options"]  # the anchors of the communities among which each vertex may move
    chances: Float[AnyArray, "2 vertices options"]  # in either mode; each row sums to 1


class JumpInfo(NamedTuple):
    """The diagnostics of some attempts to jump."""

    overflow: Bool[Array, ""]
    accepted: Int[Array, ""]
    log_ratio: Float[Array, ""]  # of the last attempt


def jump(
    key: PRNGKeyArray,
    labels: Int[Array, "vertices"],
    log_density: Float[Array, ""],
    arcs: Arcs,
    routes: Route,
    count: ArrayLike,
    hyperparameters: Hyperparameters,
    *,
    attempts: ArrayLike,
    capacity: int | None,
    likelihood: Likelihood,
) -> tuple[Int[Array, "vertices"], JumpInfo]:
    """Try random ones of the first `count` routes. This leaves p(z | X, hyperparameters) invariant.

    `log_density` is the labels' `log_joint`, which a chain knows from its last draw.
    """
    slots, wide = capacity or len(labels) + 1, hyperparameters.astype(float)

    def attempt(number: Array, carry: tuple[Array, Array, JumpInfo]) -> tuple[Array, Array, JumpInfo]:
        labels, log_density, info = carry
        route_key, move_key, accept_key = jax.random.split(jax.random.fold_in(key, number), 3)
        chosen = jax.random.randint(route_key, (), 0, count, jnp.int32)
        new, log_hastings = _propose(move_key, labels, arcs, jax.tree.map(lambda each: each[chosen], routes))
        overflow = jnp.isfinite(log_hastings) & (new.max() >= slots)
        new = compact(arcs, new, slots)
        proposed = log_joint(tally(arcs, new, capacity, likelihood=likelihood), wide)
        log_ratio = proposed - log_density + log_hastings
        accepts = ~overflow & (-jax.random.exponential(accept_key) < log_ratio)
        info = JumpInfo(info.overflow | overflow, info.accepted + accepts, log_ratio)
        return jnp.where(accepts, new, labels), jnp.where(accepts, proposed, log_density), info

    info = JumpInfo(jnp.bool_(False), jnp.int32(0), jnp.array(-jnp.inf, float))
    labels, _, info = lax.fori_loop(0, attempts, attempt, (compact(arcs, labels, capacity), log_density, info))
    return labels, info


def _propose(key: PRNGKeyArray, labels: Array, arcs: Arcs, route: Route) -> tuple[Array, Float[Array, ""]]:
    """Labels at the route's other end, and the log of the reverse proposal's chance over this one's."""
    (source, target, pilot), is_mortal = labels[route.ends], route.ends[TARGET] == route.ends[PILOT]
    goes_back = pilot != source
    target = jnp.where(is_mortal & ~goes_back, labels.max() + 1, target)
    slots = labels[route.options].at[:, TARGET].set(target)
    same = slots[:, :, None] == slots[:, None]  # two anchors may be in one community just now
    both = (route.chances[:, :, None] * (same & ~jnp.tril(same, -1).any(axis=2, keepdims=True))).sum(axis=-1)
    now, then = jnp.where(goes_back, both[::-1], both)

    def at(chances: Array, labels: Array) -> Array:
        return (chances * (slots == labels[:, None])).sum(axis=1)

    # A maximal coupling: leave only what has lost in chance, and only for what has gained.
    seeds, tags = noise.vertex_seeds(key, len(labels)), jnp.arange(slots.shape[1] + 1, dtype=jnp.int32)
    waits = noise.exponential(noise.random_bits(seeds, tags), now.dtype)
    free = (slots == labels[:, None]).any(axis=1) & arcs.present
    leaves = free & (jnp.exp(-waits[:, -1]) * at(now, labels) > at(then, labels))
    option = jnp.argmax((then - now) / waits[:, :-1], axis=1, keepdims=True)
    new = jnp.where(leaves, jnp.take_along_axis(slots, option, axis=1)[:, 0], labels)
    log_hastings = jnp.where(free, jnp.log(at(now, labels) / at(then, new)), 0).sum()

    # The way back must find the same communities, with the pilot at the other end and no dead one's members left.
    reversible = (new[route.options].at[:, TARGET].set(target) == slots).all() & (new[route.ends[SOURCE]] == source)
    reversible &= (source != target) & (is_mortal | (new[route.ends[TARGET]] == target))
    reversible &= ~goes_back | (pilot == target)
    reversible &= new[route.ends[PILOT]] == jnp.where(goes_back, source, target)
    reversible &= ~(is_mortal & goes_back & ((new == target) & arcs.present).any())
    if arcs.known is not None:
        groups, sides = arcs.known
        anchors = jnp.take_along_axis(route.options, option, axis=1)[:, 0]
        reversible &= ~(leaves & ((groups >= 0) | (sides != sides[anchors]))).any()
    return new, jnp.where(reversible & ~jnp.isnan(log_hastings), log_hastings, -jnp.inf)
