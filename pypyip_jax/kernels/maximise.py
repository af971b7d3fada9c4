"""Fit α, θ and β to a partition with optax."""

import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike
from jaxtyping import Array, Float

from pypyip_jax.model.counts import Tally
from pypyip_jax.model.density import Hyperparameters, log_posterior

# On log α, logit θ and log β. The maximum often lies at α = 0 or θ = 0; these come within 1e-6 nats of it.
LOWER = (-20.0, -25.0, -14.0)
UPPER = (7.0, 25.0, 7.0)


def maximise(tally: Tally, start: Hyperparameters, steps: ArrayLike) -> tuple[Hyperparameters, Float[Array, ""]]:
    """The hyperparameters with the highest log posterior, with no Jacobian, and that log posterior.

    Rprop follows only the signs of the gradient, so it needs no scale, and speeds up on its way to a boundary.
    """
    optimiser = optax.rprop(learning_rate=0.1, eta_plus=1.3, min_step_size=1e-9, max_step_size=2.0)
    objective = jax.value_and_grad(lambda position: -log_posterior(tally, Hyperparameters.constrained(position)))
    position = start.unconstrained()
    lower, upper = jnp.array(LOWER, position.dtype), jnp.array(UPPER, position.dtype)

    def step(_: Array, carry: tuple) -> tuple:
        position, state, best_position, best_loss = carry
        loss, gradient = objective(position)
        updates, state = optimiser.update(gradient, state)
        best_position = jnp.where(loss < best_loss, position, best_position)
        return jnp.clip(position + updates, lower, upper), state, best_position, jnp.fmin(loss, best_loss)

    # A start deep in a boundary would take many steps to leave it.
    position = jnp.clip(position, lower.at[:2].set(-4), 7)
    carry = position, optimiser.init(position), position, jnp.array(jnp.inf, position.dtype)
    _, _, position, loss = jax.lax.fori_loop(0, steps, step, carry)
    return Hyperparameters.constrained(position), -loss
