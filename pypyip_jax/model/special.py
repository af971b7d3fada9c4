"""The rising factorial, which the prior and the paper's likelihood are made of."""

import functools
import operator
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int
from scipy.special import gammaln

from pypyip_jax.model.loops import total

STIRLING_SERIES = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)
# One log serves the product of this many factors; float32 holds it for any count, and any β above 1e-9.
FACTORS_PER_LOG = 4


def namespace_of(*values: Any) -> Any:
    """JAX's NumPy if any value is a JAX array, and else NumPy, so that one formula serves kernels and the host."""
    return jnp if any(isinstance(value, jax.Array) for value in values) else np


def log_rising(base: Any, factors: Any) -> Any:
    """The log rising factorial, log Γ(base + factors) − log Γ(base), in the precision of `base`.

    It needs base > 0 and factors ≥ 0.

    Examples:
        >>> round(float(jnp.exp(log_rising(jnp.array(2.0), 3))))  # 2 · 3 · 4
        24
    """
    return gammaln(base + factors) - gammaln(base) if namespace_of(base, factors) is np else _log_rising(base, factors)


@jax.custom_jvp
def _log_rising(base: Float[Array, "..."], factors: ArrayLike) -> Float[Array, "..."]:
    """The log rising factorial in JAX, by Stirling's series subtracted term by term.

    Subtracting two log-gammas takes twice the time, and loses every digit in float32 once `base` is in the millions.
    """
    factors = jnp.asarray(factors, base.dtype)
    shift, terms = (8, 6) if base.dtype == jnp.float64 else (3, 3)

    def series(x: Array) -> Array:
        inverse = 1 / x
        partial_sum = STIRLING_SERIES[terms - 1] * inverse
        for coefficient in reversed(STIRLING_SERIES[: terms - 1]):
            partial_sum = (partial_sum * inverse + coefficient) * inverse
        return partial_sum

    # The series needs a large argument, so a small base climbs there by Γ(x + 1) = x Γ(x).
    small = base < shift
    low = jnp.where(small, base, 1)
    above, below = low + factors, low
    for step in range(1, shift):
        above, below = above * (low + factors + step), below * (low + step)
    climb = jnp.where(small, below / above, 1)
    start = jnp.where(small, base + shift, base)
    end = start + factors
    leading = (start - 0.5) * log1p(factors / start) + factors * (jnp.log(end) - 1)
    return leading + series(end) - series(start) + jnp.log(climb)


@_log_rising.defjvp
def _log_rising_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """The derivative in `base`, in one forward pass; reverse mode would store every intermediate."""
    base, factors = primals
    shaped = jnp.broadcast_to(base, jnp.broadcast_shapes(base.shape, jnp.shape(factors)))
    value, slope = jax.jvp(lambda base: _log_rising.fun(base, factors), (shaped,), (jnp.ones_like(shaped),))
    return value, jnp.where(jnp.asarray(factors) > 0, slope, 0) * tangents[0]


def log_gamma_ratio(start: Float[Array, "..."], end: Float[Array, "..."], step: ArrayLike) -> Float[Array, "..."]:
    """log Γ(end) − log Γ(start). `step` is end − start, of either sign, computed without that subtraction."""
    arrays = namespace_of(start, step)
    return arrays.sign(step) * log_rising(arrays.minimum(start, end), arrays.abs(step))


def log_evidence(
    bases: Sequence[Float[Array, "... slots"]], weights: Sequence[Int[Array, "..."]], *, repeats: bool
) -> Float[Array, "... slots"]:
    """The sum of `log_rising` over a few arcs, each with its base and weight. Without `repeats`, a weight is 0 or 1."""
    if repeats:
        terms = list(map(log_rising, bases, weights, strict=True))
    else:
        factors = [jnp.where(weight > 0, base, 1) for base, weight in zip(bases, weights, strict=True)]
        groups = [factors[first : first + FACTORS_PER_LOG] for first in range(0, len(factors), FACTORS_PER_LOG)]
        terms = [jnp.log(functools.reduce(operator.mul, group)) for group in groups]
    return total(terms)


class LogRisings:
    """A sum of log rising factorials that is not yet evaluated: offset + Σ powers · log_rising(base, factors).

    One call of `log_rising` for all terms compiles and runs several times faster than one for each.
    """

    def __init__(self, *terms: tuple[Array, Array, Array], offset: Any = 0.0) -> None:
        self.terms, self.offset = terms, offset

    def __add__(self, other: Any) -> LogRisings:
        other = other if isinstance(other, LogRisings) else LogRisings(offset=other)
        return LogRisings(*self.terms, *other.terms, offset=self.offset + other.offset)

    def value(self) -> Float[Array, ""]:
        """Evaluate the sum."""
        if not self.terms:
            return self.offset
        arrays = namespace_of(*(part for term in self.terms for part in term))
        bases, factors, powers = (
            arrays.concatenate(parts)
            for parts in zip(*(arrays.broadcast_arrays(*term) for term in self.terms), strict=True)
        )
        return self.offset + arrays.sum(powers * log_rising(bases, factors))


def log1p(x: Float[Array, "..."]) -> Float[Array, "..."]:
    """log(1 + x). In float32 this form is short enough for XLA to vectorise the formulas that use it."""
    if x.dtype == jnp.float64:
        return jnp.log1p(x)
    rounded = jnp.maximum(1 + x, 0)  # the maximum keeps XLA from cancelling the 1 below
    return jnp.log(rounded) + (x - (rounded - 1)) / jnp.maximum(rounded, 0.5)  # from −½ down, 1 + x is exact
