"""Draws from the model, given its hyperparameters."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.paper import PAPER


def simulate_labels(
    key: PRNGKeyArray, vertices: int, alpha: Float[Array, ""], theta: Float[Array, ""]
) -> Int[Array, "vertices"]:
    """Draw a partition from the Pitman–Yor prior.

    The seat n_j − θ is 1 − θ for the community, and 1 for each member but its founder. So a vertex opens a
    community, picks one uniformly, or follows a uniformly picked joiner, and each step takes constant time.

    Args:
        key: The source of randomness.
        vertices: How many labels to draw.
        alpha: The concentration α.
        theta: The discount θ.

    Returns:
        Each vertex's label, numbered in order of appearance.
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
    key: PRNGKeyArray,
    labels: Int[Array, "vertices"],
    heads: Int[Array, "arcs"],
    columns: int,
    hyperparameters: Hyperparameters,
    *,
    seen: Int[Array, "arcs"] | None = None,
    column_labels: Int[Array, "columns"] | None = None,
    likelihood: Likelihood = PAPER,
) -> Int[Array, "arcs"]:
    """Draw the column of each arc, given its head.

    With the pattern integrated out, a community's arcs follow a Pólya urn: each picks a column by b_js with
    weight B_j, or repeats one of the community's earlier arcs. No pattern is ever built.

    Args:
        key: The source of randomness.
        labels: The partition.
        heads: The head of each arc.
        columns: The number of columns, L.
        hyperparameters: The model's own; α and θ do not matter.
        seen: The columns that these arcs have in the data. They go in the urns first, for the posterior predictive.
        column_labels: The community of each column's tail, or −1. The paper's model does without.
        likelihood: The model, which gives b_js.

    Returns:
        A column for each of the `heads`.
    """
    likelihood.check(hyperparameters)
    urn_key, copy_key, column_key = jax.random.split(key, 3)
    community = labels[heads if seen is None else jnp.tile(heads, 2)]
    mass, picked = likelihood.draw_columns(column_key, community, columns, column_labels, hyperparameters)
    order, place = jnp.argsort(community), jnp.arange(len(community))
    first = jnp.searchsorted(community[order], community[order])
    repeats = jax.random.uniform(urn_key, place.shape) * (mass[order] + place - first) < place - first
    if seen is not None:
        picked, repeats = picked.at[: len(seen)].set(seen), repeats & (order >= len(seen))
    source = jnp.where(repeats, jax.random.randint(copy_key, place.shape, first, place), place)
    source = lax.while_loop(lambda source: jnp.any(source != source[source]), lambda source: source[source], source)
    return jnp.zeros_like(picked).at[order].set(picked[order[source]])[-len(heads) :]
