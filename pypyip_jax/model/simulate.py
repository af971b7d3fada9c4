"""Draws from the model, from the hyperparameters down to the arcs."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from pypyip_jax.model.density import Hyperparameters


def simulate_hyperparameters(key: PRNGKeyArray) -> Hyperparameters:
    """α and β from Gamma(1, 1), and θ from Beta(1, 1)."""
    gamma_key, beta_key = jax.random.split(key)
    alpha, beta = jax.random.exponential(gamma_key, (2,))
    return Hyperparameters(alpha, jax.random.uniform(beta_key), beta)


def simulate_labels(
    key: PRNGKeyArray, vertices: int, alpha: Float[Array, ""], theta: Float[Array, ""]
) -> Int[Array, "vertices"]:
    """A Pitman–Yor partition, numbered in order of appearance.

    The seat n_j − θ is 1 − θ for the community, and 1 for each member but its founder. So a vertex opens a
    community, picks one uniformly, or follows a uniformly picked joiner, and each step takes constant time.
    """

    def seat(carry: tuple[Array, Array], step: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
        (joined, communities), (seated, (kind, pick)) = carry, step
        mass, joiners = kind * (alpha + seated), seated - communities
        follower = joined[(pick * joiners).astype(jnp.int32)]
        label = jnp.where(mass < joiners, follower, (pick * communities).astype(jnp.int32))
        opens = mass >= seated - theta * communities
        label = jnp.where(opens, communities, label)
        return (joined.at[joiners].set(label), communities + opens), label

    steps = jnp.arange(vertices, dtype=jnp.int32), jax.random.uniform(key, (vertices, 2))
    return lax.scan(seat, (jnp.zeros(vertices, jnp.int32), jnp.int32(0)), steps)[1]


def simulate_tails(
    key: PRNGKeyArray, labels: Int[Array, "vertices"], heads: Int[Array, "arcs"], columns: int, beta: Float[Array, ""]
) -> Int[Array, "arcs"]:
    """The column of each arc, given its head.

    With the pattern integrated out, a community's arcs follow a Pólya urn: each picks a uniform column with
    weight Lβ, or repeats one of the community's earlier arcs. No pattern is ever built.
    """
    urn_key, copy_key, column_key = jax.random.split(key, 3)
    order = jnp.argsort(labels[heads])
    community, place = labels[heads][order], jnp.arange(len(heads))
    first = jnp.searchsorted(community, community)
    repeats = jax.random.uniform(urn_key, place.shape) * (columns * beta + place - first) < place - first
    source = jnp.where(repeats, jax.random.randint(copy_key, place.shape, first, place), place)
    source = lax.while_loop(lambda source: jnp.any(source != source[source]), lambda source: source[source], source)
    picked = jax.random.randint(column_key, place.shape, 0, columns, jnp.int32)
    return jnp.zeros_like(picked).at[order].set(picked[source])
