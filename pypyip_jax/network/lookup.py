"""From the names that a user gives to the numbers of a network's vertices."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from pypyip_jax.errors import InputError
from pypyip_jax.network.escaping import parse_literal
from pypyip_jax.network.names import as_index
from pypyip_jax.network.network import Network
from pypyip_jax.network.spellings import MISSING, Spellings
from pypyip_jax.network.titles import find_ends, places_of

ON_BOTH_SIDES = -2
ARRAYS = pd.Index, pd.Series, np.ndarray
# These stand for the first and the second side, whatever their own titles.
USUAL_SIDES = {"source": 0, "target": 1, "row": 0, "column": 1}


class Lookup:
    """Finds a network's vertices by name. Where two sides share names, a vertex is (side, name) or a bare name."""

    def __init__(self, network: Network) -> None:
        self.network, self._everyone = network, Spellings(network.names)

    @cached_property
    def side_titles(self) -> tuple[str, ...]:
        """The titles of the two sides, if the names hold them."""
        return titles_of_sides(self.network)

    @property
    def first_name(self) -> Any:
        """The first vertex's name, as an example for messages."""
        return self.network.names[:1].tolist()[0]

    def side_titled(self, title: Any) -> int | None:
        """The side, 0 or 1, that has this title. "User_id" is as good as "user"."""
        for spell in str, _stem:
            sides = [side for side, own in enumerate(self.side_titles) if spell(own) == spell(title) != ""]
            if len(sides) == 1:
                return sides[0]
        return None

    def side_called(self, title: Any) -> int | None:
        """The side, 0 or 1, that has this title or for which it is a usual word, such as "source"."""
        return USUAL_SIDES.get(str(title)) if (side := self.side_titled(title)) is None else side

    def find(self, names: Any, side: int | None = None) -> np.ndarray:
        """The vertex of each name, or `MISSING` or `ON_BOTH_SIDES`. A bare name is sought on the `side`, if given."""
        wanted = self._as_wanted(names)
        if side is not None and not self.side_titles:
            return self._find_on(side, wanted)
        found = self._everyone.find(wanted)
        if len(rest := np.flatnonzero(found < 0)) and self.side_titles:
            stated, bare = zip(*(self._side_and_name(name, side) for name in wanted[rest].tolist()), strict=True)
            sides, names = np.array(stated), as_index(bare)
            first, second = (np.where(sides == 1 - own, MISSING, self._find_on(own, names)) for own in (0, 1))
            found[rest] = np.where((first >= 0) & (second >= 0), ON_BOTH_SIDES, np.maximum(first, second))
        return found

    def locate(self, names: Any, *, must_exist: bool = True) -> np.ndarray:
        """The vertex of each name, or of a single one. An unknown name is refused, or is −1 unless `must_exist`."""
        wanted = self._as_wanted([names] if self._is_one_name(names) else names)
        found = self.find(wanted)
        if (twofold := found == ON_BOTH_SIDES).any():
            name = wanted[twofold].tolist()[0]
            choices = " or ".join(repr((title, name)) for title in self.side_titles)
            raise InputError(f"Both sides have a vertex {name!r}. Name it with its side: {choices}.")
        if must_exist and (found < 0).any():
            stranger = wanted[found < 0].tolist()[0]
            raise InputError(f"The network has no vertex {stranger!r}. Name them like its first, {self.first_name!r}.")
        return found

    def locate_pairs(self, pairs: Any, *, as_links: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """The sources and targets of one pair, a list of them, a table with one on each row, or a tuple of two arrays.

        The ends of a link lie on different sides, which settles bare names that both sides have.
        """
        sources, targets = map(self._as_wanted, self._ends(pairs))
        if not (as_links and self.side_titles):
            return self.locate(sources), self.locate(targets)
        first, second = self.find(sources, 0), self.find(targets, 1)
        is_second = np.asarray(self.network.second_side)
        turned = ((first >= 0) & is_second[first]) | ((second >= 0) & ~is_second[second]) | ((first < 0) & (second < 0))
        first[turned], second[turned] = self.find(sources[turned], 1), self.find(targets[turned], 0)
        for found, names, side in (first, sources, 0), (second, targets, 1):
            if (found < 0).any():
                place = (found < 0).argmax()
                raise InputError(
                    f"The side {self.side_titles[side ^ int(turned[place])]!r} has no vertex "
                    f"{names.tolist()[place]!r}. Give each pair as ({', '.join(self.side_titles)})."
                )
        return first, second

    def _ends(self, pairs: Any) -> tuple[Any, Any]:
        if isinstance(pairs, pd.MultiIndex):
            pairs = pairs.to_frame()
        if isinstance(pairs, pd.DataFrame) and pairs.shape[1] >= 2:
            titled = {self.side_titled(title): place for place, title in enumerate(pairs.columns)}
            ends = (titled[0], titled[1]) if {0, 1} <= titled.keys() else find_ends(pairs.columns) or (0, 1)
            return pairs.iloc[:, ends[0]], pairs.iloc[:, ends[1]]
        if isinstance(pairs, np.ndarray) and pairs.shape[1:] == (2,):
            return pairs[:, 0], pairs[:, 1]
        if isinstance(pairs, tuple) and len(pairs) == 2 and all(isinstance(end, ARRAYS) for end in pairs):
            pairs = zip(*pairs, strict=True) if len(pairs[0]) == len(pairs[1]) else [None]
        pairs = list(pairs) if is_list_like(pairs) else [None]
        if len(pairs) == 2 and all(map(self._is_one_name, pairs)):
            pairs = [pairs]
        if not all(isinstance(pair, tuple | list | np.ndarray) and len(pair) == 2 for pair in pairs):
            raise InputError("`pairs` is a list such as [(source, target)], or a table with a pair on each row.")
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]

    def _is_one_name(self, value: Any) -> bool:
        """Whether a value is one vertex's name rather than several. A tuple may be either."""
        if not isinstance(value, tuple | frozenset):
            return not is_list_like(value)
        if not all(isinstance(part, Hashable) for part in value) or (self.find(value) != MISSING).all():
            return False
        return self.find([value])[0] >= 0 or self._side_and_name(value, None)[0] >= 0

    def _as_wanted(self, names: Any) -> pd.Index:
        names = names if isinstance(names, ARRAYS) else list(names)
        dtype = object if self.network.names.dtype == object else None
        return pd.Index(names, dtype=dtype, tupleize_cols=False).to_flat_index()

    def _side_and_name(self, name: Any, default: int | None) -> tuple[int, Any]:
        """The side that a name states, or else the default or −1, and the bare name."""
        is_spelt_out = isinstance(name, str) and name.startswith("('")  # as a table of results writes a tuple
        parts = parse_literal(name) if is_spelt_out else name
        is_pair = self.side_titles and isinstance(parts, tuple) and len(parts) == 2 and isinstance(parts[1], Hashable)
        if is_pair and (side := self.side_called(parts[0])) is not None:
            return side, parts[1]
        return -1 if default is None else default, name

    def _find_on(self, side: int, names: pd.Index) -> np.ndarray:
        vertices, spellings = self._sides[side]
        return np.append(vertices, [MISSING])[spellings.find(names)]

    @cached_property
    def _sides(self) -> list[tuple[np.ndarray, Spellings]]:
        names = bare_names(self.network)
        sides = (np.flatnonzero(self.network.second_side == side) for side in (0, 1))
        return [(vertices, Spellings(as_index(names[vertices]))) for vertices in sides]


