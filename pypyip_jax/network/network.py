"""`Network`: named vertices and their distinct links."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

UNTITLED_SIDES = "row", "column"


@dataclass(frozen=True, repr=False)
class Network:
    """A network with named vertices, as `read_network` returns it and `fit` takes it.

    Attributes:
        names: The name of each vertex, in the order of the matrices' rows.
        layers: A sparse vertices × vertices matrix for each layer, by the layer's name. Without layers, the one key
            is None. An undirected link is stored once, on or above the diagonal.
        directed: Whether links run from row to column.
        weighted: Whether the matrices hold weights. Otherwise they hold ones.
        second_side: For two-mode data, whether each vertex is on the side of the targets or columns. Otherwise None.
        notes: How the input was read, and what was left out.
        attributes: A DataFrame by vertex name, with a column of categories or numbers for each attribute that was
            asked for.
        attribute_notes: How the attributes were read, and which names did not match.
        sides: What the two sides of two-mode data are called: the titles of their columns, or "row" and "column".

    Examples:
        >>> from pypyip_jax import read_network
        >>> network = read_network([("ann", "bo"), ("bo", "cy")])
        >>> network.names.tolist(), network.facts["edges"]
        (['bo', 'cy', 'ann'], 2)
    """

    names: pd.Index
    layers: dict[Any, sparse.csr_array]
    directed: bool
    weighted: bool
    second_side: np.ndarray | None
    notes: tuple[str, ...]
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    attribute_notes: tuple[str, ...] = ()
    sides: tuple[str, str] = UNTITLED_SIDES

    def __post_init__(self) -> None:
        if self.attributes.index is not self.names:
            object.__setattr__(self, "attributes", self.attributes.reindex(self.names))

    @property
    def two_mode(self) -> bool:
        """Whether links run between two kinds of vertex."""
        return self.second_side is not None

    @cached_property
    def linked(self) -> np.ndarray:
        """Whether each vertex has a link, as a boolean array."""
        linked = np.zeros(len(self.names), bool)
        for links in self.layers.values():
            linked |= np.diff(links.indptr) > 0
            linked[links.indices] = True
        return linked

    def pairs(self) -> sparse.csr_array:
        """A sparse vertices × vertices matrix that is true for each pair with a link in any layer."""
        first, *others = (links.astype(bool) for links in self.layers.values())
        return sum(others, first)

    @property
    def facts(self) -> dict[str, Any]:
        """The network's size, kind and notes, as a dict. `edges` counts distinct links between different vertices."""
        links, self_loops = self._links_and_loops
        return {
            "vertices": len(self.names),
            "edges": links - self_loops,
            "directed": self.directed,
            "weighted": self.weighted,
            "two_mode": self.two_mode,
            "layers": len(self.layers),
            "self_loops": self_loops,
            "isolated_vertices": int((~self.linked).sum()),
            "notes": [*self.notes, *self.attribute_notes],
        }

    @cached_property
    def _links_and_loops(self) -> tuple[int, int]:
        pairs = self.pairs()
        return pairs.nnz, int(pairs.diagonal().sum())

    def __repr__(self) -> str:
        facts = self.facts
        kinds = ["directed" if self.directed else "undirected"]
        kinds += ["weighted"] * self.weighted + ["two-mode"] * self.two_mode
        kinds += [f"{facts['layers']:,} layers"] * (facts["layers"] > 1)
        counts = {"self loops": facts["self_loops"], "isolated vertices": facts["isolated_vertices"]}
        kinds += [f"{name}: {count:,}" for name, count in counts.items() if count]
        size = f"{facts['vertices']:,} vertices, {facts['edges']:,} edges"
        return "\n".join([f"{size} ({', '.join(kinds)})", *facts["notes"]])
