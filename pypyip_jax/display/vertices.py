"""The vertices of a fit by number, in the order in which pictures and pages show them."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.network.lookup import bare_names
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

    def ordered(self, communities: np.ndarray | None = None, ranks: Any = None) -> np.ndarray:
        """The linked vertices by community (by size, or in this order), by any `ranks`, then by falling degree."""
        places = np.arange(self.communities) if communities is None else np.argsort(communities)
        within = [-self.degrees] if ranks is None else [-self.degrees, ranks]
        order = np.lexsort((*within, np.append(places, self.communities)[self.labels]))
        return order[self.degrees[order] > 0]

    @cached_property
    def members(self) -> list[np.ndarray]:
        """The vertices of each community, best-linked first."""
        return np.split(self.ordered(), np.cumsum(self.sizes))[:-1]

    def members_on(self, community: int, side: int | None) -> pd.Series:
        """The confidence of a community's members by name, best-linked first: all, or those on one side."""
        members = self.members[community]
        if side is not None:
            members = members[np.asarray(self.fit.network.second_side)[members] == side]
        return pd.Series(self._confidence[members], (self.names if side is None else self._bare_names)[members])

    @cached_property
    def _confidence(self) -> np.ndarray:
        return self.fit.confidence.to_numpy()

    @cached_property
    def _bare_names(self) -> pd.Index:
        return bare_names(self.fit.network)


def evenly_spaced(items: np.ndarray, most: int) -> np.ndarray:
    """All the items, or this many spread over them."""
    count = min(most, len(items))
    return items[(2 * np.arange(count) + 1) * len(items) // (2 * count)]
