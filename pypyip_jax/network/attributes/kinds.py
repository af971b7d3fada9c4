"""Whether an attribute holds categories or numbers, and its values as such."""

import re
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.network.labels.columns import GROUP_TITLES, LABEL_TITLES, NO_LABEL
from pypyip_jax.network.names import as_index
from pypyip_jax.network.readers.common.links import ReadOptions
from pypyip_jax.network.readers.common.table import sample_rows
from pypyip_jax.network.readers.common.values import is_number, kinds_of, parse_numbers
from pypyip_jax.network.spellings import similar_pair

MOST_CODES = 10  # different whole numbers, which are taken for categories whatever their title
EXACT_BELOW = 2**53
_CODE_TITLES = re.compile(f"{GROUP_TITLES.pattern}|{LABEL_TITLES.pattern}|id|code|zip|postcode|batch|site|conference")
_PADDED = re.compile(r"0\d")


def is_categorical(values: pd.Series) -> bool:
    """Whether an attribute holds categories. Otherwise it holds numbers."""
    return isinstance(values.dtype, pd.CategoricalDtype)


def typed(title: str, values: pd.Series, spelling: ReadOptions | None = None) -> tuple[pd.Series, str]:
    """An attribute as categories or as numbers, and a note on any doubt.

    Args:
        title: The attribute's name.
        values: One for each vertex, by its name.
        spelling: How numbers are written, if the values are the text of a file.
    """
    if is_categorical(values):
        values = values.cat.remove_unused_categories()
        return (values if values.cat.ordered else as_categories(values)), ""
    # Only a gap turns a column of whole numbers into floats.
    if values.dtype.kind == "f" and not values.hasnans:
        return values.astype(float), ""
    codes, distinct = pd.factorize(values)
    if values.dtype.kind not in "iuf":
        has_value = np.array([not (isinstance(text, str) and text.strip() in NO_LABEL) for text in distinct], bool)
        codes, distinct = np.append(np.where(has_value, has_value.cumsum() - 1, -1), -1)[codes], distinct[has_value]
    distinct = pd.Index(np.asarray(distinct), tupleize_cols=False)
    if distinct.inferred_type == "integer" and (abs(distinct.to_numpy(float)) >= EXACT_BELOW).any():
        distinct = distinct.map(str)  # ids, which floats and spreadsheets would round
    numbers, note = _as_numbers(title, distinct, spelling)
    if numbers is None:
        if not note and (pair := similar_pair(distinct)):
            note = f"{pair[0]!r} and {pair[1]!r} are different values of {title!r}. If they are one, spell them alike."
        return pd.Series(_sorted(codes, distinct), values.index), note
    column = pd.Series(np.append(numbers, np.nan)[codes], values.index)
    if not (abs(numbers) < EXACT_BELOW).all() or (numbers % 1).any():
        return column, ""
    count = len(pd.unique(numbers))
    are_few = count <= min(MOST_CODES, column.count() / 2)
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", title)
    if are_few or any(_CODE_TITLES.fullmatch(word.lower()) for word in words[-1:]):
        return as_categories(column.astype("Int64")), ""
    return column.astype("Int64"), ""


def as_categories(values: pd.Series) -> pd.Series:
    """Any values as sorted categories."""
    return pd.Series(_sorted(*pd.factorize(values)), values.index, name=values.name)


def _sorted(codes: np.ndarray, distinct: Any) -> pd.Categorical:
    """Categories in an order that does not depend on the order of the rows."""
    names = as_index(distinct.tolist()).rename(None)
    order = (names.map(repr) if names.inferred_type.startswith("mixed") else names).argsort()
    return pd.Categorical.from_codes(np.append(np.argsort(order), -1)[codes], names[order])


def _as_numbers(title: str, distinct: pd.Index, spelling: ReadOptions | None) -> tuple[np.ndarray | None, str]:
    """The number that each value is or spells. If some are none, None, with a note if most are."""
    if distinct.inferred_type in ("integer", "floating", "mixed-integer-float", "decimal"):
        return distinct.to_numpy(float), ""
    texts = distinct.to_numpy(object)
    is_text = distinct.inferred_type == "string"
    if (
        not len(texts)
        or (is_text and not spelling)
        or is_number(kinds_of(texts[sample_rows(len(texts))])).mean() <= 0.5
    ):
        return None, ""
    if spelling is None:
        readable = np.array([isinstance(value, int | float | np.number) for value in texts])
    else:
        if any(_PADDED.match(str(text)) for text in texts):  # codes such as 007
            return None, ""
        numbers = parse_numbers(texts, spelling, lambda _: f"The attribute {title!r}")
        if (readable := is_number(kinds_of(texts)) & ~np.isnan(numbers)).all():
            are_ids = any(str(text).isdecimal() for text in texts[abs(numbers) >= EXACT_BELOW])
            return (None if are_ids else numbers), ""
    stray = str(texts[readable.argmin()])[:40]
    return None, f"{title!r} is read as categories, because {stray!r} is not a number. Leave it blank if it is missing."
