"""DataFrames and arrays, which may be edge lists, adjacency lists or matrices."""

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.network import ReadOptions, Rows
from pypyip_jax.network.readers.tables.adjacency import is_adjacency, read_adjacency
from pypyip_jax.network.readers.tables.cells import ONE
from pypyip_jax.network.readers.tables.edge_table import read_edge_table
from pypyip_jax.network.readers.tables.layout import AMBIGUOUS_LAYOUT, is_matrix, titles_name_ends
from pypyip_jax.network.readers.tables.matrices import read_matrix, read_named_matrix
from pypyip_jax.network.readers.tables.table import Table
from pypyip_jax.network.titles import is_nominee_title


def read_frame(table: pd.DataFrame, options: ReadOptions) -> Rows:
    """A matrix has its row names in the index or the first column."""
    if table.empty:
        return read_edge_table(table, options)
    if is_adjacency(lists := _with_index_first(table, options), options):
        return read_adjacency(lists, options)
    if options.layout == "edges" or options.columns or (not options.layout and titles_name_ends(Table(table))):
        return read_edge_table(table, options)
    numeric = table.dtypes.map(pd.api.types.is_numeric_dtype).to_numpy(bool)
    named_rows = table.index.inferred_type != "integer"
    if numeric.all() and (named_rows or set(table.index) == set(table.columns)):
        return read_named_matrix(table, options)
    if not is_matrix(whole := Table(table), options):
        return read_edge_table(table, options)
    # Among ones and zeros, a first column of other numbers holds the ids.
    has_ids = table.iloc[:, 0].is_unique and (whole.kinds[:, 1:] <= ONE).all() and (whole.kinds[:, 0] > ONE).any()
    if not named_rows and (not numeric[0] or has_ids):
        table = table.set_index(table.columns[0])
    elif not named_rows and len(table) == len(table.columns):
        table = table.set_axis(table.columns)
    return read_named_matrix(table, options)


def _with_index_first(table: pd.DataFrame, options: ReadOptions) -> Table:
    """The index names each row's vertex if it has a title, or holds text, and the neighbours fill all the columns."""
    named = table.index.name is not None or table.index.inferred_type == "string"
    numeric = table.dtypes.map(pd.api.types.is_numeric_dtype).all()
    if named and (options.layout == "adjacency" or not numeric or all(map(is_nominee_title, table.columns))):
        return Table.of(table.reset_index(allow_duplicates=True))
    return Table.of(table)


def read_array(array: np.ndarray, options: ReadOptions) -> Rows:
    """A matrix, unless it holds text or is as narrow as an edge list."""
    if array.ndim == 2 and options.layout is None and array.shape[0] != array.shape[1] and not options.two_mode:
        narrow = array.shape[1] in (2, 3) or array.shape[0] == 2
        if array.dtype.kind in "OUS":
            table = Table.of(pd.DataFrame(array))
            return (read_adjacency if is_adjacency(table, options) else read_edge_table)(table, options)
        if narrow and array.max(initial=0) > 1:
            raise InputError(AMBIGUOUS_LAYOUT)
    if options.layout == "adjacency" and array.ndim == 2:
        return read_adjacency(Table.of(pd.DataFrame(array)), options)
    if options.layout == "edges" and array.ndim == 2:
        return read_edge_table(pd.DataFrame(array.T if len(array) == 2 and array.shape[1] > 3 else array), options)
    return read_matrix(array, options)
