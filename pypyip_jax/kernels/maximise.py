"""Fit the hyperparameters to a partition with optax."""

import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from pypyip_jax.model.density import Tally, log_posterior
from pypyip_jax.model.hyperparameters import Hyperparameters, Priors

HIGHEST_START = 7
SETTLED, PATIENCE = 1e-7, 8  # it ends after so many steps in a row within so many nats of the best


def maximise(
    tally: Tally, priors: Priors, start: Hyperparameters, steps: ArrayLike
) -> tuple[Hyperparameters, Float[Array, ""]]:
    """The hyperparameters with the highest log posterior, with no Jacobian, and that log posterior.

    Rprop follows only the signs of the gradient, so it needs no scale, and speeds up on its way to a boundary.
    """
    optimiser = optax.rprop(learning_rate=0.1, eta_plus=1.3, min_step_size=1e-9, max_step_size=2.0)
    objective = jax.value_and_grad(lambda position: -log_posterior(tally, priors.constrain(position), priors))
    limits = [tally.likelihood.declared[name].limits for name in priors.free]
    lower, lowest_start, upper = jnp.array(limits, float).reshape(-1, 3).T

    def step(carry: tuple) -> tuple:
        done, last_change, position, state, best_position, best_loss = carry
        loss, gradient = objective(position)
        updates, state = optimiser.update(gradient, state)
        best_position = jnp.where(loss < best_loss, position, best_position)
        counts = done + 1, jnp.where(jnp.abs(loss - best_loss) > SETTLED, done, last_change)
        return *counts, jnp.clip(position + updates, lower, upper), state, best_position, jnp.fmin(loss, best_loss)

    position = jnp.clip(priors.unconstrain(start), lowest_start, HIGHEST_START)
    carry = 0, 0, position, optimiser.init(position), position, jnp.array(jnp.inf, position.dtype)
    *_, position, loss = jax.lax.while_loop(lambda at: at[0] < jnp.minimum(steps, at[1] + PATIENCE), step, carry)
    return priors.constrain(position), -loss
