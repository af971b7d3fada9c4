"""A partition with a chosen number of communities."""

import numpy as np

from pypyip_jax.inference.backend import Backend, local_devices
from pypyip_jax.inference.matching import by_size
from pypyip_jax.inference.problem import Problem, digest
from pypyip_jax.inference.reassign import Reassigner
from pypyip_jax.inference.record import Partition, Record
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.posterior.hierarchy import merge_costs
from pypyip_jax.posterior.linkage import MOST_COMMUNITIES, Linkage, Wiring, grouped, members
from pypyip_jax.workflows.settling import settle


def with_cut(record: Record) -> Record:
    """The record with the cut that its settings ask for, if they ask for one."""
    wanted = record.run.settings.communities
    return record._replace(cut=_cut(record, wanted)) if wanted and record.cut is None else record


def cut_at(record: Record, communities: int) -> Record:
    """The record with its chains unchanged, and its reported partition cut to this many communities."""
    run = record.run._replace(settings=record.run.settings._replace(communities=communities).checked())
    return with_cut(record._replace(run=run, fingerprint=digest(record.fingerprint, communities), cut=None))


def _cut(record: Record, communities: int) -> Partition:
    """Cut the tree, or split the communities if there are too few, and reassign the vertices at the borders."""
    problem, best = record.problem, record.run.best
    problem.check_cut(communities)
    labels, links = by_size(best.labels), Wiring(problem)
    if labels.max() + 1 == communities:
        return best
    backend = Backend(problem.arcs(), local_devices("cpu"), problem.likelihood, problem.usable_priors)
    reassigner = Reassigner(backend, record.run.settings.seed)
    labels = _by_component(links, labels)
    if labels.max() + 1 > communities:
        if backend.arcs.known is None:  # the smallest communities past the tree's limit start as one
            labels = np.minimum(labels, MOST_COMMUNITIES - 1)
        linkage = Linkage(links, labels)
        labels = by_size(grouped(linkage.count, linkage.merges[: linkage.count - communities])[labels])
    while labels.max() + 1 < communities:
        labels = _split(problem, reassigner, labels, best.hyperparameters, communities - labels.max() - 1)
    return reassigner.reassign(*settle(links, labels))


def _by_component(links: Wiring, labels: np.ndarray) -> np.ndarray:
    """The labels with each community parted by component. Small components stay, as do those with known labels."""
    components, held = links.components, links.problem.held
    stays = links.in_small_component if held is None else links.in_small_component | np.isin(labels, labels[held >= 0])
    main = np.ravel((members(labels).T @ members(components)).argmax(axis=1))
    return by_size(labels.astype(np.int64) * len(labels) + np.where(stays, main[labels], components))


def _split(
    problem: Problem, reassigner: Reassigner, labels: np.ndarray, hyperparameters: Hyperparameters, most: int
) -> np.ndarray:
    """Halve up to this many communities: those whose halves the posterior likes best."""
    halves = by_size(reassigner.halve(labels, hyperparameters))
    parents = labels[np.unique(halves, return_index=True)[1]]
    first = np.unique(parents, return_index=True)[1][parents]
    second = np.flatnonzero(first != np.arange(len(parents)))
    if len(second) <= most:
        return halves
    pairs = zip(first[second].tolist(), second.tolist(), strict=True)
    chosen = second[np.argsort(-merge_costs(problem, reassigner.backend.arcs, halves, hyperparameters, pairs))[:most]]
    first[chosen] = chosen
    return by_size(first[halves])
