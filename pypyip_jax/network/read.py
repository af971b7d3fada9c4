"""Turn whatever the user passed into a `Network`."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network.delimited import SAMPLE_LINES, read_cells, with_decimal_points, with_titles, with_whole_numbers
from pypyip_jax.network.edge_table import find_ends, read_edge_table
from pypyip_jax.network.graphs import read_networkx
from pypyip_jax.network.matrices import read_matrix, read_named_matrix
from pypyip_jax.network.network import Network, ReadOptions, Rows, assemble

BUILT_IN = {"lesmis": "les_miserables_graph"}
AMBIGUOUS_LAYOUT = (
    "This table could be an edge list, with a link on each row, or a matrix, with a vertex on each row and column. "
    "Say which with `layout='edges'` or `layout='matrix'` (--layout)."
)


def read_network(network: Any, **options: Any) -> Network:
    """Read a path, "lesmis", a networkx graph, a matrix, a DataFrame, (sources, targets) or a list of pairs.

    Args:
        network: What to read.
        directed: By default what the object states; an edge list is undirected.
        weight: The column or attribute that holds weights, or True for a matrix's values.
        layer: The column or attribute that holds each link's kind or time slice.
        source: The column of sources. By default one with a title such as "source" or "from", else the first.
        target: Likewise for targets.
        header: Whether a file's first row holds titles. Needed only where the file leaves it open.
        layout: "edges" or "matrix". Needed only where a table could be either.
        two_mode: Sources and targets, or rows and columns, are different vertices even under one name.
        self_loops: False drops them.

    >>> read_network((["a", "b"], ["b", "c"]))
    3 vertices, 2 edges (undirected)
    """
    chosen = ReadOptions(**options)
    if chosen.layout not in (None, "edges", "matrix"):
        raise InputError(f"`layout` is 'edges' or 'matrix', not {chosen.layout!r}.")
    if isinstance(network, Network):
        if chosen != ReadOptions():
            raise InputError("This network is already read. Give the options for reading it to `read_network`.")
        return network
    return assemble(_read_rows(network, chosen), chosen)


def _read_rows(network: Any, options: ReadOptions) -> Rows:
    if isinstance(network, str) and network in BUILT_IN and not Path(network).is_file():
        import networkx

        return read_networkx(getattr(networkx, BUILT_IN[network])(), options)
    if isinstance(network, str | os.PathLike):
        return _read_file(Path(network), options)
    if hasattr(network, "is_multigraph"):
        return read_networkx(network, options)
    if isinstance(network, pd.DataFrame):
        return _read_frame(network, options)
    if sparse.issparse(network):
        return read_matrix(network, options)
    if hasattr(network, "__array__"):
        return _read_array(np.asarray(network), options)
    if isinstance(network, tuple) and len(network) in (2, 3) and all(map(pd.api.types.is_list_like, network)):
        if len({len(column) for column in network}) > 1:
            raise InputError(
                f"The sources and targets differ in length: {', '.join(str(len(part)) for part in network)}."
            )
        columns = (pd.Series(column).reset_index(drop=True) for column in network)
        return _read_edges(pd.DataFrame(dict(zip(("source", "target", "weight"), columns, strict=False))), options)
    if isinstance(network, list) and all(isinstance(row, tuple) and len(row) == 2 for row in network):
        return _read_edges(pd.DataFrame(network, columns=["source", "target"], dtype=object), options)
    raise InputError(
        f"A {type(network).__name__} cannot be read as a network. Give a path, a networkx graph, "
        "a SciPy or NumPy matrix, a DataFrame, a tuple (sources, targets), or a list of pairs."
    )


def _read_edges(table: pd.DataFrame, options: ReadOptions) -> Rows:
    return read_edge_table(table, options, lambda row: f"Row {row}")


def _read_array(array: np.ndarray, options: ReadOptions) -> Rows:
    if array.ndim == 2 and options.layout is None and array.shape[0] != array.shape[1] and not options.two_mode:
        narrow = array.shape[1] in (2, 3) or array.shape[0] == 2
        if array.dtype.kind in "OUS":
            return _read_edges(pd.DataFrame(array), options)
        if narrow and array.max(initial=0) > 1:
            raise InputError(AMBIGUOUS_LAYOUT)
    if options.layout == "edges" and array.ndim == 2:
        return _read_edges(pd.DataFrame(array.T if len(array) == 2 and array.shape[1] > 3 else array), options)
    return read_matrix(array, options)


def _read_frame(table: pd.DataFrame, options: ReadOptions) -> Rows:
    numeric = all(map(pd.api.types.is_numeric_dtype, table.dtypes))
    layout = options.layout or _stated_layout(table, options)
    if (
        layout is None
        and numeric
        and (table.index.inferred_type != "integer" or set(table.index) == set(table.columns))
    ):
        layout = "matrix" if len(table) else "edges"
    if layout is None and table.shape[1] > 3 and all(map(pd.api.types.is_numeric_dtype, table.dtypes.iloc[1:])):
        raise InputError(AMBIGUOUS_LAYOUT)
    if layout != "matrix":
        return _read_edges(table, options)
    names_in_first_column = not numeric and table.index.inferred_type == "integer"
    return read_named_matrix(table.set_index(table.columns[0]) if names_in_first_column else table, options)


def _read_file(path: Path, options: ReadOptions) -> Rows:
    cells, preamble = read_cells(path)
    if options.two_mode is None and preamble and preamble[0].startswith("% bip"):
        options = dataclasses.replace(options, two_mode=True)  # KONECT numbers the two sides separately
    layout = options.layout or _stated_layout(cells.set_axis(cells.iloc[0], axis=1), options) or _layout_of_cells(cells)
    if layout == "matrix":
        values = cells.iloc[1:, 1:].apply(with_decimal_points)
        if cells.iloc[0, 1:].isna().any() or cells.iloc[1:, 0].isna().any():
            raise InputError(f"Every row and column of the matrix in {path} needs a name.")
        return read_named_matrix(values.set_axis(cells.iloc[1:, 0]).set_axis(cells.iloc[0, 1:], axis=1), options)
    table = with_titles(cells, options, path)
    if table.columns[0] == "" and table.shape[1] > 2:
        table = table.iloc[:, 1:]  # the row numbers that R and pandas write
    weight = "weight" if options.weight is True else str(options.weight).lower()
    for place in np.flatnonzero(table.columns.str.lower() == weight):
        table.isetitem(place, with_decimal_points(table.iloc[:, place]))
    return read_edge_table(with_whole_numbers(table), options, lambda line: f"Line {line} of {path}")


def _stated_layout(table: pd.DataFrame, options: ReadOptions) -> str | None:
    """Titles or options that only an edge list has."""
    names_a_column = any(
        isinstance(title, str) for title in (options.source, options.target, options.weight, options.layer)
    )
    return "edges" if names_a_column or find_ends(table.columns) else None


def _layout_of_cells(cells: pd.DataFrame) -> str:
    titles, row_names = cells.iloc[0, 1:], cells.iloc[1:, 0]
    if len(cells) == cells.shape[1] > 2 and set(titles) == set(row_names):
        return "matrix"
    sample = cells.iloc[1:SAMPLE_LINES].apply(with_decimal_points)
    if cells.shape[1] <= 2 or sample.empty:
        return "edges"
    # The share of each column's cells that could be a matrix's values.
    numeric = (sample.apply(pd.to_numeric, errors="coerce").notna() | sample.isna()).mean().to_numpy()
    text_titles = pd.to_numeric(titles, errors="coerce").isna().all()
    if text_titles and numeric[0] == 0 and row_names.is_unique and (numeric[1:] > 0.5).all() and len(numeric) > 3:
        return "matrix"
    if (numeric[1:3] > 0.5).all() and (len(numeric) > 4 or (text_titles and (len(numeric) > 3 or numeric[0] == 0))):
        raise InputError(AMBIGUOUS_LAYOUT)
    return "edges"