def attribute_called(network: Network, wanted: Any) -> pd.Series:
    """One of a network's attributes, by its name."""
    titles = attribute_names(network)
    if len(places := places_of(titles, wanted)) != 1:
        raise InputError(f"There is no attribute {wanted!r}. The attributes are: {', '.join(map(repr, titles[:40]))}.")
    return network.attributes.iloc[:, places[0]]


def attribute_names(network: Network) -> list[str]:
    """The names of a network's attributes. If it has none, an `InputError` says how to give some."""
    if network.attributes.columns.empty:
        raise InputError(
            "This fit has no attributes. Give `attributes` (--attributes) to `fit`, or add them with "
            "`fit.with_attributes(table)`."
        )
    return network.attributes.columns.tolist()


def titles_of_sides(network: Network) -> tuple[str, ...]:
    """The titles of the first and the second side, if every name is (side, name). Otherwise none."""
    if network.second_side is None or not all(isinstance(name, tuple) and len(name) == 2 for name in network.names):
        return ()
    titles = [{name[0] for name in network.names[network.second_side == side]} for side in (0, 1)]
    return tuple(str(own.pop()) for own in titles) if [len(own) for own in titles] == [1, 1] else ()


def bare_names(network: Network) -> pd.Index:
    """The names of a network's vertices without the titles of their sides."""
    return as_index(name[1] for name in network.names) if titles_of_sides(network) else network.names


def _stem(title: Any) -> str:
    return str(title).strip().lower().removesuffix("id").removesuffix("name").rstrip("_ .").removesuffix("s")
