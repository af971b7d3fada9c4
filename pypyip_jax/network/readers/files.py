"""Tell a file's format, and hand it to its reader."""

import dataclasses
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pypyip_jax.errors import InputError
from pypyip_jax.network.network import ReadOptions, Rows
from pypyip_jax.network.readers.graphs.gml import read_gml
from pypyip_jax.network.readers.graphs.graph_json import read_graph_json
from pypyip_jax.network.readers.graphs.graph_xml import declared_encoding, read_graph_xml
from pypyip_jax.network.readers.graphs.networkx_lists import read_edge_list, read_multiline_adjacency
from pypyip_jax.network.readers.graphs.pajek import read_pajek
from pypyip_jax.network.readers.graphs.sif import read_sif
from pypyip_jax.network.readers.graphs.ucinet import read_dl
from pypyip_jax.network.readers.tables.array_files import PICKLED, read_mat, read_npy, read_npz
from pypyip_jax.network.readers.tables.matrices import read_matrix_market
from pypyip_jax.network.readers.tables.parquet import read_parquet
from pypyip_jax.network.readers.tables.tables import read_table
from pypyip_jax.network.readers.tables.workbooks import WORKBOOK_STARTS, sheet_as_csv
from pypyip_jax.network.readers.unpack import Content, as_utf8, parsing, unpack


class Format(NamedTuple):
    """How a format starts, and what reads it."""

    start: bytes  # a pattern, in any letter case
    read: Callable[[Any, ReadOptions], Rows]  # takes the `Content` of a binary format, and text as UTF-8
    binary: bool = False
    suffix: str = ""  # needed too, where the start alone says too little


_COMMENTS = rb"(\s*+(?:[%#].*+))*+\s*+"
_NETWORKX_COMMENTS = rb"(\s*+(#.*+(?=\n# GMT)|#(?=\s).*+))*+\s*+"
_DICTIONARY = rb"""\{(\}|['"].*\})[ \t]*+(\n|\Z)"""

# The first that fits is taken. A name says less than a start: .net, .xml, .txt and .csv all stand for several.
FORMATS = {
    "Parquet": Format(rb"PAR1\x15", read_parquet, binary=True),
    "NumPy's .npy": Format(rb"\x93NUMPY", read_npy, binary=True),
    "NumPy's .npz": Format(rb"(?s)PK\x03\x04.{26}[^\0-\x1f]{1,255}?\.npy", read_npz, binary=True),
    "MATLAB's .mat": Format(rb"(?s).{124}(\0\x01IM|\x01\0MI)", read_mat, binary=True),
    "MATLAB's .mat, version 4": Format(rb"(?s)(..)?\0\0", read_mat, binary=True, suffix=".mat"),
    "MatrixMarket": Format(rb"\s*%+MatrixMarket", read_matrix_market),
    "GraphML or GEXF": Format(rb"\s*<(\?xml|!--|!DOCTYPE|(\w+:)?(graphml|gexf))", read_graph_xml),
    "JSON": Format(rb'\s*+(\[\s*+)?\{\s*+"[^"\n]*+"\s*+:', read_graph_json),
    "Pajek or Infomap": Format(
        _COMMENTS
        + rb"\*((vertices|network|partition|vector)\s|(arcs|edges|links|bipartite|intra|inter|multi(layer|plex)"
        rb"|states)[ \t\d]*+[\n#])",
        read_pajek,
    ),
    "GML": Format(rb'(\s*+(#.*+|\w++\s++("[^"]*+"|[-+\d.e]++)))*+\s*+graph\s*+\[\s*+(#|\]|[a-z_]\w*+[\s\[])', read_gml),
    "UCINET's DL": Format(
        rb"\s*+dl[\s,:]++(n[rcm]?(\s*+=\s*+|[ \t]++)\d|format[\s=]++\w|(\w+ )?labels( embedded|:)"
        rb"|fullmatrix|(edge|node)list[12])",
        read_dl,
    ),
    "a networkx multiline adjacency list": Format(
        _NETWORKX_COMMENTS
        + rb"((?>[^\n{]*[ \t,;|]0)[ \t]*+\n\s*+)*+(?>[^\n{]*\d)[ \t]*+\n\s*+[^\n{]++(?<=[ \t,;|])"
        + _DICTIONARY,
        read_multiline_adjacency,
    ),
    "a networkx edge list": Format(
        rb"(\s*+#((?=\s).*+|[^\n{]*+(?=\n)))*+\s*+"
        + rb"""((?>[^\n\t]+? (?=\{['"}]))|([^\n\t]++\t){2}|([^\n,;|]++[,;|]){2})"""
        + _DICTIONARY,
        read_edge_list,
    ),
    "SIF": Format(rb"", read_sif, suffix=".sif"),
}
# What people have that is not read, by how it starts.
REFUSALS = {
    rb"\x80[\x02-\x05]": PICKLED,
    rb"(?s).{124}\0\x02IM|# Created by Octave": (
        "It is in MATLAB's format 7.3 or Octave's text format, which cannot be read. "
        "Save it there with save('network.mat', 'A', '-v7')."
    ),
}
_NO_TABLE = re.compile(r"\.(gml|graphml|gexf|xml|html?|json|cyjs|dl|parquet|npz|npy|rds|rda|dot)$", re.IGNORECASE)


def read_file(path: Path, options: ReadOptions) -> Rows:
    """The links of a file, with the vertices in the order of their names, whatever the order of its rows."""
    try:
        return _read_content(unpack(path), options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Give the path of a readable file.") from None
    except MemoryError:
        raise InputError(f"{path} does not fit in memory. Read it on a larger machine, or read a part.") from None


def _read_content(content: Content, options: ReadOptions) -> Rows:
    name = content.name
    for start, message in REFUSALS.items():
        if re.match(start, content.data):
            raise InputError(message)
    if kind := _format_of(content.data, name, binary=True):
        return _read_as(kind, content, options)
    if content.data.startswith(WORKBOOK_STARTS):
        sheet, data = sheet_as_csv(content, options.sheet)
        rows = read_table(data, dataclasses.replace(options, separator=","), name)
        return rows.after(f"Read from the sheet {sheet!r}.")
    if re.search(r"\.(g?pickle|pkl)$", name, re.IGNORECASE):
        raise InputError(PICKLED)
    data, notes = as_utf8(content.data, options.encoding or declared_encoding(content.data))
    del content  # a second copy of what may be gigabytes
    # Options for a table overrule a suffix.
    if kind := _format_of(data, "" if options.layout or options.source or options.target else name, binary=False):
        return _read_as(kind, data, options, *notes)
    if _NO_TABLE.search(name):
        raise InputError(
            "It is damaged, or in a format that cannot be read. "
            "Save it as CSV, Excel, Parquet, GraphML, GEXF, GML, Pajek or MatrixMarket."
        )
    return read_table(data, options, name).after(*notes)


def _format_of(data: bytes, name: str, binary: bool) -> str | None:
    start = data[: 2**16]
    for kind, form in FORMATS.items():
        if form.binary == binary and name.lower().endswith(form.suffix) and re.match(form.start, start, re.IGNORECASE):
            return kind
    return None


def _read_as(kind: str, source: Content | bytes, options: ReadOptions, *notes: str) -> Rows:
    with parsing(kind):
        return FORMATS[kind].read(source, options).after(f"Read as {kind}.", *notes).in_name_order()
