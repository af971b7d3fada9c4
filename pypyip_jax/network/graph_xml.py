"""GraphML and GEXF.

networkx's readers refuse much that is published: graphs with both arcs and edges, most of GEXF's namespaces, and
attributes of types that they do not know. Ends, names and attributes as text are all that is needed here.
"""

import io
import re
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.graphs import distinct_names, read_graph
from pypyip_jax.network.network import ReadOptions, Rows


def read_graph_xml(data: bytes, options: ReadOptions) -> Rows:
    """Nested graphs are flattened, and the times of a dynamic graph are ignored."""
    if b"<!ENTITY" in data:
        raise InputError("It defines XML entities, which can expand without end. Save it without them.")
    # GEXF numbers the attributes of nodes and edges apart; GraphML's keys are unique.
    titles: dict[tuple[str, str | None], str] = {}
    defaults: dict[str, dict[str, Any]] = {"node": {}, "edge": {}}
    items: dict[str, list[dict[str, Any]]] = {"node": [], "edge": []}
    for _, element in ElementTree.iterparse(io.BytesIO(data), ["end"], ElementTree.XMLParser(encoding="utf-8")):
        element.tag = tag = element.tag.rpartition("}")[2]
        if tag in ("key", "attributes"):
            for key in [element] if tag == "key" else element.iter("attribute"):
                title = key.get("attr.name") or key.get("title") or key.get("yfiles.type") or key.attrib["id"]
                for kind in items:
                    if element.get("for", element.get("class", "all")) in (kind, "all"):
                        titles[kind, key.get("id")] = title
                        defaults[kind].update((title, default.text) for default in key.iter("default"))
        elif tag in items:
            values = {datum.get("key"): datum.text for datum in element.findall("data")}
            values |= {datum.get("for", datum.get("id")): datum.get("value") for datum in element.iter("attvalue")}
            item = {titles.get((tag, key), key): value for key, value in values.items()}
            if drawn := element.findtext(".//NodeLabel"):  # by yEd
                item.setdefault("label", drawn)
            # With "@", the element's own id, source or type cannot be mistaken for an attribute of that name.
            own = {key if key in ("label", "weight", "kind") else f"@{key}": text for key, text in element.items()}
            items[tag].append(defaults[tag] | item | own)
            element.clear()
        elif tag == "hyperedge":
            raise InputError("It holds hyperedges. Give them as a two-mode edge list, from each to its members.")
    if tag not in ("graphml", "gexf") or len(graphs := element.findall("graph")) != 1:
        raise InputError("It is XML, but not one graph in GraphML or GEXF. Save one network in one of these formats.")

    vertices = {vertex["@id"]: vertex for vertex in items["node"]}
    pairs = [(edge["@source"], edge["@target"]) for edge in items["edge"]]
    vertices |= {end: {} for pair in pairs for end in pair if end not in vertices}
    number = {vertex: place for place, vertex in enumerate(vertices)}
    default = graphs[0].get("edgedefault") or graphs[0].get("defaultedgetype")
    directed = [
        edge.get("@directed", edge.get("@type", default)) in ("directed", "true", "1") for edge in items["edge"]
    ]
    edges = pd.DataFrame(items["edge"], dtype=object).filter(regex="^[^@]")
    if tag == "gexf" and (options.weight or "weight" in edges):
        edges["weight"] = [edge.get("weight", "1") for edge in items["edge"]]  # the format's default
    # GraphML has no place for a name but the id. Those that use it only for a serial number add an attribute.
    keys = ("label",) if tag == "gexf" else ("name", "label") * all(re.fullmatch(r"[n:\d]+", key) for key in vertices)
    labels = [next((vertex[key] for key in keys if key in vertex), None) for vertex in vertices.values()]
    return read_graph(
        distinct_names(vertices, labels),
        [(number[source], number[target]) for source, target in pairs],
        edges,
        np.array(directed, bool),
        [vertex.get("bipartite", vertex.get("type")) for vertex in vertices.values()],
        options,
    )
