"""GraphML and GEXF.

networkx's readers refuse much that is published: graphs with both arcs and edges, most of GEXF's namespaces, and
attributes of types that they do not know. Ends, names and attributes as text are all that is needed here.
"""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from pypyip_jax.errors import InputError
from pypyip_jax.network.escaping import EXACT_NAME, is_literal, parse_literal
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.graphs.graph import (
    Attributes,
    Edge,
    as_flag,
    holds_weights,
    naming_attributes,
    read_records,
)
from pypyip_jax.network.readers.unpack import Content
from pypyip_jax.network.titles import find_column

_IS_DIRECTED = {"directed": True, "undirected": False, "mutual": False}
_NOT_A_GRAPH = "It is XML, but not one graph in GraphML or GEXF. Save one network in one of these formats."


@dataclass
class Document:
    """What has been read of a file. GEXF numbers the attributes of nodes and edges apart, so each has its `kind`."""

    format: str = ""
    titles: dict[tuple[str, str | None], str] = field(default_factory=dict)  # by kind and key
    defaults: dict[str, Attributes] = field(default_factory=lambda: {"node": {}, "edge": {}})
    vertices: dict[str, Attributes] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)

    def declare(self, key: Element, domain: str) -> None:
        """Record the title and the default of an attribute."""
        title = key.get("attr.name") or key.get("title") or key.get("yfiles.type") or key.attrib["id"]
        if self.format == "gexf" and domain == "edge" and "weight" in (title.lower(), key.get("id")):
            title = "weight"  # as Gephi declares a weight that changes with time
        for kind, defaults in self.defaults.items():
            if domain in (kind, "all"):
                self.titles[kind, key.get("id")] = title
                defaults.update((title, default.text) for default in key.iter("default"))

    def attributes(self, element: Element) -> Attributes:
        """The attributes of a node or an edge. One that changes with time has a list of values."""
        pairs = [(datum.get("key"), datum.text) for datum in element.findall("data")]
        pairs += [(datum.get("for", datum.get("id")), datum.get("value")) for datum in element.iter("attvalue")]
        values: dict[str, list[str | None]] = {}
        for key, value in pairs:
            values.setdefault(self.titles.get((element.tag, key), str(key)), []).append(value)
        found = {title: each if len(each) > 1 and element.tag == "edge" else each[-1] for title, each in values.items()}
        if drawn := element.findtext(".//NodeLabel", "").strip():  # by yEd
            found.setdefault("label", drawn)
        own: Attributes = {key: text for key, text in element.items() if key in ("label", "weight", "kind")}
        # Beside a declared attribute `weight`, that of the element is a stand-in: 1, or one of the changing values.
        return self.defaults[element.tag] | found | own | {key: found[key] for key in found.keys() & {"weight"}}


def read_graph_xml(content: Content, options: ReadOptions) -> Links:
    """The links of a GraphML or GEXF file. Nested graphs are flattened, and a dynamic graph is taken over all time."""
    if b"<!ENTITY" in content.data:
        raise InputError("It defines XML entities, which can expand without end. Save it without them.")
    document = _parse(content.data)
    vertices, edges, notes = document.vertices, document.edges, []
    _restore_exact_names(vertices)
    if document.format == "gexf":
        _default_weights(edges, options)
        count, edges = len(edges), list(_over_time(edges, options))
        notes += ["Weights that change with time are summed over their periods."] * (len(edges) > count)
    names = ("label",) if document.format == "gexf" else naming_attributes(vertices)
    return read_records(vertices, edges, options, (EXACT_NAME, *names), is_text=True).with_notes(*notes)


def declared_encoding(data: bytes) -> str | None:
    """The encoding that an XML file's first line names, unless it is a form of Unicode, which needs no naming."""
    found = re.match(rb"""<\?xml[^>]*?encoding\s*=\s*["'](?!utf)([\w.-]+)""", data[:200], re.IGNORECASE)
    return found[1].decode() if found else None


