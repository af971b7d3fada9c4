"""The links of new vertices, read by the sides and the layers of a fitted network."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network.lookup import USUAL_SIDES, Lookup, bare_names, titles_of_sides
from pypyip_jax.network.names import as_index
from pypyip_jax.network.network import Network
from pypyip_jax.network.readers.read import read_network
from pypyip_jax.network.spellings import Spellings


class NewLinks(NamedTuple):
    """Links among fitted vertices and new ones."""

    names: pd.Index  # in the manner of the fit's
    places: np.ndarray  # each one's number in the fit, and negative if it is new
    layers: dict[Any, sparse.csr_array]  # by the fit's names for them
    directed: bool


def read_new_links(lookup: Lookup, links: Any, options: dict[str, Any]) -> NewLinks:
    """Read links with the `options` of `read_network`, and find their vertices and layers in the fit."""
    fitted = lookup.network
    given, titles = _read(lookup, links, options)
    if given.weighted != fitted.weighted:
        remedy = "Name theirs with `weight`" if fitted.weighted else "Leave `weight` out"
        raise InputError(f"The new links need `weight` as the fit had it. {remedy}.")
    if given.two_mode and fitted.two_mode:
        names, places = _by_side(lookup, given, titles_of_sides(given) or titles)
    else:
        names = given.names if fitted.two_mode else bare_names(given)
        places = lookup.locate(names, must_exist=False)
    if not names[places < 0].is_unique:  # a new name on both sides
        names = given.names
    return NewLinks(names, places, _by_fitted_layer(fitted, given), given.directed)


def _read(lookup: Lookup, links: Any, options: dict[str, Any]) -> tuple[Network, tuple]:
    """The links, as two-mode if only their sides tell their ends apart; and the titles of those, if known."""
    if isinstance(links, Network):
        return read_network(links, **options), ()
    options = {"directed": lookup.network.directed} | options
    named = options.get("source"), options.get("target")
    if lookup.side_titles and named == (None, None):
        source, target = lookup.side_titles
        with suppress(InputError):  # unless the columns have other titles
            given = read_network(links, **{"two_mode": True, "source": source, "target": target} | options)
            if not _has_tuples(bare_names(given)):
                return given, lookup.side_titles
    given = read_network(links, **options)
    if given.two_mode or not lookup.network.two_mode or "two_mode" in options:
        return given, named
    if not (_stays_on_a_side(lookup, given) or (lookup.side_titles and not _has_tuples(given.names))):
        return given, named
    return read_network(links, **options, two_mode=True), named


def _has_tuples(names: pd.Index) -> bool:
    return any(isinstance(name, tuple) for name in names)


def _stays_on_a_side(lookup: Lookup, given: Network) -> bool:
    """Whether a link seems to join two vertices of one side, which shows that a new name is also a fitted one."""
    places = lookup.find(given.names)
    sides = np.where(places < 0, np.nan, np.asarray(lookup.network.second_side)[np.maximum(places, 0)])
    sources, targets = given.pairs().nonzero()
    return bool((sides[sources] == sides[targets]).any())


def _by_side(lookup: Lookup, given: Network, titles: tuple) -> tuple[pd.Index, np.ndarray]:
    """The names of two-mode links' vertices, and their numbers in the fit, each looked up on its own side.

    The sides come in the fit's order, unless their titles say otherwise, or no vertex is found so.
    """
    names, sides = bare_names(given), np.asarray(given.second_side, int)

    def find(sides: np.ndarray) -> np.ndarray:
        return np.where(sides, lookup.find(names, 1), lookup.find(names, 0))

    # Any list of pairs is read under the usual titles, so those say nothing.
    titled = [None if title in USUAL_SIDES else lookup.side_titled(title) for title in titles]
    if titled == [1, 0] or (titled != [0, 1] and (find(sides) < 0).all() and (find(1 - sides) >= 0).any()):
        sides = 1 - sides
    places = find(sides)
    if titles := lookup.side_titles:
        own = (
            name if isinstance(name, tuple) and name[0] in titles else (titles[side], name)
            for side, name in zip(sides, names, strict=True)
        )
        return as_index(own), places
    return names, places


def _by_fitted_layer(fitted: Network, given: Network) -> dict[Any, sparse.csr_array]:
    """The given links under the fit's names for their layers, which may be numbers or periods where these are text."""
    if (None in given.layers) != (None in fitted.layers):
        remedy = "Leave `layer` out" if None in fitted.layers else "Name theirs with `layer`"
        raise InputError(f"The new links need `layer` as the fit had it. {remedy}.")
    names, layers = list(fitted.layers), {}
    places = Spellings(as_index(names)).find(as_index(given.layers))
    for place, (name, links) in zip(places, given.layers.items(), strict=True):
        if place < 0:
            listed = "; ".join(map(str, names[:20]))
            raise InputError(f"The fit has no layer '{name}'. Leave out its links, or use the fit's layers: {listed}.")
        layers[names[place]] = links
    return layers
