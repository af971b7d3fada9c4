"""Graphs in JSON: the node-link data of networkx, d3 and Gephi, networkx's adjacency data, and Cytoscape's elements.

networkx's readers take d3's positions for ids, and need keys that only networkx writes.
"""

import json
from typing import Any

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.graphs.graph import Attributes, Edge, as_flag, naming_attributes, read_records
from pypyip_jax.network.readers.unpack import Content
from pypyip_jax.network.titles import choose_part

ID_KEYS = "id", "key", "name", "label"
_LINK_KEYS = "source", "target", "weight"  # of a link that is written as a list


def read_graph_json(content: Content, options: ReadOptions) -> Links:
    """The links of a JSON file. They are directed only if it says so."""
    document = json.loads(content.data)
    if isinstance(document, list):
        document = {"elements": document}
    elif "nodes" not in document and isinstance(document.get("graph"), dict) and "nodes" in document["graph"]:
        document = {"directed": True} | document["graph"]  # the JSON Graph Format, and its default
    nodes, links = _nodes_and_links(document, options)
    id_key = next((key for key in ID_KEYS[:2] if all(key in node for node in nodes)), None)
    ids = [_as_name(node[id_key]) for node in nodes] if id_key else list(range(len(nodes)))
    if "adjacency" in document:
        links = _adjacent(ids, document["adjacency"], bool(document.get("directed")))
    keys = _end_keys(links, options)
    ends = [[_as_name(link.pop(key)) for link in links] for key in keys]
    id_of = _resolve({*ends[0], *ends[1]}, nodes, ids if id_key else None, "elements" not in document)
    directed = _graph_direction(document)
    edges = [
        Edge(id_of[source], id_of[target], link, _link_direction(link, directed))
        for source, target, link in zip(*ends, links, strict=True)
    ]
    for node in nodes:
        node.update({key: _as_name(node[key]) for key in ID_KEYS if key in node})
    vertices = dict(zip(ids, nodes, strict=True))
    names = () if id_key and "multigraph" in document else naming_attributes(ids)  # networkx's ids are its names
    return read_records(vertices, edges, options, names, document.get("multigraph") is True)


def _nodes_and_links(document: dict[str, Any], options: ReadOptions) -> tuple[list[Attributes], list[Attributes]]:
    graph = document.get("elements", document)
    if isinstance(graph, list):
        elements, graph = graph, {"nodes": [], "edges": []}
        for element in map(_flat, elements):
            is_link = _keys_in(element, options) and element.get("group") != "nodes"
            graph["edges" if is_link else "nodes"].append(element)
    kinds = [kind for kind in ("links", "edges") if graph.get(kind) and isinstance(graph[kind], list)]
    if not kinds and "adjacency" not in graph:
        raise InputError(
            "It is JSON, but has no list of `links` or `edges` with a `source` and a `target`. "
            "Save it as node-link or Cytoscape JSON, or as CSV."
        )
    links = graph[kinds[choose_part(kinds, options.sheet, "lists of links")]] if kinds else []
    nodes = graph.get("nodes", [])
    if isinstance(nodes, dict):
        nodes = [_flat(node) | {"id": own_id} for own_id, node in nodes.items()]
    links = [dict(zip(_LINK_KEYS, link, strict=False)) if isinstance(link, list) else _flat(link) for link in links]
    return list(map(_flat, nodes)), links


def _flat(element: Any) -> Attributes:
    """A node's or a link's attributes, which Cytoscape and others nest under one key."""
    if not isinstance(element, dict):
        return {"id": element}
    for key in "data", "attributes", "metadata":
        if isinstance(element.get(key), dict):
            element = element[key] | {other: value for other, value in element.items() if other != key}
    return element


def _as_name(value: Any) -> Any:
    """JSON writes a tuple as a list, and d3 puts a whole node in place of its id."""
    if isinstance(value, dict):
        return _as_name(next((value[key] for key in (*ID_KEYS[:2], "index", *ID_KEYS[2:]) if key in value), None))
    return tuple(map(_as_name, value)) if isinstance(value, list) else value


def _adjacent(ids: list[Any], adjacency: list[list[Attributes]], directed: bool) -> list[Attributes]:
    """The links of networkx's adjacency data, which lists an undirected one under both of its ends."""
    place = {own_id: number for number, own_id in enumerate(ids)}
    links = []
    for source, neighbours in zip(ids, adjacency, strict=True):
        links += [neighbour | {"source": source, "target": _as_name(neighbour.pop("id"))} for neighbour in neighbours]
    pairs = {(link["source"], link["target"]) for link in links}
    repeats = set() if directed else {pair for pair in pairs if pair[::-1] in pairs and place[pair[0]] > place[pair[1]]}
    return [link for link in links if (link["source"], link["target"]) not in repeats]


def _keys_in(link: Attributes, options: ReadOptions) -> tuple[str, str] | None:
    """The keys of a link's two ends."""
    for usual_source, usual_target in ("source", "target"), ("from", "to"):
        source, target = options.source or usual_source, options.target or usual_target
        if link.get(source) is not None and link.get(target) is not None:
            return source, target
    return None


def _end_keys(links: list[Attributes], options: ReadOptions) -> tuple[str, str]:
    keys = _keys_in(links[0], options) if links else ("source", "target")
    for number, link in enumerate(links, 1):
        if keys is None or _keys_in(link, options) != keys:
            raise InputError(
                f"Link {number} lacks its source or its target. Fill it in, or name two of its keys as `source` "
                f"and `target` (--source, --target): {', '.join(list(link)[:20])}."
            )
    return keys  # type: ignore[return-value]


def _resolve(ends: set[Any], nodes: list[Attributes], ids: list[Any] | None, by_position: bool) -> dict[Any, Any]:
    """The id of the node that each end stands for. Nodes without `ids` have their positions as ids."""
    if ids is not None and (not nodes or ends <= set(ids)):
        return {end: end for end in ends}
    own_ids = list(range(len(nodes))) if ids is None else ids
    readings = {}
    if by_position and all(type(end) is int and 0 <= end < len(nodes) for end in ends):
        readings["position"] = {end: own_ids[end] for end in ends}
    for key in ID_KEYS:
        by_text = {str(_as_name(node[key])): own for own, node in zip(own_ids, nodes, strict=True) if key in node}
        # d3 takes a number for a position, whatever the nodes' names.
        fits = key in ID_KEYS[:2] or not readings
        if fits and len(by_text) == len(nodes) and all(str(end) in by_text for end in ends):
            readings[repr(key)] = {end: by_text[str(end)] for end in ends}
    if not readings:
        known = {str(node.get(key)) for node in nodes for key in ID_KEYS}
        stray = min(ends, key=lambda end: (str(end) in known, type(end) is int and 0 <= end < len(nodes), str(end)))
        raise InputError(f"A link ends at {stray!r}, which is no node's id. Add that node, or delete the link.")
    first, *others = readings.values()
    if any(other != first for other in others):
        raise InputError(
            f"The ends of its links may give a node's {' or its '.join(readings)}. "
            "Write each end exactly as its node's id is written, in quotes if that is."
        )
    return first


def _graph_direction(document: dict[str, Any]) -> bool | None:
    stated = document.get("options")
    if isinstance(stated, dict) and "type" in stated:  # as Gephi and graphology write it
        return stated["type"] != "undirected"
    return as_flag(document.get("directed"))


def _link_direction(link: Attributes, default: bool | None) -> bool | None:
    return False if as_flag(link.pop("undirected", None)) else as_flag(link.pop("directed", None), default)
