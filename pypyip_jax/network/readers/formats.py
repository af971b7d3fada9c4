"""The table of file formats, and the way from a path through it to a reader."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.graphs.cells import read_h5ad
from pypyip_jax.network.readers.graphs.gml import read_gml
from pypyip_jax.network.readers.graphs.graph_json import read_graph_json
from pypyip_jax.network.readers.graphs.graph_xml import declared_encoding, read_graph_xml
from pypyip_jax.network.readers.graphs.networkx_lists import read_multiline_adjacency, read_networkx_edges
from pypyip_jax.network.readers.graphs.pajek import read_pajek
from pypyip_jax.network.readers.graphs.sif import read_sif
from pypyip_jax.network.readers.graphs.ucinet import read_dl
from pypyip_jax.network.readers.tables.array_files import PICKLED, read_mat, read_npy, read_npz
from pypyip_jax.network.readers.tables.delimited import read_delimited
from pypyip_jax.network.readers.tables.frames import read_parquet
from pypyip_jax.network.readers.tables.matrix_market import read_matrix_market
from pypyip_jax.network.readers.tables.workbooks import XLS_START, read_workbook
from pypyip_jax.network.readers.unpack import Content, as_utf8, parsing, unpack


class Format(NamedTuple):
    """How a file format is recognised, and what reads it."""

    start: bytes  # a pattern for the first bytes, in any letter case
    read: Callable[[Content, ReadOptions], Links]
    binary: bool = False  # otherwise it is recognised and read as UTF-8 text
    suffix: str = ""  # a pattern for the end of the name, where the start alone says too little


def _refusal(message: str) -> Callable[[Content, ReadOptions], Links]:
    """A reader for a format that is not read."""

    def refuse(content: Content, options: ReadOptions) -> Links:
        raise InputError(message)

    return refuse


PARQUET, WORKBOOK, DELIMITED, ANNDATA = "Parquet", "an Excel workbook", "delimited text", "AnnData"
_NEWER_MATLAB = (
    "It is in MATLAB's format 7.3 or Octave's text format, which cannot be read. "
    "Save it there with save('network.mat', 'A', '-v7')."
)
_NO_TABLE = (
    "It is damaged, or in a format that cannot be read. "
    "Save it as CSV, Excel, Parquet, GraphML, GEXF, GML, Pajek or MatrixMarket."
)
_PAJEK = rb"(\s*+(?:[%#].*+))*+\s*+\*((vertices|network|partition|vector)\s|"
_PAJEK += rb"(arcs|edges|links|bipartite|intra|inter|multi(layer|plex)|states)[ \t\d]*+[\n#])"
_DL = rb"\s*+dl[\s,:]++(n[rcm]?(\s*+=\s*+|[ \t]++)\d|format[\s=]++\w|(\w+ )?labels( embedded|:)"
_DL += rb"|fullmatrix|(edge|node)list[12])"
# networkx's lists: the comments on top, and all that comes before the first link's dictionary of attributes.
_MULTILINE_ADJACENCY = rb"(\s*+(#.*+(?=\n# GMT)|#(?=\s).*+))*+\s*+"
_MULTILINE_ADJACENCY += rb"((?>[^\n{]*[ \t,;|]0)[ \t]*+\n\s*+)*+(?>[^\n{]*\d)[ \t]*+\n\s*+[^\n{]++(?<=[ \t,;|])"
_NETWORKX_EDGES = rb"(\s*+#((?=\s).*+|[^\n{]*+(?=\n)))*+\s*+"
_NETWORKX_EDGES += rb"""((?>[^\n\t]+? (?=\{['"}]))|([^\n\t]++\t){2}|([^\n,;|]++[,;|]){2})"""
_DICTIONARY = rb"""\{(\}|['"].*\})[ \t]*+(\n|\Z)"""

# The first that fits is taken. A name says less than a start: .net, .xml, .txt and .csv all stand for several.
FORMATS = {
    "a pickle": Format(rb"\x80[\x02-\x05]", _refusal(PICKLED), binary=True),
    "MATLAB 7.3 or Octave": Format(rb"(?s).{124}\0\x02IM|# Created by Octave", _refusal(_NEWER_MATLAB), binary=True),
    PARQUET: Format(rb"PAR1\x15", read_parquet, binary=True),
    ANNDATA: Format(rb"\x89HDF\r\n", read_h5ad, binary=True),
    "NumPy's .npy": Format(rb"\x93NUMPY", read_npy, binary=True),
    "NumPy's .npz": Format(rb"(?s)PK\x03\x04.{26}[^\0-\x1f]{1,255}?\.npy", read_npz, binary=True),
    "MATLAB's .mat": Format(rb"(?s).{124}(\0\x01IM|\x01\0MI)", read_mat, binary=True),
    "MATLAB's .mat, version 4": Format(rb"(?s)(..)?\0\0", read_mat, binary=True, suffix="mat"),
    WORKBOOK: Format(rb"PK\x03\x04|" + XLS_START, read_workbook, binary=True),
    "an early pickle": Format(rb"", _refusal(PICKLED), binary=True, suffix="g?pickle|pkl"),
    "MatrixMarket": Format(rb"\s*%+MatrixMarket", read_matrix_market),
    "GraphML or GEXF": Format(rb"\s*<(\?xml|!--|!DOCTYPE|(\w+:)?(graphml|gexf))", read_graph_xml),
    "JSON": Format(rb'\s*+(\[\s*+)?\{\s*+"[^"\n]*+"\s*+:', read_graph_json),
    "Pajek or Infomap": Format(_PAJEK, read_pajek),
    "GML": Format(rb'(\s*+(#.*+|\w++\s++("[^"]*+"|[-+\d.e]++)))*+\s*+graph\s*+\[\s*+(#|\]|[a-z_]\w*+[\s\[])', read_gml),
    "UCINET's DL": Format(_DL, read_dl),
    "a networkx multiline adjacency list": Format(_MULTILINE_ADJACENCY + _DICTIONARY, read_multiline_adjacency),
    "a networkx edge list": Format(_NETWORKX_EDGES + _DICTIONARY, read_networkx_edges),
    "SIF": Format(rb"", read_sif, suffix="sif"),
    "no table": Format(
        rb"", _refusal(_NO_TABLE), suffix="gml|graphml|gexf|xml|html?|json|cyjs|dl|parquet|np[yz]|rd[sa]|dot"
    ),
    DELIMITED: Format(rb"", read_delimited),
}


def read_file(path: Path, options: ReadOptions) -> Links:
    """The links of a file, with the vertices in the order of their names, whatever the order of its rows."""
    try:
        if path.suffix.lower() == ".h5ad" and path.is_file():  # often gigabytes, of which the graph is a small part
            with parsing(ANNDATA):
                return read_h5ad(path, options).with_notes(f"Read as {ANNDATA}.").in_name_order()
        content, notes = unpack(path), tuple[str, ...]()
        if not (kind := format_of(content, binary=True)):
            content, notes = as_utf8(content, options.encoding or declared_encoding(content.data))
            kind = format_of(content, binary=False)
        if kind == "SIF" and (options.layout or options.source or options.target):
            kind = DELIMITED  # options for a table overrule a suffix
        if kind in (WORKBOOK, DELIMITED):  # whose readers note the layout, and sort the vertices as they number them
            return FORMATS[kind].read(content, options).with_notes(*notes)
        with parsing(kind):
            return FORMATS[kind].read(content, options).with_notes(f"Read as {kind}.", *notes).in_name_order()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Give the path of a readable file.") from None
    except MemoryError:
        raise InputError(f"{path} does not fit in memory. Read it on a larger machine, or read a part.") from None


def format_of(content: Content, *, binary: bool) -> str:
    """The first of the binary formats, or of the text formats, that a file fits. Empty if there is none."""
    for kind, form in FORMATS.items():
        is_named = not form.suffix or re.search(rf"\.({form.suffix})$", content.name, re.IGNORECASE)
        if form.binary == binary and is_named and re.match(form.start, content.data[: 2**16], re.IGNORECASE):
            return kind
    return ""
