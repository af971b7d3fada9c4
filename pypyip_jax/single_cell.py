"""`fit_anndata`: clusters of cells, read from an AnnData and written to it by scanpy's conventions."""

import numbers
import re
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.api import Fit, fit
from pypyip_jax.display.text import listed
from pypyip_jax.errors import InputError
from pypyip_jax.inference.matching import by_size
from pypyip_jax.inference.problem import MOST_COMMUNITIES_IN_CUT
from pypyip_jax.network.attributes.describe import described
from pypyip_jax.network.readers.common.links import ReadOptions, assemble
from pypyip_jax.network.readers.graphs.cells import cell_names, graph_key, read_cells
from pypyip_jax.options import whole_number
from pypyip_jax.posterior.islands import find_islands
from pypyip_jax.posterior.linkage import MOST_COMMUNITIES
from pypyip_jax.version import __version__

USUAL_LEVELS = 3
GRAPH_OPTIONS = "weight", "directed", "self_loops"


def fit_anndata(
    adata: Any,
    *,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    key_added: str = "pypyip",
    levels: Iterable[int] | None = None,
    copy: bool = False,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> Any:
    """Cluster the cells of an AnnData by their graph of neighbours, as scanpy's tools do.

    It writes the categorical `obs[key_added]`, `obs[key_added + "_confidence"]`, a column such as
    `obs[key_added + "_level_3"]` for each broader level, and the settings and verdict in `uns[key_added]`.

    Args:
        adata: The AnnData, after `scanpy.pp.neighbors`.
        neighbors_key: The `key_added` of `scanpy.pp.neighbors`. By default the graph is `obsp["connectivities"]`.
        obsp: The key of a graph in `adata.obsp`, in place of `neighbors_key`.
        key_added: The name of the results. Those of an earlier call under that name are replaced.
        levels: The numbers of clusters to cut at, such as `[4, 12]`. By default up to three: the clear levels of the
            hierarchy, and then halvings of the number of clusters, each with rare populations kept apart.
        copy: Write to a copy, and return that.
        overwrite: Replace entries of those names that this function did not write, and other results in `out`.
        progress: Show progress, and say what was added, on standard error.
        **options: Those of `fit`, such as `seed`, `draws` and `out`. `weight=True` uses the graph's values.

    Returns:
        None, or with `copy` the new AnnData.

    Examples:
        >>> fit_anndata(adata)  # doctest: +SKIP
        >>> scanpy.pl.umap(adata, color=["pypyip", "pypyip_confidence"])  # doctest: +SKIP
    """
    if not all(hasattr(adata, part) for part in ("obs", "obsp", "uns")):
        raise InputError(
            f"`adata` is an AnnData, not a {type(adata).__name__}. Open a file with `anndata.read_h5ad`, or use `fit`."
        )
    if not (isinstance(key_added, str) and key_added) or "/" in key_added:  # HDF5 would take a slash for a path
        raise InputError(f"`key_added` is a name without a slash, such as 'pypyip', not {key_added!r}.")
    if copy and adata.isbacked:
        raise InputError("An AnnData that is backed by a file cannot be copied. Give `adata.to_memory()`.")
    key, earlier = graph_key(adata, neighbors_key, obsp), _replaceable(adata, key_added, overwrite=overwrite)
    reading = ReadOptions(**{name: options.pop(name) for name in GRAPH_OPTIONS if name in options})
    # In the order of the names, as in a file, so that the command gives the same clusters.
    links = read_cells(adata.obsp[key], key, adata.obs, reading).in_name_order()
    network = described(assemble(links, reading), options.pop("attributes", None), links.own_attributes)
    asked = None if levels is None else _checked_levels(levels, int(network.linked.sum()))
    found = fit(network, overwrite=overwrite, progress=progress, **options)
    if asked is None:
        broader, clear = _usual_levels(found)
    else:
        broader, clear = {count: found.cut(count).ensemble.labels for count in asked}, []

    cells, by_vertex = network.names.get_indexer(cell_names(adata.obs)), found.record.problem.by_vertex
    titles = {count: f"{key_added}_level_{count}" for count in broader}
    columns = {key_added: _categories(by_vertex(found.ensemble.labels)[cells])}
    columns[f"{key_added}_confidence"] = found.confidence.to_numpy()[cells]
    columns |= {titles[count]: _categories(by_vertex(labels)[cells]) for count, labels in broader.items()}
    adata = adata.copy() if copy else adata
    adata.obs = adata.obs.drop(columns=earlier).assign(**columns)
    for title in earlier:  # scanpy's colours belong to the old clusters
        adata.uns.pop(f"{title}_colors", None)
    adata.uns[key_added] = _record(found, key) | {
        "levels": list(titles.values()),
        "clear_levels": [titles[count] for count in clear],
    }
    if progress:
        print(f"{found.finding}\n{found.verdict}\nAdded to obs: {listed(list(columns))}.", file=sys.stderr)
    return adata if copy else None


def _replaceable(adata: Any, key_added: str, *, overwrite: bool) -> list[str]:
    """The columns that an earlier call wrote under this key. A user's own entries by such names are refused."""
    record = adata.uns.get(key_added)
    is_ours = hasattr(record, "get") and "pypyip_jax" in record
    ours = {key_added, f"{key_added}_confidence", *record.get("levels", ())} if is_ours else set()
    pattern = re.compile(rf"{re.escape(key_added)}(_confidence|_level_\d+)?")
    present = [title for title in adata.obs if pattern.fullmatch(str(title))]
    foreign = [f"obs[{title!r}]" for title in present if title not in ours]
    foreign += [f"uns[{key_added!r}]"] * (key_added in adata.uns and not is_ours)
    if foreign and not overwrite:
        raise InputError(
            f"`adata.{foreign[0]}` exists, and `fit_anndata` did not write it. "
            "Choose another `key_added`, or give `overwrite=True`."
        )
    return present


def _checked_levels(levels: Any, cells: int) -> list[int]:
    if not pd.api.types.is_list_like(levels):
        raise InputError(f"`levels` lists numbers of clusters, such as [4, 12], or is [] for none; not {levels!r}.")
    counts = sorted({whole_number("levels", count, 1) for count in levels})
    if counts and counts[-1] > (most := min(cells, MOST_COMMUNITIES_IN_CUT)):
        raise InputError(f"`levels` can have up to {most:,} clusters here, not {counts[-1]:,}.")
    return counts


def _usual_levels(found: Fit) -> tuple[dict[int, np.ndarray], list[int]]:
    """Labels by their number of clusters, and which numbers are clear. Halvings make up for a lack of clear levels."""
    communities, islands = found.ensemble.communities, find_islands(found.ensemble)
    clear = found.hierarchy.levels.index.tolist() if 2 < communities <= MOST_COMMUNITIES else []
    halvings = (communities >> times for times in range(1, communities.bit_length() - 1))
    possible = [count for count in dict.fromkeys([*clear, *halvings]) if count <= MOST_COMMUNITIES_IN_CUT]
    levels, clear_counts = {}, []
    for cut in possible[:USUAL_LEVELS]:
        labels = by_size(found.cut(cut).ensemble.labels + cut * islands)
        if (count := int(labels.max()) + 1) < communities and count not in levels:
            levels[count] = labels
            clear_counts += [count] * (cut in clear)
    return dict(sorted(levels.items())), clear_counts


def _categories(codes: np.ndarray) -> pd.Categorical:
    """Labels as scanpy's clusters are: categories "0", "1" and so on. −1 is a cell without any."""
    # anndata does not write pandas' own type of text unless it is told to.
    return pd.Categorical.from_codes(codes, pd.Index(map(str, range(codes.max() + 1)), object))


def _record(found: Fit, key: str) -> dict[str, Any]:
    """The settings and the verdict, in types that .h5ad and .zarr files hold."""
    problem, run = found.record.problem, found.record.run
    settings = run.settings._replace(draws=run.drawn, most_draws=None)._asdict()
    settings |= {"obsp": key, "model": found.model, "weight": found.network.weighted}
    settings |= {"directed": found.network.directed, "direction": problem.direction, "weight_as": problem.weight_as}
    settings |= {name: prior for name, prior in problem.given.by_name().items() if isinstance(prior, numbers.Real)}
    return {
        "pypyip_jax": __version__,
        "params": {name: value for name, value in settings.items() if value is not None},
        "log_posterior": found.log_posterior,
        "verdict": f"{found.finding}\n{found.verdict}",
        "methods": found.methods,
    } | ({} if found.converged is None else {"converged": found.converged})
