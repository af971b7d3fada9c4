"""Tables that list every pair of vertices, linked or not."""

import re

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pypyip_jax.errors import InputError
from pypyip_jax.network.network import Rows
from pypyip_jax.network.readers.tables.cells import BLANK, MARK, NUMBER, ONE, TEXT, ZERO
from pypyip_jax.network.readers.tables.numerals import MARKS, TRUTHS
from pypyip_jax.network.readers.tables.table import Table
from pypyip_jax.network.titles import find_twins, words_of

NEARLY_ALL = 0.9
FEWEST_PAIRS = 6  # fewer are all the pairs of their vertices too often by chance
_TIE_WORD = re.compile(r"ties?|tied|edge|link(ed)?|connect(ed|ion)|adjacen(t|cy)")
_AMOUNT_WORD = re.compile(r"weights?|value|freq(uency)?|count|n")
_TIME_WORD = re.compile(r"t|time(stamp)?|day|week|year|wave|layer")


def check_not_all_pairs(table: Table, rows: Rows, unused: list[int]) -> None:
    """Refuse to take every row for a link when an unused column says, with 0, that some pairs have none."""
    twinned = {place for twins in find_twins(table.titles) for place in twins.places}  # these describe vertices
    words = {place: words_of(table.titles[place]) for place in unused if place not in twinned}

    def titled(place: int, pattern: re.Pattern[str]) -> bool:
        return bool(words[place] and pattern.fullmatch(words[place][-1]))

    doubtful = [place for place in words if _has_zeros(table, place) and not titled(place, _TIME_WORD)]
    doubtful.sort(key=lambda place: (not titled(place, _TIE_WORD), not titled(place, _AMOUNT_WORD)))
    if not doubtful:
        return
    place = doubtful[0]
    says_so = titled(place, _TIE_WORD) and not (table.kinds[:, place] == NUMBER).any()
    amounts = (titled(place, _AMOUNT_WORD) or not table.titled) and (table.kinds[:, place] == ZERO).any()
    if says_so or _lists_all_pairs(rows, 3 if amounts else FEWEST_PAIRS):
        handle = table.handles[place]
        cells = [str(cell).lower() for cell in table.sample[np.isin(table.kinds[:, place], (BLANK, MARK)), place]]
        fill = "" if set(cells) <= set(TRUTHS) else "write a number on every row and "
        raise InputError(
            f"Pairs without a link seem to be listed too, with 0 or nothing in the column {handle!r}. To leave them "
            f'out, {fill}give `weight={handle!r}` (--weight "{handle}"). If every row is a link, give `weight=False` '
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


def _lists_all_pairs(rows: Rows, fewest: int) -> bool:
    """Within each connected part, such as a school class: all pairs of vertices, or of a source and a target."""
    count, apart = len(rows.names), rows.sources != rows.targets
    sources, targets = rows.sources[apart], rows.targets[apart]
    ends = np.minimum(sources, targets), np.maximum(sources, targets)
    pairs = sparse.csr_array((np.ones(len(sources), bool), ends), (count, count))
    parts, part = connected_components(pairs, directed=False)
    sizes, sending, receiving = (
        np.bincount(part[np.bincount(side, minlength=count) > 0], minlength=parts)
        for side in (np.append(sources, targets), sources, targets)
    )
    two_sided = sending + receiving == sizes
    possible = np.where(two_sided, sending * receiving, sizes * (sizes - 1) // 2)
    # A star or a lone link has all the pairs that it can have, and so shows nothing.
    telling = np.minimum(sending, receiving) > 1
    if sparse.csr_array((np.ones(len(sources), bool), (sources, targets)), (count, count)).nnz < fewest:
        return False
    return bool(2 * possible[telling].sum() >= pairs.nnz and pairs.nnz >= NEARLY_ALL * possible.sum())
