"""Numbers as people write them: 1,234.5, 1.234,5 and 1 234,5."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.network import ReadOptions

# What stands for a link, or for none, in a matrix.
MARKS = dict.fromkeys(["x", "+", "✓", "yes", "true"], "1") | dict.fromkeys(
    ["-", "–", "—", ".", "no", "false", "na", "n/a", "nan"], "0"
)
TRUTHS = "true", "false", "yes", "no"
_THOUSANDS = {".": re.compile(r"[,'’\s]"), ",": re.compile(r"[.'’\s]")}


def as_numbers(values: Any, options: ReadOptions, where: Callable[[int], str], marks: bool = False) -> np.ndarray:
    """Finite numbers, or a message. `where` names a place in `values`. With `marks`, x is 1, and NA or a blank is 0."""
    numbers = None
    if values.dtype.kind in "biuf" or not (marks or options.separator == ";" or options.decimal == ","):
        with suppress(TypeError, ValueError):  # unless they are plain numbers
            numbers = pd.Series(values, dtype=values.dtype).to_numpy(float, na_value=0 if marks else np.nan)
    if numbers is None:
        numbers = _from_text(values, options, where, marks)
    if (bad := ~np.isfinite(numbers)).any():
        place = int(bad.argmax())
        raise InputError(
            f"{where(place)} holds {str(np.asarray(values)[place])!r}, which is not a finite number. "
            "Correct it, or write 0 for no link."
        )
    return numbers


def _from_text(values: Any, options: ReadOptions, where: Callable[[int], str], marks: bool) -> np.ndarray:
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
