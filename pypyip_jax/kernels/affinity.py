"""What the affinity model adds to a parallel pass: the tails' labels, and each vertex's own columns."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from pypyip_jax.kernels.blocks import InnerArcs
from pypyip_jax.kernels.corrections import read
from pypyip_jax.model.arcs import Tails
from pypyip_jax.model.conditional import log_welcome
from pypyip_jax.model.hyperparameters import Hyperparameters

NO_SLOT, EVERY_SLOT = -1, -2


def tail_slots(
    tails: Tails, labels: Array, columns: Int[Array, "width strips"], heads: Int[Array, "strips"]
) -> Int[Array, "width strips"]:
    """Where each arc's tail is. That of a self-loop is inside wherever its head goes."""
    vertices = read(tails.vertices, columns)
    return jnp.where(vertices == heads, EVERY_SLOT, jnp.where(vertices >= 0, read(labels, vertices), NO_SLOT))


def betas(
    tails: Int[Array, "width strips"], slots: Array, hyperparameters: Hyperparameters
) -> list[Float[Array, "strips capacity"]]:
    """b_js, from `tail_slots`."""
    return [hyperparameters.beta_where((slots == row[:, None]) | (row[:, None] == EVERY_SLOT)) for row in tails]


def own_counts(
    tails: Tails, counts: Array, members: Array, own: Bool[Array, "positions capacity"]
) -> Int[Array, "positions layers capacity"]:
    """The arcs from each slot to each member's own columns, less its self-loops."""
    columns, loops = read(tails.own_columns, members), read(tails.own_loops, members)
    return jnp.where(columns[..., None] >= 0, read(counts, columns), 0) - own[:, None] * loops[..., None]


def welcome(
    counts: Int[Array, "positions layers capacity"],
    inner: InnerArcs | None,
    old: Array,
    new: Array,
    hyperparameters: Hyperparameters,
) -> Float[Array, "positions capacity"]:
    """Each member's `log_welcome`, once the members before it have made their guessed moves."""
    if inner is not None:
        ends = jnp.stack([old[inner.head_positions], new[inner.head_positions]])
        counts = counts.at[inner.tail_positions, inner.layers, ends].add(jnp.stack([-inner.weights, inner.weights]))
    return log_welcome(counts, hyperparameters).sum(axis=1)
