"""The block gain: one scale on which to judge the partitions of every model.

It is the log marginal likelihood of a degree-corrected block model, against the degrees alone. A pair of communities
with e links, where the degrees predict v, has a rate from Gamma(a, a):

    Σ_pairs [ log a^(e) − e·log(v + a) + v − a·log(1 + v / a) ]  +  log p(z | α, θ)

Each layer and class of weight has its own a, and α, θ and each a are maximised. The sides of two-mode data gain
nothing, because v is what the degrees predict across them, and each side has a prior of its own.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special
from scipy.sparse.csgraph import connected_components

from pypyip_jax.model.counts import Histogram
from pypyip_jax.model.density import log_prior
from pypyip_jax.model.predictor import indicator
from pypyip_jax.model.special import log_rising
from pypyip_jax.network.columns import Evidence, sent_and_received
from pypyip_jax.network.weight_classes import NEGATIVE

OUTWARD_SHARE = 0.5  # of the inner links that chance gives, below which a community links outward
LOG_SHAPES = -5, 12
LOG_ALPHAS, LOGIT_THETAS = (-14, 7), (-14, 14)


class _Layer(NamedTuple):
    """One layer's arcs between communities, and each community's Σ o_r·i_r: the pairs of a vertex with itself."""

    cells: sparse.coo_array
    own: np.ndarray
    is_negative: bool

    def grouped(self, groups: np.ndarray) -> _Layer:
        ends, count = (groups[self.cells.row], groups[self.cells.col]), groups.max() + 1
        cells = sparse.csr_array((self.cells.data, ends), (count, count)).tocoo()
        return self._replace(cells=cells, own=np.bincount(groups, self.own))


class BlockModel:
    """The links between the communities of a partition of the heads. Tails that are no heads form one more."""

    def __init__(self, evidence: Evidence, labels: np.ndarray) -> None:
        heads, self.count = np.searchsorted(evidence.tails, evidence.heads), labels.max() + 1
        by_tail = np.full(len(evidence.tails), self.count, np.int32)
        by_tail[heads] = labels
        sides = np.zeros(len(heads), bool) if evidence.second_side is None else evidence.second_side[heads]
        self._sizes = [np.bincount(labels[sides == side], minlength=self.count) for side in np.unique(sides)]
        self._share, self._layers = 0.5 if evidence.mirrored else 1.0, []
        members = indicator(by_tail, self.count + 1).T.tocsr()
        for (_, kind), links in zip(evidence.layers, evidence.link_matrices(), strict=True):
            if links.nnz:
                sent, received = sent_and_received(links, mirrored=evidence.mirrored)
                parts = links.data, by_tail.take(links.indices), links.indptr
                cells = (members @ sparse.csr_array(parts, (len(by_tail), self.count + 1))).tocoo()
                own = np.bincount(by_tail, sent.astype(float) * received, self.count + 1)
                self._layers.append(_Layer(cells, own, kind == NEGATIVE))

    def gain(self, groups: np.ndarray | None = None) -> float:
        """The block gain of the partition, or of a coarser one that puts its communities in these groups."""
        groups = np.arange(self.count) if groups is None else groups
        by_side = (tuple(np.sort(np.bincount(groups, sizes)).tolist()) for sizes in self._sizes)
        return self.evidence(groups) + sum(map(_best_log_prior, by_side))

    def evidence(self, groups: np.ndarray | None = None) -> float:
        """The block gain without the partition's prior."""
        groups = np.append(np.arange(self.count) if groups is None else groups, [self.count])
        return sum(_best_evidence(layer.grouped(groups), self._share) for layer in self._layers)

    def ceiling(self) -> float:
        """A bound on the block gain of every coarser partition: the log-likelihood with each pair at its best rate."""
        pairs = (_Pairs.of(layer, self._share) for layer in self._layers)
        return sum(float(each.shares @ special.rel_entr(each.seen, each.predicted)) for each in pairs)

    def inward_groups(self) -> np.ndarray:
        """The groups that result when each community that links outward joins the one that it most prefers."""
        positive = (layer.cells for layer in self._layers if not layer.is_negative)
        cells = sum(positive, sparse.csr_array((self.count + 1,) * 2))[: self.count, : self.count]
        links = (cells + cells.T).tocoo()
        totals = links.sum(axis=1)
        shares = totals / max(totals.sum(), 1)
        outward = np.flatnonzero(links.diagonal() < OUTWARD_SHARE * totals * shares)
        excess = sparse.csr_array(
            (links.data - totals[links.row] * shares[links.col], (links.row, links.col)), links.shape
        )
        partners = np.ravel(excess.argmax(axis=1))[outward]
        return connected_components(
            sparse.csr_array((np.ones(len(outward)), (outward, partners)), links.shape), directed=False
        )[1]


class _Pairs(NamedTuple):
    """One layer's pairs of communities that have links, and each community's degrees."""

    seen: np.ndarray
    predicted: np.ndarray
    shares: np.ndarray  # ½ for a pair that is listed in both orders
    sent: np.ndarray
    received: np.ndarray
    inside: np.ndarray  # the links predicted within each community

    @classmethod
    def of(cls, layer: _Layer, share: float) -> _Pairs:
        cells, arcs = layer.cells, layer.cells.data.sum(dtype=float)
        sent, received = (np.bincount(ends, cells.data, len(layer.own)) for ends in (cells.row, cells.col))
        inside, apart = share * (sent * received - layer.own) / arcs, cells.row != cells.col
        predicted = np.where(apart, sent[cells.row] * received[cells.col] / arcs, inside[cells.row])
        return cls(np.where(apart, 1, share) * cells.data, predicted, np.where(apart, share, 1), sent, received, inside)


def _best_evidence(layer: _Layer, share: float) -> float:
    """One layer's sum over pairs, at the best a. Most pairs have no links, and are never listed."""
    seen, predicted, shares, sent, received, inside = _Pairs.of(layer, share)
    arcs = sent.sum()
    (out_values, out_counts), (in_values, in_counts) = (
        np.unique(each, return_counts=True) for each in (sent, received)
    )

    def loss(log_shape: float) -> float:
        shape = np.exp(log_shape)

        def if_empty(expected: np.ndarray) -> np.ndarray:
            return expected - shape * np.log1p(expected / shape)

        all_pairs = out_counts @ if_empty(np.outer(out_values, in_values) / arcs) @ in_counts
        empty = share * (all_pairs - if_empty(sent * received / arcs).sum()) + if_empty(inside).sum()
        return -empty - shares @ (log_rising(shape, seen) - seen * np.log(predicted + shape))

    return float(-optimize.minimize_scalar(loss, bounds=LOG_SHAPES, options={"xatol": 1e-3}).fun)


@functools.lru_cache(maxsize=16)  # a choice of model meets the same sizes again and again
def _best_log_prior(sizes: tuple[float, ...]) -> float:
    """The log prior of communities of these ascending sizes, with the default hyperpriors, at the best α and θ."""
    histogram = Histogram._make(np.unique(np.trim_zeros(sizes), return_counts=True))

    def loss(position: np.ndarray) -> float:
        alpha, theta = np.exp(position[0]), special.expit(position[1])
        return alpha - log_prior(histogram, alpha, theta)

    options = {"initial_simplex": [[0, -1], [-2, -1], [0, 1]], "xatol": 1, "fatol": 1e-3}
    bounds = LOG_ALPHAS, LOGIT_THETAS
    return float(-optimize.minimize(loss, [0, -1], method="Nelder-Mead", bounds=bounds, options=options).fun)
