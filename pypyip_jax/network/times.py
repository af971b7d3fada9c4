"""The order of times, and a network's slices at each. An order that is in doubt is refused."""

import dataclasses
import datetime
import numbers
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import as_index
from pypyip_jax.network.network import Network
from pypyip_jax.network.spellings import Spellings

MOST_TIMES, FEWEST_LINKS = 1000, 5  # the links are those of the median slice
TIMES_SHOWN = 6
WEEK = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
YEAR = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_NUMERIC_DATES = [f"{first}{mark}{second}{mark}%Y" for mark in "/.-" for first, second in (("%d", "%m"), ("%m", "%d"))]
_NAMED_DATES = "%d %b %Y", "%b %d, %Y", "%b %d %Y", "%d-%b-%Y", "%b %Y", "%b-%Y"
_DAYS = [*_NUMERIC_DATES, *_NAMED_DATES, *(form.replace("%b", "%B") for form in _NAMED_DATES), "%m/%Y"]
_DATE_FORMATS = ["ISO8601", *(day + clock for day in _DAYS for clock in ("", " %H:%M", " %H:%M:%S"))]


def slices_of(network: Network, times: Sequence[Any] | None = None) -> dict[Any, Network]:
    """A network for each layer, in order of time or as `times` lists them. All keep every vertex."""
    layers = list(network.layers)
    if len(layers) < 2:
        raise InputError(
            "This network has one time. Name its column of times with `layer` (--layer), or give several networks."
        )
    typical = np.median([links.nnz for links in network.layers.values()])
    if times is None and (len(layers) > MOST_TIMES or typical < FEWEST_LINKS):
        raise InputError(
            f"The links have {len(layers):,} different times, typically with {typical:.0f} at each, which is too fine. "
            "Make a column of longer periods, such as weeks or years, and name that as `layer` (--layer)."
        )
    if times is None:
        ordered = in_order(layers)
    else:
        places = Spellings(as_index(layers)).find(as_index(times))
        if (places < 0).any():
            stranger = times[int(places.argmin())]
            raise InputError(f"No link has the time {stranger!r}. Give `times` (--time) among: {_shown(layers)}.")
        ordered = checked_times([layers[place] for place in places])
        if len(ordered) < 2:
            raise InputError(f"Tracking needs at least two `times` (--time), among: {_shown(layers)}.")
        if left_out := [time for time in layers if time not in ordered]:
            network = dataclasses.replace(network, notes=(*network.notes, f"Times not used: {_shown(left_out)}."))
    return {time: dataclasses.replace(network, layers={None: network.layers[time]}) for time in ordered}


def checked_times(times: Iterable[Any]) -> list[Any]:
    """A user's times as a list, in which none is missing or repeated."""
    if not pd.api.types.is_list_like(times) or isinstance(times, set | frozenset):
        raise InputError(f"`times` is a list in order, such as [2019, 2020], not {times!r}.")
    index = as_index(times)
    if index.hasnans or index.has_duplicates or index.map(str).has_duplicates:
        raise InputError(f"Each time needs a name of its own, but `times` (--time) is: {_shown(index)}.")
    return index.tolist()


def in_order(times: Sequence[Any]) -> list[Any]:
    """Numbers, dates or numbered names, from the earliest.

    >>> in_order(["10", "2", "1"]), in_order(["wave 10", "wave 2"]), in_order(["Mon", "Sun", "Tue"])
    (['1', '2', '10'], ['wave 2', 'wave 10'], ['Sun', 'Mon', 'Tue'])
    >>> in_order(["01/02/2024", "31/01/2024"])
    ['31/01/2024', '01/02/2024']
    """
    remedy = "List them in order with `times` (--time, once for each)"
    readings = _readings(times)
    if not readings:
        raise InputError(f"The order of these times is not clear: {_shown(times)}. {remedy}.")
    orders = {tuple(sorted(range(len(times)), key=keys.__getitem__)) for keys in readings}
    if len(orders) > 1:
        raise InputError(
            f"The day or the month may come first in these times: {_shown(times)}. "
            f"{remedy}, or write them as 2024-01-31."
        )
    ordered, keys = [times[place] for place in orders.pop()], sorted(readings[0])
    for place in range(len(keys) - 1):
        if keys[place] == keys[place + 1]:
            raise InputError(
                f"{ordered[place]!r} and {ordered[place + 1]!r} seem to be one time. Spell them alike. "
                f"If they differ: {remedy[0].lower()}{remedy[1:]}."
            )
    return ordered


def _readings(times: Sequence[Any]) -> list[list[Any]]:
    """Keys that sort the times, for each way in which they can be read."""
    for kind in numbers.Real, datetime.timedelta | np.timedelta64, datetime.time, pd.Period, pd.Interval:
        if all(isinstance(time, kind) for time in times):
            return [list(times)]
    texts = [str(time).strip() for time in times]
    words = [text.lower() for text in texts]
    if all(map(_NUMBER.fullmatch, words)):
        return [[int(word) if word.isdigit() else float(word) for word in words]]
    dates = (pd.to_datetime(texts, format=form, errors="coerce", utc=True) for form in _DATE_FORMATS)
    return [list(each) for each in dates if not each.hasnans] or _numbered(words) or _in_calendar(words)


def _numbered(words: list[str]) -> list[list[Any]]:
    """The numbers in names of one pattern, such as "week 3", "2020-Q1" and "9:30"."""
    patterns = {re.sub(r"\d+", "0", word) for word in words}
    if len(patterns) > 1 or re.search(r"(^|[\s_(=])[-−]0|\bbce?\b|\bago\b|\bbefore\b", pattern := patterns.pop()):
        return []  # those may count backwards
    parts = [re.findall(r"\d+", word) for word in words]
    varying = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
    # Of several numbers, the first must be the largest unit. After a point, "25" may be less than "5".
    leads = re.fullmatch(r"0(:0)+", pattern) or all(own and len(own[0]) == 4 for own in parts)
    is_fraction = re.search(r"0[.,]0", pattern) and not leads and len({len(own[-1]) for own in parts}) > 1
    is_clear = (len(varying) == 1 or leads) and not is_fraction and not re.search(r"0 ?[ap]m", pattern)
    return [[tuple(map(int, own)) for own in parts]] if is_clear else []


def _in_calendar(words: list[str]) -> list[list[Any]]:
    """The places of weekdays or months in an unbroken run. A whole week or year could start anywhere."""
    for cycle in WEEK, YEAR:
        named = [[place for place, name in enumerate(cycle) if name.startswith(word.rstrip("."))] for word in words]
        if all(len(places) == 1 for places in named):
            places = [place for (place,) in named]
            starts = {place for place in places if (place - 1) % len(cycle) not in places}
            return [[(place - min(starts)) % len(cycle) for place in places]] if len(starts) == 1 else []
    return []


def _shown(times: Sequence[Any] | pd.Index) -> str:
    return ", ".join(repr(str(time)) for time in times[:TIMES_SHOWN]) + ", ..." * (len(times) > TIMES_SHOWN)
