"""A check for tables that list every pair of vertices, linked or not."""

import re

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.links import Links
from pypyip_jax.network.readers.common.table import Table
from pypyip_jax.network.readers.common.values import BLANK, MARK, MARKS, NUMBER, ONE, TEXT, TRUTHS, ZERO
from pypyip_jax.network.titles import find_title_pairs, words_of

NEARLY_ALL = 0.9
FEWEST_PAIRS = 6  # fewer are all the pairs of their vertices too often by chance
_TIE_WORD = re.compile(r"ties?|tied|edge|link(ed)?|connect(ed|ion)|adjacen(t|cy)")
_AMOUNT_WORD = re.compile(r"weights?|value|freq(uency)?|count|n")
_TIME_WORD = re.compile(r"t|time(stamp)?|day|week|year|wave|layer")


def check_not_all_pairs(table: Table, links: Links, unused: list[int]) -> None:
    """Refuse to take every row for a link when an unused column says, with 0, that some pairs have none."""
    paired = {place for pair in find_title_pairs(table.titles) for place in pair.places}  # these describe vertices
    words = {place: words_of(table.titles[place]) for place in unused if place not in paired}

    def titled(place: int, pattern: re.Pattern[str]) -> bool:
        return bool(words[place] and pattern.fullmatch(words[place][-1]))

    doubtful = [place for place in words if _has_zeros(table, place) and not titled(place, _TIME_WORD)]
    doubtful.sort(key=lambda place: (not titled(place, _TIE_WORD), not titled(place, _AMOUNT_WORD)))
    if not doubtful:
        return
    place = doubtful[0]
    says_so = titled(place, _TIE_WORD) and not (table.kinds[:, place] == NUMBER).any()
    amounts = (titled(place, _AMOUNT_WORD) or not table.titled) and (table.kinds[:, place] == ZERO).any()
    if says_so or _lists_all_pairs(links, 3 if amounts else FEWEST_PAIRS):
        column = table.option_names[place]
        cells = [str(cell).lower() for cell in table.sample[np.isin(table.kinds[:, place], (BLANK, MARK)), place]]
        fill = "" if set(cells) <= set(TRUTHS) else "write a number on every row and "
        raise InputError(
            f"Pairs without a link seem to be listed too, with 0 or nothing in the column {column!r}. To leave them "
            f'out, {fill}give `weight={column!r}` (--weight "{column}"). If every row is a link, give `weight=False` '
            "(--weight false)."
        )


def _has_zeros(table: Table, place: int) -> bool:
    """Whether a column of numbers or marks holds both links and gaps, and more gaps than counting from 0 gives."""
    kinds, values = table.kinds[:, place], table.sample[:, place]
    if (kinds == TEXT).any() or (len(values) > 3 and len(set(values)) == len(values)):
        return False
    gaps = np.isin(kinds, (BLANK, ZERO))
    gaps[kinds == MARK] = [MARKS[str(mark).lower()] == "0" for mark in values[kinds == MARK]]
    if gaps.all():  # the links of a sparse network may all lie outside the sample
        return len(table) > len(values) and len(table.distinct(place)) > 1
    return bool(gaps.any() and np.isin(kinds, (ONE, NUMBER, MARK)).any())


def _lists_all_pairs(links: Links, fewest: int) -> bool:
    """Whether nearly every possible pair is listed within each connected part, such as a school class."""
    count, apart = len(links.names), links.sources != links.targets
    sources, targets = links.sources[apart], links.targets[apart]
    arcs = sparse.csr_array((np.ones(len(sources), bool), (sources, targets)), (count, count))
    if arcs.nnz < fewest:
        return False
    pairs = sparse.triu(arcs + arcs.T)
    _, part = connected_components(pairs, directed=False)
    sends, receives = (np.bincount(side, minlength=count) > 0 for side in (sources, targets))
    sizes, sending, receiving = (np.bincount(part, among) for among in (sends | receives, sends, receives))
    two_sided = sending + receiving == sizes
    possible = np.where(two_sided, sending * receiving, sizes * (sizes - 1) // 2)
    # A star or a lone link has all the pairs that it can have, and so shows nothing.
    telling = np.minimum(sending, receiving) > 1
    return bool(2 * possible[telling].sum() >= pairs.nnz and pairs.nnz >= NEARLY_ALL * possible.sum())
