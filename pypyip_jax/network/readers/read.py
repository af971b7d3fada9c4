"""`read_network`, which passes each kind of input to its reader."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network import datasets
from pypyip_jax.network.attributes.describe import described
from pypyip_jax.network.network import Network
from pypyip_jax.network.readers.common.links import Links, OwnAttributes, ReadOptions, assemble
from pypyip_jax.network.readers.common.matrix import read_matrix
from pypyip_jax.network.readers.formats import read_file
from pypyip_jax.network.readers.graphs.graph import read_igraph, read_networkx
from pypyip_jax.network.readers.tables.edge_list import read_edge_list
from pypyip_jax.network.readers.tables.frames import read_array, read_frame
from pypyip_jax.options import check_option_names
from pypyip_jax.paths import as_path


def read_network(network: Any, *, attributes: Any = None, **options: Any) -> Network:
    """Read a network from a file, a dataset, a graph, a matrix, a DataFrame or lists of ends.

    Args:
        network: A path; the name of a dataset; a networkx or igraph graph; a SciPy or NumPy matrix; a DataFrame;
            a tuple `(sources, targets)` or `(sources, targets, weights)`; or a list of pairs.
        attributes: What is known of the vertices: a file, a DataFrame or Series by vertex name, or a `LabelTable`.
            True takes a graph's own, and a list of names some of those. False drops those of a `Network`.
        **options: How to read it. Most input needs none, and a message names the one that settles a doubt.

    Keyword Args:
        directed (bool): By default what the format or object states; an edge list is undirected.
        weight (str | bool): The column or attribute of weights, True for a matrix's values, or False for none.
        layer (str): The column or attribute that holds each link's kind or time slice.
        source (str): The column of sources, by its title or its number from "1".
        target (str): The column of targets, by its title or its number from "1".
        header (bool): Whether a file's first row holds titles.
        layout (str): "edges", "adjacency" (a vertex and its neighbours on each row) or "matrix".
        two_mode (bool): Whether sources and targets, or rows and columns, are different vertices even under one name.
        self_loops (bool): False drops them.
        sheet (str): The sheet of a workbook, or the network or matrix in a file that holds several.
        encoding (str): The encoding of a text file, such as "cp1251". UTF-8, UTF-16 and Windows-1252 need none.
        separator (str): The character between fields. By default a tab, semicolon, comma, bar or spaces.
        decimal (str): "." or ",", where a number such as 1,234 could be read either way.

    Returns:
        The network. Printing it shows how it was read.

    Raises:
        InputError: If the input cannot be read, or can be read in two ways.

    Examples:
        >>> read_network((["a", "b"], ["b", "c"]))
        3 vertices, 2 edges (undirected)
    """
    check_option_names(options, [*vars(ReadOptions()), "attributes"])
    chosen = ReadOptions(**options)
    if isinstance(network, Network):
        if chosen != ReadOptions(decimal=None if attributes is None else chosen.decimal):
            raise InputError("This network is already read. Give the options for reading it to `read_network`.")
        return described(network, attributes, None, chosen.decimal)
    if isinstance(network, str) and network in datasets.names() and not Path(network).is_file():
        dataset = datasets.load(network, **options)
        return described(dataset.network, attributes, OwnAttributes(lambda: dataset.labels.to_frame()), chosen.decimal)
    links = _read_links(network, chosen)
    return described(assemble(links, chosen), attributes, links.own_attributes, chosen.decimal)


def _read_links(network: Any, options: ReadOptions) -> Links:
    if isinstance(network, str | os.PathLike):
        if not (path := as_path(network)).exists():
            known = "" if path.suffix else f", or name a dataset: {', '.join(datasets.names())}"
            raise InputError(f"There is no file {network}. Check the path{known}.")
        return read_file(path, options)
    if hasattr(network, "get_edgelist"):
        return read_igraph(network, options)
    if hasattr(network, "is_multigraph"):
        return read_networkx(network, options)
    if isinstance(network, pd.DataFrame):
        return read_frame(network, options)
    if sparse.issparse(network):
        return read_matrix(network, options)
    if hasattr(network, "__array__"):
        return read_array(np.asarray(network), options)
    if isinstance(network, tuple) and len(network) in (2, 3) and all(map(pd.api.types.is_list_like, network)):
        if len(set(lengths := [str(len(column)) for column in network])) > 1:
            raise InputError(f"The sources and targets differ in length: {', '.join(lengths)}.")
        columns = (pd.Series(column).reset_index(drop=True) for column in network)
        return read_edge_list(pd.DataFrame(dict(zip(("source", "target", "weight"), columns, strict=False))), options)
    if isinstance(network, list) and all(isinstance(row, tuple) and len(row) == 2 for row in network):
        return read_edge_list(pd.DataFrame(network, columns=["source", "target"], dtype=object), options)
    raise InputError(
        f"A {type(network).__name__} cannot be read as a network. Give a path, a networkx or igraph graph, "
        "a SciPy or NumPy matrix, a DataFrame, a tuple (sources, targets), or a list of pairs."
    )
