"""The conditional of one label, which every schedule shares.

p(z_r = j | rest) ∝ seat_j · Γ(Lβ + T_j) / Γ(Lβ + T_j + d_r) · Π_s Γ(N_js + β + x_rs) / Γ(N_js + β)

Every statistic leaves the vertex r out. All arguments broadcast, with slots on the last axis.
"""

import functools
import operator
from collections.abc import Sequence

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from pypyip_jax.model.density import Hyperparameters
from pypyip_jax.model.special import log_rising

# One log serves the product of this many factors; float32 holds it for any count, and any β above 1e-9.
FACTORS_PER_LOG = 4


def log_evidence(
    counts: Sequence[Int[Array, "... slots"]],
    weights: Sequence[Int[Array, "..."]],
    beta: Float[Array, ""],
    *,
    repeats: bool,
) -> Float[Array, "... slots"]:
    """log Π_s Γ(N_js + β + x_rs) / Γ(N_js + β) over a few arcs; without `repeats`, each x_rs is 0 or 1."""
    bases = [(count.astype(beta.dtype) + beta, weight) for count, weight in zip(counts, weights, strict=True)]
    if repeats:
        terms = [log_rising(base, weight) for base, weight in bases]
    else:
        factors = [jnp.where(weight > 0, base, 1) for base, weight in bases]
        groups = [factors[first : first + FACTORS_PER_LOG] for first in range(0, len(factors), FACTORS_PER_LOG)]
        terms = [jnp.log(functools.reduce(operator.mul, group)) for group in groups]
    return functools.reduce(operator.add, terms)


def log_conditional(
    evidence: Float[Array, "... slots"],
    *,
    totals: Int[Array, "... slots"],
    sizes: Int[Array, "... slots"],
    opening: Bool[Array, "... slots"],
    communities: Int[Array, "..."],
    degree: Int[Array, "..."],
    column_count: Int[Array, ""],
    hyperparameters: Hyperparameters,
) -> Float[Array, "... slots"]:
    """The unnormalised log probability of each slot, from the `log_evidence` of all the vertex's arcs.

    `opening` marks the one vacant slot that stands for a new community.
    """
    alpha, theta, beta = hyperparameters
    new_seat = alpha + theta * communities.astype(beta.dtype)
    seat = jnp.where(sizes > 0, sizes.astype(beta.dtype) - theta, jnp.where(opening, new_seat, 0))
    return jnp.log(seat) + evidence - log_rising(totals.astype(beta.dtype) + column_count * beta, degree)
