"""The log posterior of any one partition, with the hyperparameters that suit it best."""

from typing import Any

import jax
import numpy as np

from pypyip_jax.inference.backend import local_devices
from pypyip_jax.inference.batches import across_chains, rows
from pypyip_jax.inference.record import Partition
from pypyip_jax.kernels.maximise import maximise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.density import tally
from pypyip_jax.model.hyperparameters import Hyperparameters, Priors
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.special import wide_types

STEPS = 300


def score(arcs: Arcs, likelihood: Likelihood, priors: Priors, labels: np.ndarray) -> Partition:
    """Maximise over the hyperparameters. It runs on the CPU, which needs no table however many the communities are."""
    labels = labels[: int(arcs.vertex_count)]
    fine = labels.max() > 0.9 * len(labels)
    start = Hyperparameters(alpha=1.0, theta=0.9 if fine else 0.1, **likelihood.first_guess(fine=fine))
    own = np.pad(labels.astype(np.int32), (0, len(arcs.degrees) - len(labels))), start
    with wide_types(True), jax.default_device(cpu := local_devices("cpu")[0]):
        batch = jax.tree.map(lambda values: np.asarray(values)[None], own)
        found = jax.device_get(_score(batch, jax.device_put(arcs, cpu), likelihood, priors))
    return Partition(labels, *jax.tree.map(float, rows(found, 0)))


def best_structureless(arcs: Arcs, likelihood: Likelihood, priors: Priors) -> float:
    """The highest log posterior among the model's own forms of "no structure"; −∞ if it has none."""
    forms = likelihood.structureless(int(arcs.vertex_count))
    return max((score(arcs, likelihood, priors, labels).log_posterior for labels in forms), default=-np.inf)


@across_chains
def _score(own: tuple, arcs: Arcs, likelihood: Likelihood, priors: Priors) -> Any:
    return maximise(tally(arcs, own[0], likelihood=likelihood), priors, own[1], STEPS)
