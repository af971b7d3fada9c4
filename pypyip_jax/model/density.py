"""The Pitman–Yor prior, the collapsed likelihood and the posterior that they make."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Real

from pypyip_jax.model.arcs import Columns
from pypyip_jax.model.counts import Histogram, Tally
from pypyip_jax.model.hyperparameters import PAPER_PRIORS, Hyperparameters, Priors
from pypyip_jax.model.special import log_rising

# Stands in for θ = 0, where the closed form of the prior divides by θ.
SMALLEST_THETA = 1e-15


class _Term(NamedTuple):
    """Σ powers · log[Γ(base + factors) / Γ(base)]."""

    base: Float[Array, "..."]
    factors: Int[Array, "bins"]
    powers: Real[Array, "bins"]


def log_prior(sizes: Histogram, alpha: Float[Array, ""], theta: Float[Array, ""]) -> Float[Array, ""]:
    """log p(z | α, θ) = Σ_{i<K} log(α + iθ) − log[Γ(α + L) / Γ(α + 1)] + Σ_j log[Γ(n_j − θ) / Γ(1 − θ)]."""
    return _evaluate(*_prior_terms(sizes, alpha, theta))


def log_likelihood(tally: Tally, hyperparameters: Hyperparameters) -> Float[Array, ""]:
    """log p(X | z, β) = Σ_js log[Γ(N_js + b_js) / Γ(b_js)] − Σ_j log[Γ(B_j + T_j) / Γ(B_j)], times the power w."""
    return _evaluate(0.0, _likelihood_terms(tally, hyperparameters))


def log_joint(tally: Tally, hyperparameters: Hyperparameters) -> Float[Array, ""]:
    """log p(X, z | α, θ, β)."""
    offset, terms = _prior_terms(tally.sizes, hyperparameters.alpha, hyperparameters.theta)
    return _evaluate(offset, terms + _likelihood_terms(tally, hyperparameters))


def log_posterior(tally: Tally, hyperparameters: Hyperparameters, priors: Priors = PAPER_PRIORS) -> Float[Array, ""]:
    """log p(X, z, α, θ, β)."""
    return log_joint(tally, hyperparameters) + priors.log_density(hyperparameters)


def pattern_mass(sizes: Any, columns: Columns, hyperparameters: Hyperparameters) -> Any:
    """B_j = Σ_s b_js for communities of these sizes; Lβ in the paper's model. It takes NumPy arrays too."""
    if hyperparameters.beta_in is None:
        return columns.total * hyperparameters.beta
    inside = columns.layers * sizes
    return inside * hyperparameters.beta_in + (columns.total - inside) * hyperparameters.beta


def _prior_terms(sizes: Histogram, alpha: Array, theta: Array) -> tuple[Array, list[_Term]]:
    later_communities = sizes.frequencies.sum(keepdims=True, dtype=jnp.int32) - 1
    later_vertices = (sizes.frequencies * sizes.values).sum(keepdims=True, dtype=jnp.int32) - 1
    step, once = jnp.maximum(theta, SMALLEST_THETA), jnp.ones(1, jnp.int32)
    return later_communities[0] * jnp.log(step), [
        _Term(alpha / step + 1, later_communities, once),
        _Term(alpha + 1, later_vertices, -once),
        _Term(1 - theta, jnp.maximum(sizes.values - 1, 0), sizes.frequencies),
    ]


def _likelihood_terms(tally: Tally, hyperparameters: Hyperparameters) -> list[_Term]:
    if (tally.inside_counts is None) != (hyperparameters.beta_in is None):
        raise ValueError("The affinity model needs both `own_columns` in its arcs and `beta_in`; the paper's, neither.")
    mass = pattern_mass(tally.sizes_by_total, tally.columns, hyperparameters)
    terms = [_Term(hyperparameters.beta, *tally.counts), _Term(mass, tally.totals.values, -tally.totals.frequencies)]
    if tally.inside_counts is not None:
        terms.append(_Term(hyperparameters.beta_in, *tally.inside_counts))
    return [term._replace(powers=term.powers * tally.columns.power.astype(mass.dtype)) for term in terms]


def _evaluate(offset: Array | float, terms: list[_Term]) -> Float[Array, ""]:
    """One call of `log_rising` for all terms, which compiles and runs several times faster than one for each."""
    bases = jnp.concatenate([jnp.broadcast_to(term.base, term.factors.shape) for term in terms])
    factors = jnp.concatenate([term.factors for term in terms])
    powers = jnp.concatenate([term.powers for term in terms])
    return offset + jnp.sum(powers * log_rising(bases, factors))