def _parse(data: bytes) -> Document:
    document, graphs = Document(), 0
    directed: list[bool | None] = []  # the default of each graph that is open
    for event, element in _elements(data):
        tag = element.tag
        if not document.format:
            document.format = tag
            if tag not in ("graphml", "gexf"):
                raise InputError(_NOT_A_GRAPH)
            directed = [False if tag == "gexf" else None]  # GraphML has no default
        elif tag == "graph" and event == "start":
            graphs += len(directed) == 1
            directed.append(_direction(element.get("edgedefault", element.get("defaultedgetype")), directed[-1]))
        elif event == "start":
            continue
        elif tag == "graph":
            directed.pop()
        elif tag == "key":
            document.declare(element, element.get("for", "all"))
        elif tag == "attributes":
            for key in element.iter("attribute"):
                document.declare(key, element.get("class", "all"))
        elif tag == "node":
            document.vertices[_required(element, "id")] = document.attributes(element)
            element.clear()
        elif tag == "edge":
            own = _direction(element.get("directed", element.get("type")), directed[-1])
            source, target = _required(element, "source"), _required(element, "target")
            document.edges.append(Edge(source, target, document.attributes(element), own))
            element.clear()
        elif tag == "hyperedge":
            raise InputError("It holds hyperedges. Give them as a two-mode edge list, from each to its members.")
        elif tag == "locator":
            raise InputError("A part of its graph is in another file, which a locator names. Save it as one file.")
    if graphs != 1:
        raise InputError(_NOT_A_GRAPH)
    return document


def _elements(data: bytes) -> Iterator[tuple[str, Element]]:
    """Each element's start and end, without its namespace. What GraphML's `data` holds is no part of the graph."""
    open_data = 0
    parser = ElementTree.XMLParser(encoding="utf-8")
    for event, element in ElementTree.iterparse(io.BytesIO(data.lstrip()), ["start", "end"], parser):
        if event == "start":
            element.tag = element.tag.rpartition("}")[2]
        if element.tag == "data" and (open_data or "key" in element.attrib):
            open_data += 1 if event == "start" else -1
        elif not open_data:
            yield event, element


def _direction(word: str | None, default: bool | None) -> bool | None:
    return _IS_DIRECTED.get(str(word).strip().lower(), as_flag(word, default))


def _required(element: Element, key: str) -> str:
    if key not in element.attrib:
        raise InputError(f"The {element.tag} with {element.attrib or 'no attributes'} has no {key}. Give it one.")
    return element.attrib[key]


def _restore_exact_names(vertices: dict[str, Attributes]) -> None:
    """Give back the numbers and tuples that `Fit.export` wrote."""
    # Exports without `python_name` spell the names of two-mode data, such as ('row', 1), in their labels.
    spelled = all("side" in vertex and str(vertex.get("label")).startswith("('") for vertex in vertices.values())
    for vertex in vertices.values():
        if text := vertex.get(EXACT_NAME, spelled and vertex["label"]):
            vertex[EXACT_NAME] = name if is_literal(name := parse_literal(text)) else None


def _default_weights(edges: list[Edge], options: ReadOptions) -> None:
    """Give GEXF's default weight of 1 to the edges without one, unless that would hide the real weights."""
    titles = {title for edge in edges for title in edge.attributes}
    if all(edge.attributes.get("weight") in (None, "1", "1.0") for edge in edges):
        others = titles - {"weight", "label", "kind", "networkx_key", options.layer}
        if holds_weights(others) or (others and "weight" not in titles):
            for edge in edges:
                edge.attributes.pop("weight", None)
            return
    if options.weight or "weight" in titles:
        for edge in edges:
            edge.attributes.setdefault("weight", "1")


def _over_time(edges: list[Edge], options: ReadOptions) -> Iterator[Edge]:
    """One edge for each period of a weight that changes with time."""
    titles = list({title: None for edge in edges for title in edge.attributes})
    named = options.weight is not True or holds_weights(titles)
    place = find_column(titles, options.weight, "weight") if named else None
    for edge in edges:
        if place is not None and isinstance(weights := edge.attributes.get(titles[place]), list):
            yield from (edge._replace(attributes=edge.attributes | {titles[place]: weight}) for weight in weights)
        else:
            yield edge
