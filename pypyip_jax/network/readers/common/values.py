"""What a cell holds: a blank, a mark, text, or a number as people write it, such as 1,234.5 or 1 234,5."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.links import ReadOptions

# What stands for a link, or for none, in a matrix.
LEFT_OUT = "-", "–", "—", ".", "na", "n/a", "nan"
MARKS = dict.fromkeys(["x", "+", "✓", "yes", "true"], "1") | dict.fromkeys([*LEFT_OUT, "no", "false"], "0")
TRUTHS = "true", "false", "yes", "no"
_THOUSANDS = {".": re.compile(r"[,'’\s]"), ",": re.compile(r"[.'’\s]")}
BLANK, ZERO, ONE, NUMBER, MARK, TEXT = range(6)
_NUMERAL = re.compile(r"[+\-−]?[.,]?\d[\d.,'’\s]*(e[+-]?\d+)?")


def kinds_of(values: np.ndarray) -> np.ndarray:
    """What each value looks like: BLANK, ZERO, ONE, another NUMBER, a MARK such as x or NA, or TEXT."""
    codes, distinct = pd.factorize(np.array([None if cell is None else _text(cell) for cell in values.flat], object))
    return np.array([*(_kind(value.lower()) for value in distinct), BLANK], np.int8)[codes].reshape(values.shape)


def is_number(kinds: np.ndarray) -> np.ndarray:
    """Which kinds are numbers."""
    return (kinds >= ZERO) & (kinds <= NUMBER)


def counts_from(start: int, texts: Iterable[Any]) -> bool:
    """Whether texts count up from a number, as the rows of R and the untitled columns of pandas do."""
    return all(str(text) == str(number) for number, text in enumerate(texts, start))


def _text(cell: Any) -> str | None:
    """A cell as text, or None. Cells of a DataFrame may be lists, or any of pandas's missing values."""
    return cell if isinstance(cell, str) else None if pd.isna(cell) is True else str(cell)


def _kind(text: str) -> int:
    if bit := re.fullmatch(r"([01])([.,]0*(e\+0+)?)?", text):
        return ONE if bit[1] == "1" else ZERO
    return NUMBER if _NUMERAL.fullmatch(text) else MARK if text in MARKS else TEXT


def as_numbers(values: Any, options: ReadOptions, where: Callable[[int], str], marks: bool = False) -> np.ndarray:
    """Values as finite floats. Any other value is refused.

    Args:
        values: An array or Series of numbers or text.
        options: Their `decimal` and `separator` say how numbers are written.
        where: What a message calls a place in `values`.
        marks: Whether x is 1, and NA or a blank is 0, as in a matrix.
    """
    numbers = None
    if values.dtype.kind in "biuf" or not (marks or options.separator == ";" or options.decimal == ","):
        with suppress(TypeError, ValueError):  # unless they are plain numbers
            numbers = pd.Series(values, dtype=values.dtype).to_numpy(float, na_value=0 if marks else np.nan)
    if numbers is None:
        numbers = parse_numbers(values, options, where, marks)
    if (bad := ~np.isfinite(numbers)).any():
        place = int(bad.argmax())
        raise InputError(
            f"{where(place)} holds {str(np.asarray(values)[place])!r}, which is not a finite number. "
            "Correct it, or write 0 for no link."
        )
    return numbers


def parse_numbers(values: Any, options: ReadOptions, where: Callable[[int], str], marks: bool = False) -> np.ndarray:
    """The number that each text spells, or NaN. The arguments are those of `as_numbers`."""
    codes, distinct = pd.factorize(values)
    texts = [str(value).strip().replace("−", "-") for value in np.asarray(distinct)]
    texts = [MARKS.get(text.lower(), text or "0") if marks or text.lower() in TRUTHS else text for text in texts]
    # A point is taken for a decimal one, except where semicolons betray a locale in which it may not be.
    doubtful = options.separator == ";" or "," in "".join(texts)
    decimals = options.decimal or (".," if doubtful else ".")
    readings = [np.array([_read(text, decimal) for text in texts]) for decimal in decimals]
    best, *others = sorted(readings, key=lambda reading: np.isnan(reading).sum())
    if others and not np.isnan(others[0]).any() and (differ := best != others[0]).any():
        raise InputError(
            f"{where(int((codes == differ.argmax()).argmax()))} holds {texts[differ.argmax()]!r}, which may be "
            "a fraction or thousands. Name the decimal mark with `decimal='.'` or `decimal=','` (--decimal)."
        )
    return np.append(best, 0 if marks else np.nan)[codes]


def _read(text: str, decimal: str) -> float:
    thousands = _THOUSANDS[decimal]
    if thousands.search(text):
        if not re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({thousands.pattern}\d{{3}})+([{decimal}]\d*)?", text):
            return np.nan
        text = thousands.sub("", text)
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return np.nan
