"""Hide some links, and see how well a fit of the others predicts them."""

import dataclasses
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network.network import Network
from pypyip_jax.posterior.links import LinkScorer

MOST_TEST_LINKS = 200_000
MOST_TRIES = 100


class Split(NamedTuple):
    """Pairs are 2 × links, by vertex number."""

    training: Network
    hidden: np.ndarray  # those whose ends both keep a link
    absent: np.ndarray  # as many random pairs of such vertices that are no link

    def log_chances(self, scorer: LinkScorer) -> np.ndarray:
        """For each hidden link, log p(tail given head), averaged over the ends that have evidence."""
        return np.log(scorer.chances(*self.hidden)).mean(axis=0)

    def auc(self, scorer: LinkScorer) -> float:
        """The chance that a hidden link outscores an absent one."""
        from sklearn.metrics import roc_auc_score

        scores = scorer.score(*np.hstack([self.hidden, self.absent]))
        return float(roc_auc_score(np.arange(len(scores)) < self.hidden.shape[1], scores))


def split_links(network: Network, share: float, seed: int, number: int) -> Split:
    """Split `number` of a seed. The first 1 / `share` splits hide different links. A pair is hidden in every layer."""
    links = sum(layer.astype(bool) for layer in network.layers.values())
    pairs = np.stack(links.nonzero())  # type: ignore[union-attr]
    pairs = pairs[:, pairs[0] != pairs[1]]
    shuffle, fold = divmod(number, int(1 / share))
    count = round(share * pairs.shape[1])
    order = np.random.default_rng([seed, shuffle]).permutation(pairs.shape[1])
    hidden = pairs[:, np.roll(order, -fold * count)[:count]]
    mask = sparse.csr_array((np.ones(count, bool), tuple(hidden)), (len(network.names),) * 2)
    layers = {name: left for name, layer in network.layers.items() if (left := layer - layer.multiply(mask)).nnz}
    training = dataclasses.replace(network, layers=layers)
    hidden = hidden[:, training.linked[hidden].all(axis=0)][:, :MOST_TEST_LINKS]
    return Split(training, hidden, _absent(training, links, hidden.shape[1], np.random.default_rng([seed, number, 1])))


def _absent(network: Network, links: sparse.csr_array, count: int, generator: np.random.Generator) -> np.ndarray:
    sides = np.zeros(len(network.names), bool) if network.second_side is None else network.second_side
    ends = [np.flatnonzero(network.linked & ~sides), np.flatnonzero(network.linked & (sides | (not network.two_mode)))]
    found = np.zeros((2, 0), int)
    for _ in range(MOST_TRIES):
        if found.shape[1] >= count:
            break
        pairs = np.stack([generator.choice(end, count) for end in ends])
        pairs = pairs if network.directed else np.sort(pairs, axis=0)
        found = np.hstack([found, pairs[:, (pairs[0] != pairs[1]) & ~links[*pairs]]])
    return found[:, :count]


def require_hidden(count: int) -> None:
    """Refuse a network that is too small to judge by."""
    if count < 2:
        raise InputError("Too few links can be hidden with both ends keeping another. Hide a larger `share`.")
