"""The mathematics, as pure JAX functions."""

from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import log_conditional, log_evidence
from pypyip_jax.model.counts import Tally, tally
from pypyip_jax.model.density import log_joint, log_likelihood, log_posterior, log_prior
from pypyip_jax.model.hyperparameters import AFFINITY_PRIORS, Hyperparameters, Priors
from pypyip_jax.model.pitman_yor import PitmanYor
from pypyip_jax.model.simulate import simulate_labels, simulate_tails

__all__ = [
    "AFFINITY_PRIORS",
    "Arcs",
    "Hyperparameters",
    "PitmanYor",
    "Priors",
    "Tally",
    "log_conditional",
    "log_evidence",
    "log_joint",
    "log_likelihood",
    "log_posterior",
    "log_prior",
    "simulate_labels",
    "simulate_tails",
    "tally",
]
