"""A network as the user gave it: named vertices and distinct links."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import number

# np.corrcoef, among others, is symmetric only to rounding.
SYMMETRY_TOLERANCE = 1e-9


@dataclass(frozen=True)
class ReadOptions:
    """How to read a network. `read_network` explains each."""

    directed: bool | None = None
    weight: str | bool | None = None
    layer: str | None = None
    source: str | None = None
    target: str | None = None
    header: bool | None = None
    layout: Literal["edges", "matrix", "adjacency"] | None = None
    two_mode: bool | None = None
    self_loops: bool = True
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None

    def __post_init__(self) -> None:
        for name, choices in ("layout", ("edges", "matrix", "adjacency")), ("decimal", (".", ",")):
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"`{name}` is {' or '.join(map(repr, choices))}, not {value!r}.")
        if self.separator is not None and not re.fullmatch(r"[\t !#-~]", self.separator):
            raise InputError(f"`separator` is one character, such as ',' or a tab, not {self.separator!r}.")

    @property
    def columns(self) -> list[str]:
        """The titles that the options name, which only an edge list has."""
        return [title for title in (self.source, self.target, self.weight, self.layer) if isinstance(title, str)]


@dataclass(frozen=True)
class Rows:
    """What a reader found: links by vertex number, with repeats and in any order."""

    names: pd.Index
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None
    layers: np.ndarray | None = None  # their names
    directed: bool | np.ndarray | None = None  # what the format or object states, of all links or of each
    second_side: np.ndarray | None = None  # of two-mode data: true for the columns, or the targets
    notes: tuple[str, ...] = ()

    def after(self, *notes: str) -> "Rows":
        """With more notes, in front."""
        return replace(self, notes=(*notes, *self.notes))

    def in_name_order(self) -> "Rows":
        """With the vertices sorted as an edge list's are, so that their order in a file does not matter."""
        rank, _ = number(self.names)
        order = np.argsort(rank) if self.second_side is None else np.lexsort((rank, self.second_side))
        place = np.argsort(order)
        return replace(
            self,
            names=self.names[order],
            sources=place[self.sources],
            targets=place[self.targets],
            second_side=None if self.second_side is None else self.second_side[order],
        )


@dataclass(frozen=True, repr=False)
class Network:
    """One vertices × vertices matrix for each layer; an undirected link is stored once, on or above the diagonal."""

    names: pd.Index
    layers: dict[Any, sparse.csr_array]  # its one key is None when there are no layers
    directed: bool
    weighted: bool
    second_side: np.ndarray | None  # of two-mode data: true for the columns, or the targets
    notes: tuple[str, ...]

    @property
    def two_mode(self) -> bool:
        """Whether links run between two kinds of vertex."""
        return self.second_side is not None

    @cached_property
    def linked(self) -> np.ndarray:
        """Which vertices have a link."""
        linked = np.zeros(len(self.names), bool)
        for links in self.layers.values():
            linked |= np.diff(links.indptr) > 0
            linked[links.indices] = True
        return linked

    def pairs(self) -> sparse.csr_array:
        """True for each pair with a link in any layer."""
        first, *others = (links.astype(bool) for links in self.layers.values())
        return sum(others, first)

    @property
    def facts(self) -> dict[str, Any]:
        """How the network was read. `edges` counts distinct links between two different vertices."""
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
            "notes": list(self.notes),
        }

    @cached_property
    def _links_and_loops(self) -> tuple[int, int]:
        pairs = self.pairs()
        return pairs.nnz, int(pairs.diagonal().sum())

    def __repr__(self) -> str:
        facts = self.facts
        kinds = (
            ["directed" if self.directed else "undirected"]
            + ["weighted"] * self.weighted
            + ["two-mode"] * self.two_mode
        )
        kinds += [f"{facts['layers']:,} layers"] * (facts["layers"] > 1)
        kinds += [
            f"{name.replace('_', ' ')}: {facts[name]:,}" for name in ("self_loops", "isolated_vertices") if facts[name]
        ]
        return "\n".join(
            [f"{facts['vertices']:,} vertices, {facts['edges']:,} edges ({', '.join(kinds)})", *self.notes]
        )


def assemble(rows: Rows, options: ReadOptions) -> Network:
    """Apply the rules that every reader shares: direction, repeats, zero weights and self-loops."""
    directed = bool(np.any(rows.directed)) if options.directed is None else options.directed
    keep: Any = slice(None) if options.self_loops else np.flatnonzero(rows.sources != rows.targets)
    sources, targets = rows.sources[keep], rows.targets[keep]
    if directed and rows.directed is not None and not np.all(rows.directed):
        # Among arcs, a link that is stated to be undirected runs both ways.
        back = np.flatnonzero(np.logical_not(rows.directed) & (rows.sources != rows.targets))
        sources, targets = np.append(sources, rows.targets[back]), np.append(targets, rows.sources[back])
        keep = np.append(np.arange(len(rows.sources))[keep], back)
    weights = None if rows.weights is None else rows.weights[keep]
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    groups: dict[Any, Any] = {None: slice(None)}
    if rows.layers is not None:
        by_layer = pd.Series(rows.layers[keep]).groupby(rows.layers[keep], sort=False).indices
        groups = {name: by_layer[name] for name in sorted(by_layer, key=str)}
    layers = {
        name: links
        for name, group in groups.items()
        if (
            links := _distinct(
                sources[group], targets[group], None if weights is None else weights[group], len(rows.names)
            )
        ).nnz
    }
    if not layers:
        raise InputError("The network has no links, so there is nothing to fit. Check that this is the right input.")
    notes = rows.notes
    if directed and all(map(is_symmetric, layers.values())):
        layers, directed = {name: sparse.triu(links, format="csr") for name, links in layers.items()}, False
        notes += ("Every arc is returned, so the network is taken as undirected.",)
    return Network(rows.names, layers, directed, weights is not None, rows.second_side, notes)


def is_symmetric(matrix: sparse.csr_array) -> bool:
    """Whether a square matrix equals its transpose, to rounding."""
    matrix = matrix.astype(float)
    return not (abs(matrix - matrix.T) > SYMMETRY_TOLERANCE * abs(matrix)).nnz


def _distinct(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, vertices: int) -> sparse.csr_array:
    """Repeats are one link, with their weights summed. A sum of 0 is no link."""
    keys = sources.astype(np.int64)
    keys *= vertices  # in place here and below, because fresh memory costs more than the arithmetic
    keys += targets
    if weights is None:
        keys.sort()
    else:
        # Summing in order of size makes the result independent of the order of the rows.
        order = np.lexsort((weights, keys))
        keys, weights = keys[order], weights[order]
    first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    if weights is None or not len(keys):
        values = np.ones(first.sum(), np.int8)
    else:
        values = np.add.reduceat(weights, np.flatnonzero(first))
        first[first.copy()], values = values != 0, values[values != 0]
    keys = keys[first]
    index_type = np.int32 if max(len(keys), vertices) < 2**31 else np.int64
    columns = np.remainder(keys, vertices, out=np.empty(len(keys), index_type), casting="unsafe")
    keys //= vertices
    starts = np.append(0, np.bincount(keys, minlength=vertices).cumsum())
    return sparse.csr_array((values, columns, starts.astype(index_type)), (vertices, vertices))
