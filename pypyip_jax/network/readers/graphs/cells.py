"""The graph of cells in an AnnData object, or in its .h5ad file."""

import io
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import as_index
from pypyip_jax.network.readers.common.links import Links, OwnAttributes, ReadOptions
from pypyip_jax.network.readers.common.matrix import read_matrix
from pypyip_jax.network.readers.unpack import Content
from pypyip_jax.network.titles import choose_part

USUAL_GRAPH = "connectivities"
NO_GRAPH = "Run `scanpy.pp.neighbors` first"


def import_anndata() -> ModuleType:
    """The optional package anndata, or a message that says how to install it."""
    try:
        import anndata
    except ImportError:
        raise InputError("Reading AnnData needs the package anndata. Install it: `pip install anndata`.") from None
    return anndata


def graph_key(adata: Any, neighbors_key: str | None, obsp: str | None) -> str:
    """The key in `adata.obsp` of the graph that these options name, by scanpy's rules."""
    if neighbors_key is not None and obsp is not None:
        raise InputError("`neighbors_key` and `obsp` each name a graph. Give only one.")
    key = USUAL_GRAPH if obsp is None else obsp
    if neighbors_key not in (None, "neighbors"):
        try:
            key = adata.uns[neighbors_key]["connectivities_key"]
        except LookupError, TypeError:
            raise InputError(
                f"`adata.uns` has no neighbours under {neighbors_key!r}. {NO_GRAPH}, with that `key_added`."
            ) from None
    if key not in adata.obsp:
        others = f", or name one of these as `obsp`: {', '.join(adata.obsp)}" * bool(len(adata.obsp))
        raise InputError(f"`adata.obsp` has no graph {key!r}. {NO_GRAPH}{others}.")
    return key


def cell_names(obs: pd.DataFrame) -> pd.Index:
    """The names of the cells. Repeats are numbered, as `obs_names_make_unique` numbers them."""
    return as_index(import_anndata().utils.make_index_unique(obs.index.astype(str)))


def read_cells(graph: Any, key: str, obs: pd.DataFrame, options: ReadOptions) -> Links:
    """The links of the matrix `obsp[key]`, between the cells that are the rows of `obs`."""
    graph, names = graph if sparse.issparse(graph) else np.asarray(graph), cell_names(obs)
    if graph.shape != (len(obs), len(obs)):
        raise InputError(f"Its graph {key!r} has the shape {graph.shape}, but there are {len(obs):,} cells.")
    if hasattr(graph, "check_format"):
        graph.check_format(full_check=True)  # SciPy's routines trust the indices
    notes = [f"The network is obsp[{key!r}]."]
    notes += ["Cells that share a name are numbered, as in name-1."] * obs.index.has_duplicates
    own = OwnAttributes(lambda: obs.set_axis(names).rename(columns=str))
    return replace(read_matrix(graph, options, (names, names)), own_attributes=own).with_notes(*notes)


def read_h5ad(file: Path | Content, options: ReadOptions) -> Links:
    """The links of the graph that `sheet` names, by default the usual one. The expression data are not read."""
    import h5py

    with h5py.File(file if isinstance(file, Path) else io.BytesIO(file.data), "r") as saved:
        if "obs" not in saved:
            raise InputError("It is an HDF5 file, but holds no AnnData. A saved fit is opened by `pp.load`.")
        if not (keys := list(saved.get("obsp", ()))):
            raise InputError(f"It holds no graph of cells in obsp. {NO_GRAPH}, and save it again.")
        wanted = options.sheet or (USUAL_GRAPH if USUAL_GRAPH in keys else None)
        key, read = keys[choose_part(keys, wanted, "graphs")], import_anndata().io.read_elem
        return read_cells(read(saved["obsp"][key]), key, read(saved["obs"]), options)
