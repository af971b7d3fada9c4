"""The conditional of one label, which every schedule shares.

p(z_r = j | rest) ∝ seat_j · Π_s (N_js + β)^(x_rs) / (Lβ + T_j)^(d_r), with a^(n) the rising factorial.

In the affinity model, where B_j = Σ_s b_js becomes B′_j if r joins j, it is

seat_j · [ B_j^(T_j) / B′_j^(T_j + d_r) · Π_s (N_js + b_js)^(x_rs) · Π_{columns c of r} β_in^(N_jc) / β^(N_jc) ]^w

Every statistic leaves the vertex r out. All arguments broadcast, with slots on the last axis.
"""

import functools
import operator
from collections.abc import Sequence

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from pypyip_jax.model.arcs import Columns
from pypyip_jax.model.density import pattern_mass
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.special import log_gamma_ratio, log_rising

# One log serves the product of this many factors; float32 holds it for any count, and any β above 1e-9.
FACTORS_PER_LOG = 4


def log_evidence(
    bases: Sequence[Float[Array, "... slots"]], weights: Sequence[Int[Array, "..."]], *, repeats: bool
) -> Float[Array, "... slots"]:
    """log Π_s (N_js + b_js)^(x_rs) over a few arcs, from those bases; without `repeats`, each x_rs is 0 or 1."""
    if repeats:
        terms = list(map(log_rising, bases, weights))
    else:
        factors = [jnp.where(weight > 0, base, 1) for base, weight in zip(bases, weights, strict=True)]
        groups = [factors[first : first + FACTORS_PER_LOG] for first in range(0, len(factors), FACTORS_PER_LOG)]
        terms = [jnp.log(functools.reduce(operator.mul, group)) for group in groups]
    return functools.reduce(operator.add, terms)


def log_welcome(counts: Int[Array, "..."], hyperparameters: Hyperparameters) -> Float[Array, "..."]:
    """log β_in^(N_jc) / β^(N_jc) plus a constant: what arcs to one of a vertex's columns gain if the vertex joins."""
    _, _, beta, beta_in = hyperparameters
    return log_gamma_ratio(counts.astype(beta.dtype) + beta, counts.astype(beta.dtype) + beta_in, beta_in - beta)


def log_conditional(
    evidence: Float[Array, "... slots"],
    *,
    totals: Int[Array, "... slots"],
    sizes: Int[Array, "... slots"],
    opening: Bool[Array, "... slots"],
    communities: Int[Array, "..."],
    degree: Int[Array, "..."],
    columns: Columns,
    hyperparameters: Hyperparameters,
) -> Float[Array, "... slots"]:
    """The unnormalised log probability of each slot, from the vertex's `log_evidence` and `log_welcome`.

    `opening` marks the one vacant slot that stands for a new community.
    """
    alpha, theta, beta, beta_in = hyperparameters
    new_seat = alpha + theta * communities.astype(beta.dtype)
    seat = jnp.where(sizes > 0, sizes.astype(beta.dtype) - theta, jnp.where(opening, new_seat, 0))
    mass, totals = pattern_mass(sizes, columns, hyperparameters), totals.astype(beta.dtype)
    power = columns.power.astype(beta.dtype)
    if beta_in is None:
        return jnp.log(seat) + power * (evidence - log_rising(totals + mass, degree))
    joined, growth = pattern_mass(sizes + 1, columns, hyperparameters), columns.layers * (beta_in - beta)
    degree = degree.astype(beta.dtype)
    room = log_gamma_ratio(mass, joined, growth) - log_gamma_ratio(
        mass + totals, joined + totals + degree, growth + degree
    )
    return jnp.log(seat) + power * (evidence + room)
