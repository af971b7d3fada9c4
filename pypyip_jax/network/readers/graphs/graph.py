"""Graphs whose vertices and edges carry attributes: what the readers of graph files share, networkx and igraph."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.escaping import EXACT_NAME
from pypyip_jax.network.names import as_index
from pypyip_jax.network.readers.common.all_pairs import check_not_all_pairs
from pypyip_jax.network.readers.common.links import Links, OwnAttributes, ReadOptions
from pypyip_jax.network.readers.common.table import Table
from pypyip_jax.network.readers.common.values import as_numbers
from pypyip_jax.network.titles import WEIGHT_TITLES, find_column

Attributes = dict[str, Any]

FLAGS = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}
SIDE_ATTRIBUTES = "bipartite", "type", "side"  # of networkx, igraph and `Fit.export`
NETWORKX_NAME = "_nx_name"  # where igraph keeps the names of a graph that came from networkx


class Edge(NamedTuple):
    """A link between two vertices' ids."""

    source: Any
    target: Any
    attributes: Attributes
    directed: bool | None = None  # None where the format does not say


def read_graph(
    names: pd.Index,
    ends: Any,
    edges: pd.DataFrame,
    directed: bool | np.ndarray | None,
    sides: Iterable[Any] | None,
    options: ReadOptions,
    multigraph: bool = False,
) -> Links:
    """The links of a graph with numbered vertices.

    `ends` holds two vertex numbers for each row of `edges`, whose columns `weight` and `layer` may name.
    """
    sources, targets = np.array(ends, np.int32).reshape(-1, 2).T

    def where(row: int) -> str:
        return f"The edge from {names.tolist()[sources[row]]!r} to {names.tolist()[targets[row]]!r}"

    def attribute(place: int) -> pd.Series:
        values = edges.iloc[:, place]
        if values.isna().any():
            raise InputError(f"{where(values.isna().argmax())} has no attribute {values.name!r}. Give every edge one.")
        if values.dtype == object and not (single := values.map(pd.api.types.is_hashable)).all():
            raise InputError(f"{where(single.argmin())} has several values of {values.name!r}. Give every edge one.")
        return values

    # Marks on the vertices mean two sides only if every link crosses between them.
    marks = list(map(as_flag, () if sides is None else sides))
    second_side = np.array(marks, bool)
    two_mode = len(marks) == len(names) and None not in marks and (second_side[sources] != second_side[targets]).all()
    if options.two_mode and not two_mode:
        raise InputError(
            "For `two_mode`, give every vertex `bipartite` or `type` as 0 or 1, so that all links cross, "
            "or give the links as a table of two columns."
        )
    counted = options.weight in (True, "weight") and not holds_weights(edges.columns)
    counted = counted and (multigraph or _has_parallel_edges(sources, targets, directed))
    for role, wanted in ("weight", not counted and options.weight), ("layer", options.layer):
        if wanted and edges.columns.empty:
            title = role if wanted is True else wanted
            raise InputError(f"There is no column or attribute {title!r}: the edges have none. Leave `{role}` out.")
    weight = None if counted else find_column(edges.columns, options.weight, "weight")
    layer = find_column(edges.columns, options.layer, "layer")
    weights = None if weight is None else as_numbers(attribute(weight), options, where)
    unused = [str(title) for place, title in enumerate(edges.columns) if place not in (weight, layer)]
    note = f"Attributes of the edges not used: {', '.join(unused[:20])}. Name one as `weight` or `layer` to use it."
    links = Links(
        names,
        sources,
        targets,
        weights=np.ones(len(sources)) if counted else weights,
        layers=None if layer is None else attribute(layer).to_numpy(),
        directed=directed,
        second_side=second_side if two_mode and options.two_mode is not False else None,
        notes=("A link's weight is the number of its parallel edges.",) * bool(counted) + (note,) * bool(unused),
    )
    for title, values in edges.items():
        if options.weight is None and holds_weights([title]) and False in map(as_flag, values):
            check_not_all_pairs(Table(values.map(str).to_frame()), links, [0])
    return links


