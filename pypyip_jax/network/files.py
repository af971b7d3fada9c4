"""Tell a file's format, and hand it to its reader."""

import dataclasses
import re
from pathlib import Path

import pandas as pd
import pyarrow as pa

from pypyip_jax.errors import InputError
from pypyip_jax.network.frames import read_frame
from pypyip_jax.network.graph_xml import read_graph_xml
from pypyip_jax.network.graphs import read_gml, read_python_edge_list
from pypyip_jax.network.limits import check_expansion
from pypyip_jax.network.matrices import read_matrix_market
from pypyip_jax.network.network import ReadOptions, Rows
from pypyip_jax.network.pajek import read_pajek
from pypyip_jax.network.tables import read_table
from pypyip_jax.network.unpack import Content, as_utf8, parsing, unpack
from pypyip_jax.network.workbooks import WORKBOOK_STARTS, sheet_as_csv

# How each format starts. A name says less: .net, .xml, .txt and .csv all stand for several.
TEXT_FORMATS = {
    "MatrixMarket": (rb"\s*%+MatrixMarket", read_matrix_market),
    "GraphML or GEXF": (rb"\s*<(\?xml|!--|!DOCTYPE|graphml|gexf)", read_graph_xml),
    "Pajek": (rb"(\s*+[%#].*+)*+\s*\*(vertices|network|partition|vector)\s", read_pajek),
    "GML": (rb'(\s*+(#.*+|\w+ +("[^"]*"|[\d.]+)))*+\s*graph\s*\[\s', read_gml),
    "a networkx edge list": (rb"(\s*+#.*+)*+\s*\S+ \S+ \{('.*)?\}\n", read_python_edge_list),
}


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
    if content.data.startswith(b"PAR1") and content.data.endswith(b"PAR1"):
        return read_frame(_parquet_table(content), options).after("Read as Parquet.").in_name_order()
    if content.data.startswith(WORKBOOK_STARTS):
        sheet, data = sheet_as_csv(content, options.sheet)
        rows = read_table(data, dataclasses.replace(options, separator=","), content.name)
        return rows.after(f"Read from the sheet {sheet!r}.")
    data, notes = as_utf8(content.data, options.encoding)
    for kind, (start, reader) in TEXT_FORMATS.items():
        if re.match(start, data[: 2**16], re.IGNORECASE):
            with parsing(kind):
                return reader(data, options).after(f"Read as {kind}.", *notes).in_name_order()
    if re.search(r"\.(gml|graphml|gexf|xml|html?|json|parquet|npz|npy|rds|rda|dot)$", content.name, re.IGNORECASE):
        raise InputError(
            "It is damaged, or in a format that cannot be read. "
            "Save it as CSV, Excel, Parquet, GraphML, GEXF, GML, Pajek or MatrixMarket."
        )
    name = content.name
    del content  # a second copy of what may be gigabytes
    return read_table(data, options, name).after(*notes)


def _parquet_table(content: Content) -> pd.DataFrame:
    from pyarrow import parquet

    with parsing("Parquet"):
        facts = parquet.read_metadata(pa.BufferReader(content.data))
        groups = map(facts.row_group, range(facts.num_row_groups))
        chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
        size = sum(max(chunk.total_uncompressed_size, 4 * chunk.num_values) for chunk in chunks)
        check_expansion(size, content.stored_bytes)
        # As dictionaries, so that a name takes its room once and not in every row.
        return parquet.ParquetFile(pa.BufferReader(content.data), read_dictionary=facts.schema.names).read().to_pandas()
