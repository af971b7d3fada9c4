"""Pajek's networks and projects, and the sections that Infomap adds to the format.

networkx's reader merges vertices that share a label and knows no two-mode matrix; igraph's reads no project, and gives
arcs and edges one direction.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.escaping import unescape
from pypyip_jax.network.readers.common.limits import check_vertices
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.common.matrix import read_matrix
from pypyip_jax.network.readers.graphs.graph import distinct_names, read_graph
from pypyip_jax.network.readers.unpack import Content, numbered_lines
from pypyip_jax.network.titles import choose_part

PAJEK_SECTIONS = "arcs", "edges", "arcslist", "edgeslist", "matrix"
INFOMAP_SECTIONS = "links", "bipartite", "intra", "inter", "multilayer", "multiplex"
OTHER_OBJECTS = "partition", "vector", "permutation", "cluster", "hierarchy", "description"
_VERTEX = re.compile(r'([0-9]+)(?:\s+(?:"(.*?)"(?!\S)|(\S+)))?')
_RELATION = re.compile(r':\s*(\d+)(?:\s+"(.*)")?')
# What may follow the ends in place of a weight: a comment, the times, or a word on how to draw the link.
_NO_WEIGHT = re.compile(r"[%#\[].*|[wcpsal]|ap|l(p|r|phi|c|a)|fos|font|[hak][12]", re.IGNORECASE)


class Section(NamedTuple):
    """A line such as `*Vertices 59 50`, and the lines below it by their numbers."""

    keyword: str
    arguments: str
    lines: dict[int, str]

    @property
    def numbers(self) -> list[int]:
        """The counts that follow the keyword."""
        return [int(word) for word in re.split("[%#]", self.arguments)[0].split()]


class Link(NamedTuple):
    """A link between two vertices' numbers."""

    line: int
    source: int
    target: int
    weight: str
    layer: str | None


def split_sections(data: bytes) -> list[Section]:
    """The sections of a file, without comments and empty lines."""
    sections: list[Section] = []
    for number, line in numbered_lines(data.decode(), "[%#]"):
        if heading := re.match(r"\*(\w+)\s*(.*)", line):
            sections.append(Section(heading[1].lower(), heading[2], {}))
        else:
            sections[-1].lines[number] = line
    return sections


def read_pajek(content: Content, options: ReadOptions) -> Links:
    """The links of one network, with the attributes `weight` and Pajek's `relation` or Infomap's `layer`."""
    vertices, *sections = _choose_network(split_sections(content.data), options.sheet)
    keywords = {section.keyword for section in sections}
    count, first_side, *_ = *vertices.numbers, 0, 0
    check_vertices(count, len(content.data))
    records = []
    for section in sections:
        directed = section.keyword.startswith("arcs") or (section.keyword == "matrix" and not first_side)
        found = _matrix(section, count, first_side, options) if section.keyword == "matrix" else _links(section)
        records += [(*link, directed) for link in found]
    table = pd.DataFrame(records, columns=[*Link._fields, "directed"])
    labels, lines = _labels(vertices)
    mentions = pd.Series([*lines.values(), *table.source, *table.target], [*lines, *table.line, *table.line], int)
    numbers = _vertex_numbers(mentions, count, any_numbers=not keywords.isdisjoint(INFOMAP_SECTIONS))
    starts = [start for section in sections if section.keyword == "bipartite" for start in section.numbers[:1]]
    second_start = starts[0] if starts else first_side and first_side + 1

    layer = "relation" if keywords.isdisjoint(INFOMAP_SECTIONS) else "layer"
    stated = {"weight": options.weight or (table.weight != "1").any(), layer: table.layer.notna().any()}
    links = read_graph(
        distinct_names(map(str, numbers.tolist()), map(labels.get, numbers.tolist())),
        np.searchsorted(numbers, table[["source", "target"]]),
        table.rename(columns={"layer": layer})[[title for title in stated if stated[title]]],
        None if keywords.isdisjoint(PAJEK_SECTIONS) else table.directed.to_numpy(bool),  # Infomap's files do not say
        (numbers >= second_start).tolist() if second_start else (),
        options,
    )
    coupled = not keywords.isdisjoint(["inter", "multilayer", "multiplex"])
    return links.with_notes(*["Links from a vertex to itself in another layer are left out."] * coupled)


