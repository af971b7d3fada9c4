"""The vertices of a fit by number, in the order in which pictures and pages show them."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from pypyip_jax.posterior.estimates import Estimates

DOUBTFUL_BELOW = 0.8  # in confidence


class Vertices:
    """A fit's vertices by number, with their labels, degrees and links. One without a community has the label −1."""

    def __init__(self, fit: Estimates) -> None:
        self.fit, self.names, self.communities = fit, fit.network.names, fit.ensemble.communities
        self.labels = fit.record.problem.by_vertex(fit.ensemble.labels)
        self.sizes = np.bincount(fit.ensemble.labels)

    def links(self, layer: Any = None) -> sparse.csr_array:
        """The links as sources × targets, whichever direction was fitted. An undirected link is there both ways."""
        view = self.fit.ensemble.patterns(layer).view
        return view.by_tail if view.direction == "in" else view.arcs

    @cached_property
    def degrees(self) -> np.ndarray:
        """The number of arcs that each vertex sends and receives."""
        return self.links().sum(axis=0) + self.links().sum(axis=1)

    def ordered(self, communities: np.ndarray | None = None) -> np.ndarray:
        """The linked vertices by community (by size, or in this order), then by falling degree."""
        places = np.arange(self.communities) if communities is None else np.argsort(communities)
        order = np.lexsort((-self.degrees, np.append(places, self.communities)[self.labels]))
        return order[self.degrees[order] > 0]

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The vertices of each community, best-linked first."""
        return np.split(self.ordered(), np.cumsum(self.sizes))[:-1]


def evenly_spaced(items: np.ndarray, most: int) -> np.ndarray:
    """All the items, or this many spread over them."""
    count = min(most, len(items))
    return items[(2 * np.arange(count) + 1) * len(items) // (2 * count)]
