"""Graphs whose vertices and edges carry attributes: networkx, igraph, and the text formats that networkx parses."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import as_index
from pypyip_jax.network.network import ReadOptions, Rows
from pypyip_jax.network.numerals import as_numbers
from pypyip_jax.network.titles import find_column

SIDES = {"0": False, "0.0": False, "false": False, "1": True, "1.0": True, "true": True}


def read_graph(
    names: pd.Index,
    ends: Any,
    edges: pd.DataFrame,
    directed: bool | np.ndarray,
    sides: Iterable[Any],
    options: ReadOptions,
) -> Rows:
    """`ends` holds two vertex numbers for each row of `edges`, whose columns `weight` and `layer` may name."""
    sources, targets = np.array(ends, np.int32).reshape(-1, 2).T

    def where(row: int) -> str:
        return f"The edge from {names.tolist()[sources[row]]!r} to {names.tolist()[targets[row]]!r}"

    def attribute(place: int) -> pd.Series:
        values = edges.iloc[:, place]
        if values.isna().any():
            raise InputError(f"{where(values.isna().argmax())} has no attribute {values.name!r}. Give every edge one.")
        return values

    # networkx's `bipartite` and igraph's `type` mean two sides only if every link crosses between them.
    marks = [SIDES.get(str(side).lower()) for side in sides]
    second_side = np.array(marks, bool)
    two_mode = len(marks) == len(names) and None not in marks and (second_side[sources] != second_side[targets]).all()
    if options.two_mode and not two_mode:
        raise InputError("For `two_mode`, give every vertex `bipartite` or `type` as 0 or 1, so that all links cross.")
    weight, layer = (find_column(edges.columns, getattr(options, role), role) for role in ("weight", "layer"))
    unused = [str(title) for place, title in enumerate(edges.columns) if place not in (weight, layer)]
    note = f"Attributes of the edges not used: {', '.join(unused[:20])}. Name one as `weight` or `layer` to use it."
    return Rows(
        names,
        sources,
        targets,
        weights=None if weight is None else as_numbers(attribute(weight), options, where),
        layers=None if layer is None else attribute(layer).to_numpy(),
        directed=directed,
        second_side=second_side if two_mode and options.two_mode is not False else None,
        notes=(note,) * bool(unused),
    )


def distinct_names(ids: Iterable[Any], labels: Iterable[Any]) -> pd.Index:
    """A vertex goes by its label, or its id if it has none. Where several share a name, each gets its id as well."""
    ids = list(ids)
    names = [own_id if label is None or label == "" else label for own_id, label in zip(ids, labels, strict=True)]
    while len(counts := Counter(names)) < len(names):
        names = [f"{name} ({own_id})" if counts[name] > 1 else name for own_id, name in zip(ids, names, strict=True)]
    return as_index(names)


def read_networkx(graph: Any, options: ReadOptions, names: pd.Index | None = None) -> Rows:
    """The vertices keep the graph's order."""
    number = {vertex: place for place, vertex in enumerate(graph)}
    edges = list(graph.edges(data=True))
    return read_graph(
        as_index(graph) if names is None else names,
        [(number[source], number[target]) for source, target, _ in edges],
        pd.DataFrame([data for *_, data in edges]),
        graph.is_directed(),
        [data.get("bipartite", data.get("type")) for data in graph.nodes.values()],
        options,
    )


def read_igraph(graph: Any, options: ReadOptions) -> Rows:
    """The vertices keep the graph's order, and go by their attribute `name` or their number."""
    vertices = {name: graph.vs[name] for name in graph.vs.attributes()}
    return read_graph(
        distinct_names(range(graph.vcount()), vertices.get("name", [None] * graph.vcount())),
        graph.get_edgelist(),
        pd.DataFrame({name: graph.es[name] for name in graph.es.attributes()}),
        graph.is_directed(),
        vertices.get("type", vertices.get("bipartite", ())),
        options,
    )


def parse_gml(data: bytes) -> Any:
    """A networkx graph whose vertices are the file's ids."""
    import networkx

    # networkx refuses the repeated edges of many published files, and the keys that graph-tool starts with "_".
    text = re.sub(r"(?m)(^|\s)graph\s*\[", r"\g<0> multigraph 1 ", data.decode(), count=1)
    return networkx.parse_gml(re.sub(r"(?m)^([ \t]*)_", r"\1x_", text).split("\n"), label=None)


def read_gml(data: bytes, options: ReadOptions) -> Rows:
    """Vertices go by their `name`, as igraph writes it, or their `label`."""
    graph = parse_gml(data)
    labels = [vertex.get("name", vertex.get("label", "")) for vertex in graph.nodes.values()]
    return read_networkx(graph, options, distinct_names(map(str, graph), map(str, labels)))


def read_python_edge_list(data: bytes, options: ReadOptions) -> Rows:
    """Lines such as `a b {'weight': 2}`, which do not say whether they are directed."""
    import networkx

    lines = [line for line in data.decode().split("\n") if line.strip() and not re.match(r"#( |$)", line)]
    if short := [line for line in lines if len(line.split()) < 2]:
        raise InputError(f"The line {short[0][:60]!r} has no target. Fill it in, or delete the line.")
    graph = networkx.parse_edgelist(lines, comments=None, create_using=networkx.MultiDiGraph)
    return dataclasses.replace(read_networkx(graph, options), directed=None)
