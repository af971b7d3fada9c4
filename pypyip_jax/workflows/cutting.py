"""A partition with a chosen number of communities."""

import numpy as np

from pypyip_jax.inference.backend import Backend, local_devices
from pypyip_jax.inference.problem import digest
from pypyip_jax.inference.reassign import Reassigner
from pypyip_jax.inference.record import Partition, Record
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.posterior.hierarchy import MOST_COMMUNITIES, build_hierarchy
from pypyip_jax.posterior.matching import by_size

MOST_ROUNDS, PATIENCE, WORK_OF_ALL_ROUNDS = 30, 6, 3_000_000


def with_cut(record: Record) -> Record:
    """The record with the cut that its settings ask for, if they ask for one."""
    wanted = record.run.settings.communities
    return record._replace(cut=_cut(record, wanted)) if wanted and record.cut is None else record


def cut_at(record: Record, communities: int) -> Record:
    """The record with its chains unchanged, and its reported partition cut to this many communities."""
    run = record.run._replace(settings=record.run.settings._replace(communities=communities).checked())
    return with_cut(record._replace(run=run, fingerprint=digest(record.fingerprint, communities), cut=None))


def _cut(record: Record, communities: int) -> Partition:
    """Cut the hierarchy and reassign the vertices. Greedy merges can err, so then split, merge and try again."""
    problem, best = record.problem, record.run.best
    problem.check_cut(communities)
    labels = by_size(best.labels)
    if labels.max() + 1 == communities:
        return best
    backend = Backend(problem.arcs(), local_devices("cpu"), problem.likelihood, problem.usable_priors)
    reassigner = Reassigner(backend, record.run.settings.seed)

    def merged(labels: np.ndarray, hyperparameters: Hyperparameters) -> Partition:
        while labels.max() + 1 < communities:
            labels = reassigner.halve(labels, hyperparameters)
        if backend.arcs.known is None:  # the smallest communities past the tree's limit start as one
            labels = np.minimum(by_size(labels), MOST_COMMUNITIES - 1)
        groups = build_hierarchy(problem, backend.arcs, labels, hyperparameters).groups(communities)
        return reassigner.reassign(groups[labels])

    found, stalled = merged(labels, best.hyperparameters), 0
    for _ in range(int(np.clip(WORK_OF_ALL_ROUNDS // backend.work, 1, MOST_ROUNDS))):
        if stalled % 2:  # the parts that the best partition makes of each community are natural ones to regroup
            pieces = by_size(found.labels * (labels.max() + 1) + labels)
        else:
            pieces = reassigner.halve(found.labels, found.hyperparameters)
        candidate = merged(pieces, found.hyperparameters)
        stalled = 0 if candidate.log_posterior > found.log_posterior + 1 else stalled + 1
        found = max(found, candidate, key=lambda partition: partition.log_posterior)
        if stalled == PATIENCE:
            break
    return found
