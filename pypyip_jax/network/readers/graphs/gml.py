"""GML, the Graph Modelling Language.

networkx's reader takes 1e-05 for 1, and refuses repeated edges, vertices without an id and keys that start with "_".
"""

import re
from typing import Any, NamedTuple

from pypyip_jax.errors import InputError
from pypyip_jax.network.escaping import unescape
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.graphs.graph import Attributes, Edge, as_flag, read_records
from pypyip_jax.network.readers.unpack import Content

Pairs = list[tuple[str, Any]]

NAME_ATTRIBUTES = "name", "igraphnxname", "label"  # the second is igraph's spelling of _nx_name
_TOKEN = re.compile(r'#.*+|"[^"]*+"|[\[\]"]|[^\s\[\]"]++')
_INTEGER = re.compile(r"[+-]?[0-9]++")
_REAL = re.compile(r"[+-]?([0-9]++\.?+[0-9]*+|\.[0-9]++)(e[+-]?[0-9]++)?", re.IGNORECASE)


class Graph(NamedTuple):
    """The vertices by their ids, as text, and the edges between them."""

    vertices: dict[str, Attributes]
    edges: list[Edge]


def read_gml(content: Content, options: ReadOptions) -> Links:
    """The links of a GML file, whose vertices go by their `name`, as igraph writes it, or their `label`."""
    vertices, edges = parse_gml(content.data)
    for vertex in vertices.values():
        vertex.update({key: str(vertex[key]) for key in NAME_ATTRIBUTES if key in vertex})
    return read_records(vertices, edges, options, NAME_ATTRIBUTES)


def parse_gml(data: bytes) -> Graph:
    """The one graph of a file. An edge's own `directed`, as Gephi writes it, overrules the graph's."""
    graphs = _lists(_parse(data.decode()), "graph")
    if len(graphs) != 1:
        raise InputError(f"It holds {len(graphs)} graphs. Save one to a file of its own.")
    vertices: dict[str, Attributes] = {}
    for place, vertex in enumerate(map(_attributes, _lists(graphs[0], "node")), 1):
        # A vertex without links needs no id.
        if vertices.setdefault(own_id := str(vertex.get("id", f"node {place}")), vertex) is not vertex:
            raise InputError(f"More than one node has the id {own_id}. Give each its own.")
    edges, directed = [], bool(as_flag(_attributes(graphs[0]).get("directed")))
    for place, edge in enumerate(map(_attributes, _lists(graphs[0], "edge")), 1):
        ends = {role: str(edge.pop(role, "(none)")) for role in ("source", "target")}
        for role, end in ends.items():
            if end not in vertices:
                raise InputError(f"Edge {place} has the undefined {role} {end}. Add that node, or delete the edge.")
        edges.append(Edge(ends["source"], ends["target"], edge, as_flag(edge.pop("directed", None), directed)))
    return Graph(vertices, edges)


def _parse(text: str) -> Pairs:
    """Keys and their values, which may be lists of further pairs."""
    open_lists: list[Pairs] = [[]]
    key = None
    for found in _TOKEN.finditer(text):
        token = found[0]
        if token[0] == "#":
            continue
        if key is None and token == "]" and len(open_lists) > 1:
            open_lists.pop()
        elif key is None and (token[0].isalpha() or token[0] == "_"):
            key = token
        elif key is None or token in ("]", '"'):
            line, expected = text.count("\n", 0, found.start()) + 1, "a key" if key is None else f"a value of {key!r}"
            raise InputError(
                f"Line {line} has {token[:30]!r} where GML needs {expected}. "
                "Correct it: a key is one word, and text stands between two quotes."
            )
        else:
            value = [] if token == "[" else _value(token)
            open_lists[-1].append((key, value))
            key = None
            if token == "[":
                open_lists.append(value)
    if key is not None or len(open_lists) > 1:
        raise InputError("It ends before its last list or value does, so it is cut short. Save or download it again.")
    return open_lists[0]


def _value(token: str) -> Any:
    if token[0] == '"':
        return unescape(token[1:-1])
    if _INTEGER.fullmatch(token):
        return int(token)
    return float(token) if _REAL.fullmatch(token) else token


def _lists(pairs: Pairs, wanted: str) -> list[Pairs]:
    return [value for key, value in pairs if key == wanted and isinstance(value, list)]


def _attributes(pairs: Pairs) -> Attributes:
    """Without nested lists, such as `graphics`. A repeated key has a list of values."""
    values: dict[str, list[Any]] = {}
    for key, value in pairs:
        if not isinstance(value, list):
            values.setdefault(key, []).append(value)
    return {key: found[0] if len(set(found)) == 1 else found for key, found in values.items()}
