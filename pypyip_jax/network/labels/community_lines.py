"""Labels written as one community on each line, whose lengths are too uneven for a table."""

import re

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.escaping import unguarded
from pypyip_jax.network.labels.columns import NEARLY_ALL
from pypyip_jax.network.lookup import Lookup
from pypyip_jax.network.names import as_index
from pypyip_jax.network.readers.common.values import counts_from
from pypyip_jax.network.readers.tables.splitting import SAMPLE_BYTES, SEPARATORS, split_lines
from pypyip_jax.network.spellings import MISSING

SAMPLE_LINES, SAMPLE_LETTERS = 100, 2_000
MOSTLY = 0.75
WIDEST_LIKE_A_TABLE = 20
# "Community 1:" before the members, and brackets round them, as Python prints a list.
_LINE = re.compile(r"(?:(?P<name>[^\t;,|\"]*?):\s+)?(?:[\[{](?P<listed>.*)[\]}],?|(?P<members>.*))")
_MEMBERS_TITLE = re.compile(r"members|nodes|vertices")
_COMMENT = re.compile(r"[#%]+( .*)?|sep=.")


def read_community_lines(data: bytes, separator: str | None, lookup: Lookup, *, stated: bool) -> pd.Series | None:
    """Labels by name, from a community on each line. None if that is neither `stated` nor plain from the lines."""
    sample = [line[:SAMPLE_LETTERS] for line in data[:SAMPLE_BYTES].decode(errors="ignore").split("\n")[:SAMPLE_LINES]]
    samples = {mark: _split(sample, mark, lookup) for mark in separator or SEPARATORS}
    separator = max(samples, key=lambda mark: _vertices_among(samples[mark], lookup).sum())
    if not (stated or _are_communities(samples[separator], lookup)):
        return None
    rows = _split(data.decode().split("\n"), separator, lookup)
    # In a narrow table of numbers, repeats may show only further down.
    if not (stated or max(map(len, rows)) > WIDEST_LIKE_A_TABLE or _are_communities(rows, lookup)):
        return None
    if not stated and _could_be_a_table(rows, lookup):
        raise InputError(
            "Each line could be a vertex and its label, or the members of a community. "
            "Say which with `LabelTable(..., layout='vertices')` or `layout='communities'` (--label-layout)."
        )
    return labels_of_rows(rows, lookup)


def labels_of_rows(rows: list[list], lookup: Lookup) -> pd.Series:
    """Labels by name, from rows of members. A row's label is the name in front, or else its place from 0."""
    rows = [row for row in rows if row]
    firsts, members = as_index(row[0] for row in rows), as_index(name for row in rows for name in row[1:])
    # Where vertices are numbers too, a community's number is told by its counting the lines.
    numbered = counts_from(0, firsts) or counts_from(1, firsts)
    is_named = (lookup.find(firsts[~firsts.isin(members)] if numbered else firsts) == MISSING).all()
    labels = np.array([str(name).removesuffix(":") for name in firsts] if is_named else range(len(rows)), object)
    names = members if is_named else as_index(name for row in rows for name in row)
    return pd.Series(np.repeat(labels, [len(row) - is_named for row in rows]), names.rename(None), object)


def _split(lines: list[str], separator: str, lookup: Lookup) -> list[list[str]]:
    """The cells of each line, without blanks. A line that looks like a comment is kept if a vertex is so named."""
    rows = ((line, _cells(line, separator)) for line in map(str.strip, lines))
    kept = [row for line, row in rows if row and not (_COMMENT.fullmatch(line) and lookup.find(row[:1])[0] == MISSING)]
    has_header = len(kept) > 1 and len(kept[0]) == 2 and _MEMBERS_TITLE.fullmatch(kept[0][1].lower())
    return kept[1:] if has_header else kept


def _cells(line: str, separator: str) -> list[str]:
    parts = _LINE.fullmatch(line)
    assert parts is not None
    text = parts["listed"] or parts["members"] or ""
    cells = split_lines([text], separator, quote="'" if parts["listed"] and text.startswith("'") else '"')[0]
    return [f"{parts['name']}:"] * bool(parts["name"]) + [unguarded(cell) for cell in map(str.strip, cells) if cell]


def _vertices_among(rows: list[list[str]], lookup: Lookup) -> np.ndarray:
    return lookup.find([name for row in rows for name in row]) != MISSING


def _could_be_a_table(rows: list[list[str]], lookup: Lookup) -> bool:
    """Whether rows may be vertices and their labels: pairs, or a few even rows of numbers."""
    widths = list(map(len, rows))
    is_few_and_even = len(rows) > 1 and len(set(widths)) == 1 and 2 * sum(widths) < len(lookup.network.names)
    return max(widths) == 2 or (is_few_and_even and all(cell.isdigit() for row in rows for cell in row))


def _are_communities(rows: list[list[str]], lookup: Lookup) -> bool:
    """Whether rows list communities. Each member is a vertex that comes once, whereas labels repeat."""
    members = [name for row in rows for name in row[1:]]
    if not members or _vertices_among([members], lookup).mean() < MOSTLY:
        return False
    if len(rows[0]) > 1 and not _vertices_among(rows[:1], lookup).any():
        return False
    names = labels_of_rows(rows, lookup).index
    if names.nunique() < NEARLY_ALL * len(names):
        return False
    widths = set(map(len, rows))
    if len(names) == len(members):  # after a community's name or number, as after a row's number
        return max(widths) > 3 or (max(widths) == 3 and not all(map(str.isdigit, members)))
    return max(widths) > 2 or len(names) >= len(lookup.network.names)
