"""DataFrames, arrays and Parquet files, as an edge list, an adjacency list or a matrix."""

import numpy as np
import pandas as pd
import pyarrow as pa

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.limits import check_expansion
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.common.matrix import read_matrix
from pypyip_jax.network.readers.common.table import Table
from pypyip_jax.network.readers.common.values import ONE
from pypyip_jax.network.readers.tables.adjacency_list import is_adjacency, read_adjacency
from pypyip_jax.network.readers.tables.edge_list import read_edge_list
from pypyip_jax.network.readers.tables.layout import AMBIGUOUS_LAYOUT, is_matrix, titles_name_ends
from pypyip_jax.network.readers.tables.named_matrix import read_named_matrix
from pypyip_jax.network.readers.unpack import Content, parsing
from pypyip_jax.network.titles import is_nominee_title


def read_frame(table: pd.DataFrame, options: ReadOptions) -> Links:
    """The links of a DataFrame in any layout. A matrix has its row names in the index or the first column."""
    if table.empty:
        return read_edge_list(table, options)
    if is_adjacency(lists := _with_index_first(table, options), options):
        return read_adjacency(lists, options)
    if options.layout == "edges" or options.columns or (not options.layout and titles_name_ends(Table(table))):
        return read_edge_list(table, options)
    numeric = table.dtypes.map(pd.api.types.is_numeric_dtype).to_numpy(bool)
    named_rows = table.index.inferred_type != "integer"
    if numeric.all() and (named_rows or set(table.index) == set(table.columns)):
        return read_named_matrix(table, options)
    if not is_matrix(whole := Table(table), options):
        return read_edge_list(table, options)
    # Among ones and zeros, a first column of other numbers holds the ids.
    has_ids = table.iloc[:, 0].is_unique and (whole.kinds[:, 1:] <= ONE).all() and (whole.kinds[:, 0] > ONE).any()
    if not named_rows and (not numeric[0] or has_ids):
        table = table.set_index(table.columns[0])
    elif not named_rows and len(table) == len(table.columns):
        table = table.set_axis(table.columns)
    return read_named_matrix(table, options)


def _with_index_first(table: pd.DataFrame, options: ReadOptions) -> Table:
    """A DataFrame as a table, with its index as the first column if that may name each row's vertex."""
    named = table.index.name is not None or table.index.inferred_type == "string"
    numeric = table.dtypes.map(pd.api.types.is_numeric_dtype).all()
    if named and (options.layout == "adjacency" or not numeric or all(map(is_nominee_title, table.columns))):
        return Table.of(table.reset_index(allow_duplicates=True))
    return Table.of(table)


def read_array(array: np.ndarray, options: ReadOptions) -> Links:
    """The links of an array, which is a matrix unless it holds text or is as narrow as an edge list."""
    if array.ndim == 2 and options.layout is None and array.shape[0] != array.shape[1] and not options.two_mode:
        narrow = array.shape[1] in (2, 3) or array.shape[0] == 2
        if array.dtype.kind in "OUS":
            table = Table.of(pd.DataFrame(array))
            return (read_adjacency if is_adjacency(table, options) else read_edge_list)(table, options)
        if narrow and array.max(initial=0) > 1:
            raise InputError(AMBIGUOUS_LAYOUT)
    if options.layout == "adjacency" and array.ndim == 2:
        return read_adjacency(Table.of(pd.DataFrame(array)), options)
    if options.layout == "edges" and array.ndim == 2:
        return read_edge_list(pd.DataFrame(array.T if len(array) == 2 and array.shape[1] > 3 else array), options)
    return read_matrix(array, options)


def read_parquet(content: Content, options: ReadOptions) -> Links:
    """The links of a Parquet file, which is read as a DataFrame is."""
    return read_frame(parquet_table(content), options)


def parquet_table(content: Content) -> pd.DataFrame:
    """The table in a Parquet file, unless it would expand past the limit."""
    from pyarrow import parquet

    with parsing("Parquet"):
        facts = parquet.read_metadata(pa.BufferReader(content.data))
        groups = map(facts.row_group, range(facts.num_row_groups))
        chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
        size = sum(max(chunk.total_uncompressed_size, 4 * chunk.num_values) for chunk in chunks)
        check_expansion(size, content.stored_bytes)
        # As dictionaries, so that a name takes its room once and not in every row.
        return parquet.ParquetFile(pa.BufferReader(content.data), read_dictionary=facts.schema.names).read().to_pandas()
