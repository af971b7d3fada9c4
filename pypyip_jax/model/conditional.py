"""The conditional of one label, and one community's share of the log posterior, for any model.

    p(z_r = j | rest) ∝ seat_j · exp( w · [ evidence of r for j + change in j's normaliser ] )

Every statistic leaves the vertex r out. All arguments broadcast, with slots on the last axis.
"""

from typing import Any

from jaxtyping import Array, Bool, Float, Int

from pypyip_jax.model.arcs import Columns
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.special import log_rising, namespace_of


def log_seats(sizes: Any, opening: Any, communities: Any, hyperparameters: Hyperparameters) -> Any:
    """The prior's log weight for joining each slot, its *seat*: n_j − θ, or α + Kθ for the vacant slot `opening`."""
    arrays, theta, dtype = namespace_of(sizes), hyperparameters.theta, hyperparameters.dtype
    new_seat = hyperparameters.new_seat(communities.astype(dtype))
    return arrays.log(arrays.where(sizes > 0, sizes.astype(dtype) - theta, arrays.where(opening, new_seat, 0)))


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
    likelihood: Likelihood,
) -> Float[Array, "... slots"]:
    """The unnormalised log probability of each slot. `opening` marks the one that stands for a new community."""
    fit = evidence + likelihood.log_joining(sizes, totals, degree, columns, hyperparameters)
    seats = log_seats(sizes, opening, communities, hyperparameters)
    return seats + (likelihood.power(columns) * fit).astype(hyperparameters.dtype)


def log_community(
    sizes: Any, totals: Any, columns: Columns, hyperparameters: Hyperparameters, likelihood: Likelihood
) -> Any:
    """What a community's size and arcs add to the log posterior, apart from its evidence and its seat α + Kθ."""
    seatings = log_rising(1 - hyperparameters.theta, (sizes - 1).clip(0))
    return seatings + likelihood.power(columns) * likelihood.log_normaliser(sizes, totals, columns, hyperparameters)
