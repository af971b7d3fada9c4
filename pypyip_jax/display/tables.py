"""A fit as plain tables, with no index, for files."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.network.escaping import SIDE_TITLES
from pypyip_jax.posterior.estimates import Estimates

PARTNERS, MISSING_LINKS = 10, 100
ATTRIBUTE_PREFIX = "attribute_"


def views(fit: Estimates) -> list[dict[str, Any]]:
    """Each distinct `layer` and `direction` to tabulate: all layers together, then each, in each direction."""
    by_direction = [{"direction": direction} for direction in fit.directions] if fit.network.directed else [{}]
    by_layer = [{"layer": layer} for layer in [None, *fit.layers]] if len(fit.layers) > 1 else [{}]
    return [layer | direction for layer in by_layer for direction in by_direction]


def labels(fit: Estimates) -> pd.DataFrame:
    """Each vertex's community and confidence, as communities.csv holds them."""
    return pd.DataFrame(
        {"vertex": fit.labels.index, "community": fit.labels.array, "confidence": fit.confidence.round(4).array}
    )


def vertices(fit: Estimates) -> pd.DataFrame:
    """Each vertex's community, confidence, role and attributes; by community, then by side, best-linked first."""
    roles = fit.roles.drop(columns="community").reset_index(drop=True)
    table = pd.concat([labels(fit), roles], axis=1)
    table = pd.concat([table, attributes_beside(fit, table.columns).reset_index(drop=True)], axis=1)
    by = ["community", *["side"] * fit.network.two_mode]
    return table.sort_values([*by, "degree"], ascending=[True] * len(by) + [False], ignore_index=True)


def attributes_beside(fit: Estimates, taken: Iterable[str]) -> pd.DataFrame:
    """The attributes, with a prefix on each whose name is taken, in any letter case."""
    table, taken = fit.network.attributes, {title.casefold() for title in taken}
    used, titles = taken | {title.casefold() for title in table}, []
    for title in table:
        if title.casefold() in taken:
            while title.casefold() in used:
                title = ATTRIBUTE_PREFIX + title
            used.add(title.casefold())
        titles.append(title)
    return table.set_axis(titles, axis=1)


def flows(fit: Estimates, largest: int | None = None) -> pd.DataFrame:
    """The flows between communities, with a row and a column for each, in every layer and direction."""

    def table(**view: Any) -> pd.DataFrame:
        whole = fit.flows_in(**view, communities=largest)
        return whole.rename(columns=str).rename_axis(index="community", columns=None).reset_index()

    return _by_view(fit, table)


def edges(fit: Estimates) -> pd.DataFrame:
    """Each link of each layer, with its ends' communities. Names are categories, which keeps millions of rows small."""
    network, by_layer = fit.network, [links.tocoo() for links in fit.network.layers.values()]
    sources, targets = np.hstack([links.coords for links in by_layer])
    table = {"source": _coded(sources, network.names), "target": _coded(targets, network.names)}
    if None not in network.layers:
        layers = np.repeat(np.arange(len(by_layer)), [links.nnz for links in by_layer])
        table["layer"] = _coded(layers, pd.Index(list(network.layers), tupleize_cols=False))
    if network.weighted:
        table["weight"] = np.concatenate([links.data for links in by_layer])
    communities = fit.labels.array
    table |= {"source_community": communities[sources], "target_community": communities[targets]}
    # What the reader needs to see the same network again.
    if network.directed:
        table["type"] = _coded(np.zeros(len(sources), np.int8), pd.Index(["Directed"]))
    if network.second_side is not None:
        table |= zip(SIDE_TITLES, 1 + network.second_side[np.array([sources, targets])].astype(np.int8), strict=True)
    return pd.DataFrame(table)


def _coded(codes: np.ndarray, names: pd.Index) -> Any:
    return pd.Categorical.from_codes(codes, names)


def _by_view(fit: Estimates, table: Callable[..., pd.DataFrame]) -> pd.DataFrame:
    """The tables of all `views`, stacked, after columns that name the layer (blank for all) and the direction."""
    stacked = pd.concat([table(**view).assign(**view) for view in views(fit)], ignore_index=True)
    return stacked[list(dict.fromkeys([*views(fit)[0], *stacked]))]


TABLES: dict[str, Callable[[Estimates], pd.DataFrame]] = {
    "labels": labels,
    "communities": lambda fit: fit.communities.reset_index(),
    "flows": flows,
    "partners": lambda fit: _by_view(fit, lambda **view: fit.partners(PARTNERS, **view)),
    "missing_links": lambda fit: fit.top_links(MISSING_LINKS),
    "diagnostics": lambda fit: fit.diagnostics.rename_axis("quantity").reset_index(),
    "hierarchy": lambda fit: fit.hierarchy.merges,
    "edges": edges,
    "vertices": vertices,
    "enrichment": lambda fit: fit.enrichment(),
}