def _choose_network(sections: list[Section], wanted: str | None) -> list[Section]:
    """One network's section of vertices, which may be empty, and its sections of links."""
    networks: dict[str, list[Section]] = {}
    title, current = "", [Section("vertices", "", {})]
    for section in sections:
        if section.keyword == "network" or section.keyword in OTHER_OBJECTS:
            title, current = section.arguments * (section.keyword == "network"), [Section("vertices", "", {})]
        elif section.keyword == "vertices":
            current = [section]
        elif section.keyword in PAJEK_SECTIONS + INFOMAP_SECTIONS:
            if len(current) == 1:
                networks[title if title and title not in networks else f"{title} {len(networks) + 1}".strip()] = current
            current.append(section)
        else:
            raise InputError(
                f"Its section *{section.keyword.title()} cannot be read. "
                "Give the links between vertices under *Arcs, *Edges or *Links."
            )
    if not networks:
        raise InputError("It has no section of links, such as *Arcs, *Edges or *Matrix. Give the network's .net file.")
    return list(networks.values())[choose_part(list(networks), wanted, "networks")]


def _labels(vertices: Section) -> tuple[dict[int, str], dict[int, int]]:
    """The label of each vertex's number, and the number on each line."""
    labels, numbers = {}, {}
    for line, text in vertices.lines.items():
        if not (vertex := _VERTEX.match(text)):
            raise InputError(f"Line {line} does not start with a vertex's number. Correct it.")
        numbers[line] = int(vertex[1])
        label = (vertex[2] or vertex[3] or "").replace('\\"', '"')  # as older versions of igraph write a quote
        labels[numbers[line]] = re.sub(r"&#\d+;", lambda code: unescape(code[0]), label)
    return labels, numbers


def _vertex_numbers(mentions: pd.Series, count: int, any_numbers: bool) -> np.ndarray:
    """The sorted numbers of all vertices. Pajek's run from 1 to the count; Infomap takes any, and needs no count."""
    outside = mentions[~mentions.between(1, count)]
    if outside.empty:
        return np.arange(1, count + 1)
    if count and not any_numbers:
        raise InputError(
            f"Line {outside.index[0]} has the vertex {outside.iloc[0]}, but the numbers run from 1 to {count}. "
            "Correct it, or delete the count after *Vertices to allow any numbers."
        )
    return np.unique(mentions)


def _links(section: Section) -> Iterator[Link]:
    """The links of lines such as `1 3 0.5`, or `2: 1 3 0.5` in Pajek's second relation."""
    relation = _relation(section)
    width = {"intra": 3, "inter": 3, "multilayer": 4, "multiplex": 4}.get(section.keyword, 2)
    for line, text in section.lines.items():
        fields = text.split()
        layer = fields.pop(0)[:-1] if fields[0].endswith(":") else relation
        if section.keyword.endswith("list"):  # where a number's sign is no part of it
            fields, width = [field.removeprefix("-") for field in fields], max(len(fields), 1)
        if len(fields) < width or not all(field.isdecimal() and len(field) < 19 for field in fields[:width]):
            raise InputError(f"Line {line} does not link vertices by their numbers. Correct it.")
        numbers = list(map(int, fields[:width]))
        weight = fields[width] if len(fields) > width and not _NO_WEIGHT.fullmatch(fields[width]) else "1"
        match section.keyword, numbers:
            case "inter", _:
                continue
            case "intra", [own_layer, source, target]:
                yield Link(line, source, target, weight, str(own_layer))
            case "multilayer" | "multiplex", [own_layer, source, other_layer, target]:
                if own_layer == other_layer:
                    yield Link(line, source, target, weight, str(own_layer))
                elif source != target:
                    raise InputError(
                        f"Line {line} links different vertices in different layers, but a link has one layer here. "
                        "Give it one, or delete the line."
                    )
            case _, [source, *targets]:
                yield from (Link(line, source, target, weight, layer) for target in targets)


def _matrix(section: Section, count: int, first_side: int, options: ReadOptions) -> Iterator[Link]:
    values, relation = " ".join(section.lines.values()).split(), _relation(section)
    height, width = first_side or count, count - first_side
    if len(values) != height * width:
        raise InputError(f"Its matrix has {len(values):,} values, but {height} × {width} are declared. Correct either.")
    matrix = np.array(values, float).reshape(height, width)
    if not options.weight:  # a nearly full matrix gets the message that any other gets
        read_matrix(matrix, ReadOptions(weight=options.weight, two_mode=bool(first_side)))
    for place in np.flatnonzero(matrix).tolist():
        yield Link(0, place // width + 1, place % width + 1 + first_side, values[place], relation)


def _relation(section: Section) -> str | None:
    """The name or the number in a heading such as `*Arcs :1 "likes"`."""
    found = _RELATION.match(section.arguments)
    return (found[2] or found[1]) if found else None
