"""Cytoscape's simple interaction format, SIF."""

import re

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.graphs.graph import Attributes, Edge, read_records
from pypyip_jax.network.readers.unpack import Content, numbered_lines

# The format has no header, but Pathway Commons and many scripts write one.
_HEADER = re.compile(
    r"(source|from|(node|gene|protein|participant|interactor)[ _]?[1a])\w*\t"
    r"(interaction|relation|edge|type)[\w ]*\t"
    r"(target|to|(node|gene|protein|participant|interactor)[ _]?[2b])\w*",
    re.IGNORECASE,
)


def read_sif(content: Content, options: ReadOptions) -> Links:
    """The links of lines such as `a pp b c`: a source, the attribute `interaction`, and any number of targets."""
    text = content.data.decode()
    separator = options.separator or ("\t" if "\t" in text else None)  # only beside tabs can names hold spaces
    lines = {
        number: [field.strip() for field in line.split(separator) if field.strip()]
        for number, line in numbered_lines(text, r"#(\s|$)")
    }
    if lines and _has_header(list(lines.values()), options):
        lines = {number: fields[:3] for number, fields in list(lines.items())[1:]}  # further columns are no targets
    for number, fields in lines.items():
        if len(fields) == 2:
            raise _maybe_a_table(f"Line {number} has two fields")
    rows = [fields for fields in lines.values() if fields]
    vertices: dict[str, Attributes] = {fields[0]: {} for fields in rows}
    links = dict.fromkeys((fields[0], fields[1], target) for fields in rows for target in fields[2:])
    if not links:
        raise _maybe_a_table("No line has three fields")
    if any(kind in vertices for _, kind, _ in links) and not any(target in vertices for *_, target in links):
        raise _maybe_a_table("Its second column shares names with the first, and the third does not")
    edges = [Edge(source, target, {"interaction": kind}) for source, kind, target in links]
    return read_records(vertices, edges, options)


def _has_header(rows: list[list[str]], options: ReadOptions) -> bool:
    if options.header is not None:
        return options.header
    titles = rows[0][:3]
    return bool(_HEADER.fullmatch("\t".join(titles))) and not any(set(titles).intersection(row) for row in rows[1:])


def _maybe_a_table(cause: str) -> InputError:
    return InputError(
        f"{cause}, but a line of SIF is a source, an interaction and its targets. "
        "Correct it, or give `layout='edges'` (--layout edges) to read it as a table."
    )