def read_records(
    vertices: dict[Any, Attributes],
    edges: Sequence[Edge],
    options: ReadOptions,
    name_attributes: Sequence[str] = (),
    multigraph: bool = False,
    *,
    is_text: bool = False,
) -> Links:
    """The links of a graph whose vertices have ids. An end that `vertices` lacks is one more vertex.

    A vertex goes by the first of `name_attributes` that it has, or else by its id. With `is_text`, the format writes
    numbers as text.
    """
    vertices = vertices | {end: {} for edge in edges for end in edge[:2] if end not in vertices}
    number = {vertex: place for place, vertex in enumerate(vertices)}
    named = ((vertex.get(key) for key in name_attributes) for vertex in vertices.values())
    labels = (next(itertools.filterfalse(_is_blank, values), None) for values in named)
    directed = [edge.directed for edge in edges]
    links = read_graph(
        distinct_names(vertices, labels),
        [(number[edge.source], number[edge.target]) for edge in edges],
        pd.DataFrame([edge.attributes for edge in edges]),
        None if set(directed) == {None} else np.array(directed, bool),
        _side_marks(lambda key: [vertex.get(key) for vertex in vertices.values()]),
        options,
        multigraph,
    )
    return _with_own_attributes(links, list(vertices.values()), vertices, is_text=is_text)


def read_networkx(graph: Any, options: ReadOptions) -> Links:
    """The links of a networkx graph, whose vertices keep their order."""
    directed = graph.is_directed()
    edges = [Edge(source, target, attributes, directed) for source, target, attributes in graph.edges(data=True)]
    return read_records(dict(graph.nodes(data=True)), edges, options, multigraph=graph.is_multigraph())


def read_igraph(graph: Any, options: ReadOptions) -> Links:
    """The links of an igraph graph, whose vertices keep their order and go by their name or their number."""
    vertices = {name: graph.vs[name] for name in graph.vs.attributes()}
    labels = vertices.get("name") or vertices.get(NETWORKX_NAME) or [None] * graph.vcount()
    names, sides = distinct_names(range(graph.vcount()), labels), _side_marks(lambda key: vertices.get(key, [None]))
    edges = pd.DataFrame({name: graph.es[name] for name in graph.es.attributes()})
    links = read_graph(names, graph.get_edgelist(), edges, graph.is_directed(), sides, options)
    return _with_own_attributes(links, vertices, range(graph.vcount()))


def distinct_names(ids: Iterable[Any], labels: Iterable[Any]) -> pd.Index:
    """The vertices' labels, or their ids where they have none. Where several share a name, each gets its id as well."""
    ids = list(ids)
    names = [own_id if _is_blank(label) else label for own_id, label in zip(ids, labels, strict=True)]
    while len(counts := Counter(names)) < len(names):
        names = [f"{name} ({own_id})" if counts[name] > 1 else name for own_id, name in zip(ids, names, strict=True)]
    return as_index(names)


def naming_attributes(ids: Iterable[Any]) -> tuple[str, ...]:
    """The attributes that name vertices in a format whose ids may be names: none, unless the ids are serial numbers."""
    return ("name", NETWORKX_NAME, "label") * all(re.fullmatch(r"[n:\d]+", str(own_id)) for own_id in ids)


def holds_weights(titles: Iterable[Any]) -> bool:
    """Whether one of these attributes is what `weight=True` stands for."""
    return any(str(title).strip().lower() in WEIGHT_TITLES for title in titles)


def as_flag(value: Any, default: bool | None = None) -> bool | None:
    """True or False for a value such as 1 or "false", and the `default` for any other."""
    return FLAGS.get(str(value).strip().lower(), default)


def _with_own_attributes(links: Links, attributes: Any, ids: Iterable[Any], *, is_text: bool = False) -> Links:
    """The links with their vertices' attributes, by row or by column, but for those that give a name or a side."""

    def describes(title: str, values: pd.Series) -> bool:
        if title in (EXACT_NAME, NETWORKX_NAME) or values.isna().all():
            return False
        if links.second_side is not None and title in SIDE_ATTRIBUTES and None not in map(as_flag, values):
            return False
        texts = list(map(str, values))
        return all(texts != list(map(str, names)) for names in (ids, links.names))

    def table() -> pd.DataFrame:
        whole = pd.DataFrame(attributes, links.names, dtype=object).rename(columns=str)
        return whole.loc[:, [describes(str(title), values) for title, values in whole.items()]]

    return replace(links, own_attributes=OwnAttributes(table, is_text))


def _is_blank(label: Any) -> bool:
    return label is None or (isinstance(label, str) and not label)


def _side_marks(values_of: Callable[[str], list[Any]]) -> list[Any]:
    """Each vertex's value of the first attribute that marks all of them as 0 or 1."""
    return next((marks for marks in map(values_of, SIDE_ATTRIBUTES) if None not in map(as_flag, marks)), [])


def _has_parallel_edges(sources: np.ndarray, targets: np.ndarray, directed: bool | np.ndarray | None) -> bool:
    ends = np.column_stack([sources, targets])
    return bool(pd.DataFrame(ends if np.any(directed) else np.sort(ends)).duplicated().any())
