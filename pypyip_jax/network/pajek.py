"""Pajek's networks and projects.

networkx's reader merges vertices that share a label and knows no two-mode matrix; igraph's reads no project, and gives
arcs and edges one direction.
"""

import html
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.graphs import distinct_names, read_graph
from pypyip_jax.network.limits import check_vertices
from pypyip_jax.network.network import ReadOptions, Rows

LINK_SECTIONS = "arcs", "edges", "arcslist", "edgeslist", "matrix"
_VERTEX = re.compile(r'(\d+)(?:\s+(?:"(.*?)"(?!\S)|(\S+)))?')
_RELATION = re.compile(r':\s*(\d+)(?:\s+"(.*)")?')


class Section(NamedTuple):
    """A line such as `*Vertices 59 50`, and the lines below it by their numbers."""

    keyword: str
    arguments: str
    lines: dict[int, str]


def split_sections(data: bytes) -> list[Section]:
    """The sections, without comments and empty lines."""
    sections: list[Section] = []
    for number, line in enumerate(map(str.strip, data.decode().split("\n")), 1):
        if heading := re.match(r"\*(\w+)\s*(.*)", line):
            sections.append(Section(heading[1].lower(), heading[2], {}))
        elif line and line[0] not in "%#":
            sections[-1].lines[number] = line
    return sections


def read_pajek(data: bytes, options: ReadOptions) -> Rows:
    """The one network of a file. Its links have the attributes `weight` and, if it has several, `relation`."""
    sections = split_sections(data)
    networks = [
        section
        for section, following in pairwise(sections)
        if section.keyword == "vertices" and following.keyword in LINK_SECTIONS
    ]
    if len(networks) != 1:
        raise InputError(f"It holds {len(networks)} networks with *Arcs, *Edges or *Matrix. Save one as a .net file.")
    count, first_side, *_ = *map(int, networks[0].arguments.partition("%")[0].split()), 0
    check_vertices(count, len(data))
    labels = [""] * count
    for number, line in networks[0].lines.items():
        if not (vertex := _VERTEX.match(line)) or not 1 <= int(vertex[1]) <= count:
            raise InputError(f"Line {number} does not start with a vertex's number, from 1 to {count}. Correct it.")
        labels[int(vertex[1]) - 1] = re.sub(
            r"&#\d+;", lambda code: html.unescape(code[0]), vertex[2] or vertex[3] or ""
        )

    links = []
    for section in filter(lambda section: section.keyword in LINK_SECTIONS, sections):
        directed = section.keyword.startswith("arcs") or (section.keyword == "matrix" and not first_side)
        relation = _RELATION.match(section.arguments)
        found = _matrix(section, count, first_side) if section.keyword == "matrix" else _links(section, count)
        links += [
            (*ends, directed, weight, own or (relation and (relation[2] or relation[1])))
            for *ends, weight, own in found
        ]
    table = pd.DataFrame(links, columns=["source", "target", "directed", "weight", "relation"])
    stated = {"weight": options.weight or (table.weight != "1").any(), "relation": table.relation.notna().any()}
    return read_graph(
        distinct_names(map(str, range(1, count + 1)), labels),
        table[["source", "target"]] - 1,
        table[[title for title in stated if stated[title]]],
        table.directed.to_numpy(bool),
        (np.arange(count) >= first_side).tolist() if first_side else (),
        options,
    )


def _links(section: Section, count: int) -> Iterator[tuple[int, int, str, str | None]]:
    """Source, target, weight, and the relation of a line such as `2: 1 3 0.5`."""
    for number, line in section.lines.items():
        fields = line.split()
        relation = fields.pop(0)[:-1] if fields[0].endswith(":") else None
        ends = fields if section.keyword.endswith("list") else [*fields, ""][:2]
        if not all(end.isdecimal() and 1 <= int(end) <= count for end in ends):
            raise InputError(f"Line {number} does not link vertices by their numbers, from 1 to {count}. Correct it.")
        weighted = len(fields) > len(ends) and not fields[2].isalpha()  # or else a colour or a label follows
        for target in ends[1:]:
            yield int(ends[0]), int(target), fields[2] if weighted else "1", relation


def _matrix(section: Section, count: int, first_side: int) -> Iterator[tuple[int, int, str, None]]:
    values = " ".join(section.lines.values()).split()
    height, width = first_side or count, count - first_side
    if len(values) != height * width:
        raise InputError(f"Its matrix has {len(values):,} values, but {height} × {width} are declared. Correct either.")
    for place in np.flatnonzero(np.array(values, float)).tolist():
        yield place // width + 1, place % width + 1 + first_side, values[place], None
