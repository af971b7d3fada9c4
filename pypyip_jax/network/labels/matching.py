"""Labels in any form that a user gives, by the numbers of a network's vertices."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.labels.label_table import GivenLabels, LabelTable, read_labels
from pypyip_jax.network.lookup import ON_BOTH_SIDES, Lookup
from pypyip_jax.network.spellings import MISSING

SLIVER = 0.2  # of the names given, and of the network's: a match so small is an accident


class Labelling(NamedTuple):
    """Labels for some of a network's vertices."""

    codes: np.ndarray  # each vertex's place in `distinct`, or −1
    distinct: pd.Index
    strangers: pd.Index  # the names that have a label, but are no vertex


def label_vertices(lookup: Lookup, labels: Any, option: str, *, must_exist: bool = True) -> Labelling:
    """The labels of a network's vertices, from any form that a user gives. Messages call them `option`.

    Takes a mapping or Series by vertex name, one label for each vertex in order, a list of sets, a DataFrame,
    a path or a `LabelTable`.
    """
    names = lookup.network.names
    table = LabelTable(labels) if isinstance(labels, str | os.PathLike | pd.DataFrame) else labels
    if isinstance(table, LabelTable):
        given, side = read_labels(table, lookup, must_exist=must_exist), table.side
    else:
        given, side = GivenLabels(_by_name(labels, names, option)), None
    places = places_of_names(lookup, given.labels.index, given.second_side, side, option)
    has_label = given.labels.notna().to_numpy()
    strangers = given.labels.index[has_label & (places < 0)]
    if must_exist and len(strangers):
        on_top = isinstance(table, LabelTable) and places[0] < 0 and not given.labels.index.name
        advice = " If that row holds titles, give `LabelTable(..., header=True)` (--label-header)." if on_top else ""
        raise InputError(
            f"The network has no vertex {strangers.tolist()[0]!r}, which `{option}` labels. "
            f"Name them like its first, {lookup.first_name!r}.{advice}"
        )
    kept = has_label & (places >= 0)
    places, values = places[kept], given.labels.to_numpy(object)[kept]
    check_overlap(lookup, len(places), strangers, option)
    by_vertex = np.full(len(names), None, object)
    by_vertex[places] = values
    if (clash := by_vertex[places] != values).any():
        name = names[places[clash]].tolist()[0]
        raise InputError(f"`{option}` gives the vertex {name!r} two labels. Keep one of them.")
    codes, distinct = pd.factorize(by_vertex)
    return Labelling(codes, pd.Index(distinct, tupleize_cols=False), strangers)


def check_overlap(lookup: Lookup, matches: int, strangers: pd.Index, option: str) -> None:
    """Refuse names of which so few are vertices that those match by accident."""
    given, vertices = matches + len(strangers), len(lookup.network.names)
    if not matches:
        raise InputError(f"`{option}` labels no vertex of the network, whose first is {lookup.first_name!r}.")
    if matches < SLIVER * min(given, vertices):
        raise InputError(
            f"Only {matches:,} of the {given:,} names in `{option}` are among the network's "
            f"{vertices:,} vertices: {strangers.tolist()[0]!r} is not. Name them like its first, "
            f"{lookup.first_name!r}, or leave out those that it lacks."
        )


def _by_name(labels: Any, names: pd.Index, option: str) -> pd.Series:
    if isinstance(labels, pd.Series):
        return labels
    if isinstance(labels, Mapping):
        return pd.Series(list(labels.values()), pd.Index(list(labels), tupleize_cols=False), object)
    labels = list(labels) if pd.api.types.is_list_like(labels) else []
    if labels and isinstance(labels[0], set | frozenset):
        members = pd.Index([name for community in labels for name in community], tupleize_cols=False)
        return pd.Series(np.repeat(np.arange(len(labels)), list(map(len, labels))), members, object)
    if len(labels) != len(names):
        raise InputError(
            f"`{option}` takes a dict or Series by vertex name, or one label for each of the {len(names):,} vertices."
        )
    return pd.Series(labels, names)


def places_of_names(
    lookup: Lookup, names: pd.Index, second_side: np.ndarray | None, side: str | None, option: str
) -> np.ndarray:
    """The vertex of each name. Bare names that both sides have go to the side that is stated, or that alone fits."""
    if side is not None:
        return lookup.find(names, _stated_side(lookup, side))
    if second_side is not None:
        return np.where(second_side, lookup.find(names, 1), lookup.find(names, 0))
    places = lookup.find(names, None if names.name is None else lookup.side_titled(names.name))
    if not (places == ON_BOTH_SIDES).any():
        return places
    by_side = [lookup.find(names, side) for side in (0, 1)]
    sizes = np.bincount(np.asarray(lookup.network.second_side))
    for own, other, size in zip(by_side, by_side[::-1], sizes, strict=True):
        count = len(pd.unique(own))
        is_whole, is_foreign = count == size and (other < 0).any(), 2 * np.count_nonzero(other >= 0) <= count
        if np.array_equal(own == MISSING, places == MISSING) and (is_whole or is_foreign):
            return own
    first, second = lookup.side_titles
    raise InputError(
        f"`{option}` labels {names[places == ON_BOTH_SIDES].tolist()[0]!r}, which may be a vertex of either side. "
        f"Say which with `LabelTable(..., side={first!r})` or `side={second!r}` (--label-side), "
        "or name each vertex as (side, name)."
    )


def _stated_side(lookup: Lookup, title: str) -> int | None:
    """Sides that share no name have no titles, and need none."""
    if not lookup.network.two_mode:
        raise InputError("`side` (--label-side) needs two-mode data. Leave it out, or read the network as two-mode.")
    if (side := lookup.side_called(title)) is None and lookup.side_titles:
        raise InputError(f"`side` (--label-side) is {' or '.join(map(repr, lookup.side_titles))}, not {title!r}.")
    return side
