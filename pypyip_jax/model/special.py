"""The rising factorial, which every formula of the model is made of."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float

STIRLING_SERIES = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)


@jax.custom_jvp
def log_rising(base: Float[Array, "..."], factors: ArrayLike) -> Float[Array, "..."]:
    """log Γ(base + factors) − log Γ(base), for base > 0 and factors ≥ 0, in the precision of `base`.

    Subtracting two log-gammas loses every digit in float32 once `base` is in the millions.
    Subtracting Stirling's series term by term does not, and takes half the time.

    >>> round(float(jnp.exp(log_rising(jnp.array(2.0), 3))))  # 2 · 3 · 4
    24
    """
    factors = jnp.asarray(factors, base.dtype)
    shift, terms = (8, 6) if base.dtype == jnp.float64 else (3, 3)

    def series(x: Array) -> Array:
        inverse = 1 / x
        total = STIRLING_SERIES[terms - 1] * inverse
        for coefficient in reversed(STIRLING_SERIES[: terms - 1]):
            total = (total * inverse + coefficient) * inverse
        return total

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


@log_rising.defjvp
def _log_rising_jvp(primals: tuple, tangents: tuple) -> tuple[Array, Array]:
    """Take the slope in one forward pass; reverse mode would store every intermediate. `factors` is constant."""
    base, factors = primals
    shaped = jnp.broadcast_to(base, jnp.broadcast_shapes(base.shape, jnp.shape(factors)))
    value, slope = jax.jvp(lambda base: log_rising.fun(base, factors), (shaped,), (jnp.ones_like(shaped),))
    return value, jnp.where(jnp.asarray(factors) > 0, slope, 0) * tangents[0]


def log_gamma_ratio(start: Float[Array, "..."], end: Float[Array, "..."], step: ArrayLike) -> Float[Array, "..."]:
    """log Γ(end) − log Γ(start). `step` is end − start, of either sign, computed without that subtraction."""
    return jnp.sign(step) * log_rising(jnp.minimum(start, end), jnp.abs(step))


def log1p(x: Float[Array, "..."]) -> Float[Array, "..."]:
    """log(1 + x). In float32 this form is vectorised on a CPU, where `jnp.log1p` is not before jax 0.12."""
    if x.dtype == jnp.float64:
        return jnp.log1p(x)
    ratio = x / (2 + x)
    square = ratio * ratio
    twice_artanh = ratio * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7 + square * (2 / 9)))))
    return jnp.where(square < 0.04, twice_artanh, jnp.log(1 + x))
