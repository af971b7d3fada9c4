"""The log posterior of any one partition, with the hyperparameters that suit it best."""

from typing import Any

import jax
import numpy as np

from pypyip_jax.inference.backend import local_devices
from pypyip_jax.inference.batches import QUICK_OPTIONS, across_chains, rows
from pypyip_jax.inference.programs import run_compiled
from pypyip_jax.inference.record import Partition
from pypyip_jax.kernels.maximise import maximise
from pypyip_jax.model.arcs import SMALL_ARC_AXES, Arcs
from pypyip_jax.model.counts import Histogram
from pypyip_jax.model.density import Tally, tally
from pypyip_jax.model.hyperparameters import Hyperparameters, Priors
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.sums import SumsLikelihood

STEPS, ROUGH_STEPS = 300, 30
FEWEST_BINS = 1024
SHORT_HISTOGRAM = 256  # a small network's, for which that many bins would be most of a search's time


def score(
    arcs: Arcs,
    likelihood: Likelihood,
    priors: Priors,
    labels: np.ndarray,
    near: Hyperparameters | None = None,
    *,
    roughly: bool = False,
) -> Partition:
    """These labels with their best hyperparameters.

    Maximising starts from `near`, if that is given, and takes few steps if it may end `roughly`.
    """
    labels = labels[: int(arcs.vertex_count)]
    fine = labels.max() > 0.9 * len(labels)
    start = near or Hyperparameters(alpha=1.0, theta=0.9 if fine else 0.1, **likelihood.first_guess(fine=fine))
    padded = np.pad(labels.astype(np.int32), (0, len(arcs.degrees) - len(labels)))
    climb = priors, jax.tree.map(np.float64, start), ROUGH_STEPS if roughly else STEPS
    with jax.enable_x64(True), jax.default_device(cpu := local_devices("cpu")[0]):
        if len(arcs.heads) <= SMALL_ARC_AXES[-1] and arcs.degrees.devices() == {cpu}:  # a second call would double it
            arguments: tuple = padded, arcs, likelihood, *climb
            found = run_compiled(_tally_and_maximise, "score", arguments, (), {cpu}, QUICK_OPTIONS)
        else:
            # A GPU would need a table of columns × communities, unless a few sums say all about a community.
            device = min(arcs.degrees.devices(), key=str) if isinstance(likelihood, SumsLikelihood) else cpu
            summary = rows(jax.device_get(_tally(padded[None], *jax.device_put((arcs, likelihood), device))), 0)
            summary = jax.tree.map(_with_usual_bins, summary, is_leaf=lambda part: isinstance(part, Histogram))
            found = run_compiled(maximise, "maximise", (summary, *climb), (), {cpu}, QUICK_OPTIONS)
    return Partition(labels, *jax.tree.map(float, found))


def best_structureless(arcs: Arcs, likelihood: Likelihood, priors: Priors) -> float:
    """The highest log posterior among the model's own forms of "no structure"; −∞ if it has none."""
    forms = likelihood.structureless(int(arcs.vertex_count))
    return max((score(arcs, likelihood, priors, labels).log_posterior for labels in forms), default=-np.inf)


@across_chains
def _tally(labels: Any, arcs: Arcs, likelihood: Likelihood) -> Tally:
    return tally(arcs, labels, likelihood=likelihood)


def _tally_and_maximise(labels: Any, arcs: Arcs, likelihood: Likelihood, *climb: Any) -> tuple[Hyperparameters, Any]:
    return maximise(tally(arcs, labels, likelihood=likelihood), *climb)


def _with_usual_bins(part: Any) -> Any:
    """A histogram's used bins, padded to a round number, so that one compiled `maximise` serves most networks."""
    if not isinstance(part, Histogram) or len(part.values) <= SHORT_HISTOGRAM:
        return part
    used = np.flatnonzero(part.frequencies)
    return Histogram._make(np.pad(values[used], (0, FEWEST_BINS - len(used) % FEWEST_BINS)) for values in part)
