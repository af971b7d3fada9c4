"""networkx's edge lists and multiline adjacency lists, whose lines end in a dictionary such as {'weight': 2}.

networkx's own readers refuse the NumPy numbers that its writers write, and cut a name short at a space or a "#".
"""

import functools
import re
from collections.abc import Callable
from itertools import islice

from pypyip_jax.errors import InputError
from pypyip_jax.network.escaping import parse_literal
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.graphs.graph import Attributes, Edge, read_records
from pypyip_jax.network.readers.unpack import Content, numbered_lines

_SEPARATOR = r"([,;|] |[ \t,;|])"
_DICTIONARY = re.compile(_SEPARATOR + r"""(\{(?:\}$|['"]))""")
_HEADING = re.compile(_SEPARATOR + r"([0-9]{1,18})$")
_COMMENT = "#( |$)"


def read_networkx_edges(content: Content, options: ReadOptions) -> Links:
    """The links of lines such as `a b {'weight': 2}`, which do not say whether they are directed."""
    edges, separator, parse = [], " ", _attribute_parser(options)
    for number, line in numbered_lines(content.data.decode(), _COMMENT):
        names, own_separator, dictionary = _split(line)
        if line.startswith("#") and not dictionary:
            continue
        separator = own_separator or separator
        ends = _split_names(names, separator)
        if len(ends) < 2 or not all(ends):
            raise InputError(f"The line {line[:60]!r} has no target. Fill it in, or delete the line.")
        if len(ends) > 2:
            raise InputError(
                f"Line {number} has {len(ends)} names, {names[:60]!r}, where a link has two. If names hold "
                f"{separator!r}, write the list again with `delimiter='\\t'`, or save the graph as GraphML."
            )
        edges.append(Edge(ends[0], ends[1], parse(number, dictionary)))
    return read_records({}, edges, options)


def read_multiline_adjacency(content: Content, options: ReadOptions) -> Links:
    """The links of lines such as `a 2`, each followed by that many such as `b {'weight': 2}`."""
    vertices: dict[str, Attributes] = {}
    edges, parse = [], _attribute_parser(options)
    # networkx starts with the command that wrote the file.
    lines = numbered_lines(re.sub(r"\A#.*+(?=\n# GMT)", "", content.data.decode()), _COMMENT)
    for number, line in lines:
        if not (heading := _HEADING.search(line)):
            raise InputError(f"Line {number} is not a vertex and the number of its neighbours. Correct it.")
        vertex, neighbours = line[: heading.start()].strip(), list(islice(lines, int(heading[2])))
        if len(neighbours) < int(heading[2]):
            raise InputError(f"Line {number} declares more neighbours than follow. Save or download it again.")
        vertices[vertex] = {}
        for number, line in neighbours:
            name, _, dictionary = _split(line)
            if not dictionary:
                raise InputError(f"Line {number} is not a neighbour and its attributes, such as b {{}}. Correct it.")
            edges.append(Edge(vertex, name.strip(), parse(number, dictionary)))
    return read_records(vertices, edges, options)


def _split(line: str) -> tuple[str, str, str]:
    """The names, the separator and the dictionary."""
    found = _DICTIONARY.search(line)
    return (line[: found.start()], found[1], line[found.start(2) :]) if found else (line, "", "")


def _split_names(names: str, separator: str) -> list[str]:
    if names.startswith("(") and names.endswith(")") and names.count(f"){separator}(") == 1:  # tuples, as of a grid
        source, target = names.split(f"){separator}(")
        return [f"{source})", f"({target}"]
    return names.split() if separator == " " else [name.strip() for name in names.split(separator)]


def _attribute_parser(options: ReadOptions) -> Callable[[int, str], Attributes]:
    """A function of a line's number and dictionary. One that cannot be parsed matters only if it is to be used."""
    parse_once = functools.cache(parse_literal)

    def parse(number: int, dictionary: str) -> Attributes:
        if isinstance(attributes := parse_once(dictionary or "{}"), dict):
            return attributes
        if options.weight or options.layer:
            raise InputError(f"Line {number} does not end in attributes such as {{'weight': 2}}. Correct it.")
        return {}

    return parse
