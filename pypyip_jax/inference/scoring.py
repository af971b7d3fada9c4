"""The log posterior of any one partition. It is tallied on the host, so one compiled program serves every network."""

from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse

from pypyip_jax.inference.backend import local_devices, wide_types
from pypyip_jax.kernels.maximise import maximise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import Histogram, Tally
from pypyip_jax.model.hyperparameters import Hyperparameters, Priors

STEPS = 300
FEWEST_BINS = 1024


class Partition(NamedTuple):
    """Labels, with the hyperparameters that suit them best."""

    labels: np.ndarray
    hyperparameters: Hyperparameters
    log_posterior: float


def score(arcs: Arcs, priors: Priors, labels: np.ndarray) -> Partition:
    """Maximise over the hyperparameters."""
    labels = labels[: int(arcs.vertex_count)]
    mostly_alone = labels.max() > 0.9 * len(labels)
    alpha, theta, beta = (1.0, 0.9, 1.0) if mostly_alone else (1.0, 0.1, 0.1)
    start = Hyperparameters(*np.array([alpha, theta, beta, beta]))  # type: ignore[call-arg]
    with wide_types(True), jax.default_device(local_devices("cpu")[0]):
        hyperparameters, log_posterior = _maximise(_tally(arcs, labels), priors, start, STEPS)
    return Partition(labels, jax.tree.map(float, hyperparameters), float(log_posterior))


_maximise = jax.jit(maximise)


def _tally(arcs: Arcs, labels: np.ndarray) -> Tally:
    starts, columns = np.asarray(arcs.column_starts), jax.device_get(arcs.all_columns)
    weights, heads = (np.asarray(values)[: starts[-1]] for values in (arcs.weights, arcs.heads))
    cells = sparse.csr_array((weights, labels[heads], starts), (len(starts) - 1, labels.max() + 1), copy=True)
    cells.sum_duplicates()
    sizes, totals = np.bincount(labels), np.bincount(labels, np.asarray(arcs.degrees)[: len(labels)])
    if arcs.tails is None:
        return Tally(_histogram(cells.data), _histogram(totals), _histogram(sizes), columns)
    inside = np.repeat(np.append(labels, -1)[np.asarray(arcs.tails.vertices)], np.diff(cells.indptr)) == cells.indices
    (totals, their_sizes), frequencies = np.unique([totals, sizes], axis=1, return_counts=True)
    by_total = Histogram(_padded(totals), _padded(frequencies * (totals > 0)))
    outside, within = _histogram(cells.data[~inside]), _histogram(cells.data[inside])
    return Tally(outside, by_total, _histogram(sizes), columns, within, _padded(their_sizes))


def _histogram(values: np.ndarray) -> Histogram:
    larger, frequencies = np.unique(values[values > 1], return_counts=True)  # most are 1, and need no sorting
    return Histogram(_padded([1, *larger]), _padded([np.count_nonzero(values == 1), *frequencies]))


def _padded(values: Any) -> Any:
    return np.pad(values, (0, -len(values) % FEWEST_BINS)).astype(np.int32)
