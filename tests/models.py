"""Each model under test, with its log-likelihood worked out apart from the package."""

import jax.numpy as jnp

from pypyip_jax.model import Affinity, Arcs, Hyperparameters, Paper
from tests import oracle, toy_model


def likelihood_for(own):
    """The model that has these hyperparameters."""
    return next(
        model for model in (Paper(), Affinity(), toy_model.DenseGroups()) if model.hyperparameters.keys() == own.keys()
    )


def hyperparameters_of(alpha, theta, own, dtype=float):
    return Hyperparameters(
        **{name: jnp.array(value, dtype) for name, value in {"alpha": alpha, "theta": theta, **own}.items()}
    )


def arcs_of(evidence, **options):
    return Arcs.from_matrix(evidence.matrix, own_columns=evidence.own_columns, power=evidence.power, **options)


def log_likelihood(evidence, own, labels):
    by_hand = toy_model.by_hand if "background" in own else oracle.log_likelihood
    power = 1 if own.keys() == {"beta"} else evidence.power
    return by_hand(evidence.matrix.toarray(), labels, **own, own_columns=evidence.own_columns, power=power)
