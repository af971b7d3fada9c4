"""What every reader takes and returns, `ReadOptions` and `Links`, and the last step from these to a `Network`."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import as_index, number_ends
from pypyip_jax.network.network import UNTITLED_SIDES, Network
from pypyip_jax.network.spellings import merge_spellings

# np.corrcoef, among others, is symmetric only to rounding.
SYMMETRY_TOLERANCE = 1e-9


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_network`, which explains each."""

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


class OwnAttributes(NamedTuple):
    """The attributes that came with a graph's vertices. They are tabulated only if a user asks for them."""

    table: Callable[[], pd.DataFrame]  # by vertex name
    is_text: bool = False  # whether the format writes numbers as text


@dataclass(frozen=True)
class Links:
    """The links that a reader found, by vertex number, with repeats and in any order."""

    names: pd.Index
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None
    layers: np.ndarray | None = None  # their names
    directed: bool | np.ndarray | None = None  # what the format or object states, of all links or of each
    second_side: np.ndarray | None = None  # of two-mode data: true for the columns, or the targets
    notes: tuple[str, ...] = ()
    sides: tuple[str, str] = UNTITLED_SIDES
    own_attributes: OwnAttributes | None = None

    def with_notes(self, *notes: str) -> Links:
        """These links with further notes, in front of their own."""
        return replace(self, notes=(*notes, *self.notes))

    def in_name_order(self) -> Links:
        """These links with the vertices sorted by name, so that their order in a file does not matter."""
        rank, _ = number_ends(self.names)
        order = np.argsort(rank) if self.second_side is None else np.lexsort((rank, self.second_side))
        place = np.argsort(order)
        ends = place[self.sources], place[self.targets]
        second_side = None if self.second_side is None else self.second_side[order]
        return replace(self, names=self.names[order], sources=ends[0], targets=ends[1], second_side=second_side)


def two_mode_links(first: pd.Index, second: pd.Index, sides: tuple[str, str], sources: Any, targets: Any) -> Links:
    """Links from places among the `first` names to places among the `second`.

    If any name is on both sides, every vertex is named (side, name), by the titles in `sides`.
    """
    names = [*first, *second]
    if not first.intersection(second).empty:
        names = [(side, name) for side, own in zip(sides, (first, second), strict=True) for name in own]
    second_side = np.arange(len(names)) >= len(first)
    return Links(as_index(names), sources, targets + len(first), second_side=second_side, sides=sides)


def link_ends(sources: pd.Series, targets: pd.Series, texts: np.ndarray | None, sides: tuple[str, str] | None) -> Links:
    """Links between two columns of names, or of places in `texts`. With `sides`, the columns share no vertex."""
    if sides:
        (starts, first), (stops, second) = (merge_spellings(*number_ends(ends, texts)) for ends in (sources, targets))
        return two_mode_links(first, second, sides, starts, stops)
    typed = any(column.dtype != object for column in (sources, targets))
    numbers, names = merge_spellings(*number_ends(_joined(sources, targets), texts), typed)
    return Links(names, numbers[: len(sources)], numbers[len(sources) :])


def assemble(links: Links, options: ReadOptions) -> Network:
    """The network of some links, after the rules for direction, repeats, zero weights and self-loops."""
    directed = bool(np.any(links.directed)) if options.directed is None else options.directed
    keep: Any = slice(None) if options.self_loops else np.flatnonzero(links.sources != links.targets)
    sources, targets = links.sources[keep], links.targets[keep]
    if directed and links.directed is not None and not np.all(links.directed):
        # Among arcs, a link that is stated to be undirected runs both ways.
        back = np.flatnonzero(np.logical_not(links.directed) & (links.sources != links.targets))
        sources, targets = np.append(sources, links.targets[back]), np.append(targets, links.sources[back])
        keep = np.append(np.arange(len(links.sources))[keep], back)
    weights = None if links.weights is None else links.weights[keep]
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    groups: dict[Any, Any] = {None: slice(None)}
    if links.layers is not None:
        by_layer = pd.Series(links.layers[keep]).groupby(links.layers[keep], sort=False).indices
        groups = {name: by_layer[name] for name in sorted(by_layer, key=str)}
    layers, count = {}, len(links.names)
    for name, group in groups.items():
        layers[name] = _distinct(sources[group], targets[group], None if weights is None else weights[group], count)
    if not (layers := {name: matrix for name, matrix in layers.items() if matrix.nnz}):
        raise InputError("The network has no links, so there is nothing to fit. Check that this is the right input.")
    notes = links.notes
    if directed and all(map(is_symmetric, layers.values())):
        layers, directed = {name: sparse.triu(matrix, format="csr") for name, matrix in layers.items()}, False
        notes += ("Every arc is returned, so the network is taken as undirected.",)
    return Network(links.names, layers, directed, weights is not None, links.second_side, notes, sides=links.sides)


def is_symmetric(matrix: sparse.csr_array) -> bool:
    """Whether a square matrix equals its transpose, to rounding."""
    matrix = matrix.astype(float)
    return not (abs(matrix - matrix.T) > SYMMETRY_TOLERANCE * abs(matrix)).nnz


def _joined(*columns: pd.Series) -> pd.Series:
    """Columns of names end to end, with no name changed by a common type."""
    kinds = [column.cat.categories.dtype if column.dtype == "category" else column.dtype for column in columns]
    if kinds[0] != kinds[1]:  # pandas would round large integers to floats
        return pd.concat([column.astype(object) for column in columns], ignore_index=True)
    if all(column.dtype == "category" for column in columns):
        return pd.Series(pd.api.types.union_categoricals(columns, ignore_order=True))
    return pd.concat(columns, ignore_index=True)


def _distinct(sources: np.ndarray, targets: np.ndarray, weights: np.ndarray | None, vertices: int) -> sparse.csr_array:
    """The matrix of some links, in which repeats are one link with their weights summed. A sum of 0 is no link."""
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
