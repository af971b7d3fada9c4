"""The second form of "no structure": one community for each vertex. The first is one community for all."""

from typing import Any

import jax
import numpy as np

from pypyip_jax.inference.backend import wide_types
from pypyip_jax.kernels.maximise import maximise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import Histogram, Tally
from pypyip_jax.model.density import Hyperparameters

STEPS = 300
FEWEST_BINS = 1024


def log_posterior_apart(arcs: Arcs) -> float:
    """The log posterior of one community for each vertex, at its best hyperparameters. It needs no table."""
    vertices = int(arcs.vertex_count)
    weights = np.asarray(arcs.weights)
    ones = np.count_nonzero(weights == 1)
    repeats, frequencies = np.unique(weights[weights > 1], return_counts=True)
    counts = _padded([1, *repeats], [ones, *frequencies])
    totals = _padded(*np.unique(np.asarray(arcs.degrees)[:vertices], return_counts=True))
    summary = Tally(counts, totals, _padded([1], [vertices]), jax.device_get(arcs.column_count))
    with wide_types(True), jax.default_device(jax.devices("cpu")[0]):
        return float(_maximise(summary, Hyperparameters(*np.array([1.0, 0.9, 1.0])), STEPS)[1])


_maximise = jax.jit(maximise)


def _padded(values: Any, frequencies: Any) -> Histogram:
    """One shape for nearly every network, so one compiled program."""
    padding = 0, -len(values) % FEWEST_BINS
    values, frequencies = (np.pad(part, padding).astype(np.int32) for part in (values, frequencies))
    return Histogram(values, frequencies)
