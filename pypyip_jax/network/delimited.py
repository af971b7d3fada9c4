"""Delimited text: find the separator and the header, and keep every cell as text."""

import csv
import re
import zipfile
import zlib
from lzma import LZMAError
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.edge_table import find_ends
from pypyip_jax.network.network import ReadOptions

SEPARATORS = "\t", ",", ";", "|", " "
SAMPLE_LINES = 100
_COMMENT = re.compile(r"[#%]+(\s|$)")
_EXCEL_HINT = re.compile(r"sep=.$")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def read_cells(path: Path) -> pd.DataFrame:
    """The cells, stripped of spaces, with None for a blank. The index is the line number."""
    sample = _parse(path, sep="\x1f", quoting=csv.QUOTE_NONE, nrows=SAMPLE_LINES, names=[0])[0].tolist()
    ignored = [not line.strip() or _COMMENT.match(line) or _EXCEL_HINT.match(line) for line in sample]
    lines = [line for line, ignore in zip(sample, ignored, strict=True) if not ignore]
    if not lines:
        raise InputError(f"{path} is empty, so there is nothing to fit.")
    skipped = sample.index(lines[0])
    separator = _separator(lines, path)
    cells = _parse(path, sep=r"\s+" if separator == " " else separator, skiprows=skipped, skipinitialspace=True)
    cells.index += skipped + 1
    cells = cells.apply(_stripped).dropna(how="all")
    if cells.empty:
        raise InputError(f"{path} is empty, so there is nothing to fit.")
    return cells


def with_titles(cells: pd.DataFrame, options: ReadOptions, path: Path) -> pd.DataFrame:
    """Use the first row as titles if it is a header, and number the columns from 1 if it is a link."""
    cells = cells.dropna(axis=1, how="all")
    header = _has_header(cells, options, path) if options.header is None else options.header
    if not header:
        return cells.set_axis([str(place + 1) for place in range(cells.shape[1])], axis=1)
    return cells.iloc[1:].set_axis([title or "" for title in cells.iloc[0]], axis=1)


def with_decimal_points(column: pd.Series) -> pd.Series:
    """Read 0,5 as 0.5, unless every comma in the column could separate thousands."""
    commas = [text for text in column.dropna().unique() if _DECIMAL_COMMA.fullmatch(text)]
    if all(map(_THOUSANDS.fullmatch, commas)):
        return column
    return column.where(~column.isin(commas), column.str.replace(",", "."))


def _parse(path: Path, **arguments: Any) -> pd.DataFrame:
    try:
        return pd.read_csv(
            path, header=None, dtype=object, na_filter=False, skip_blank_lines=False, encoding="utf-8-sig", **arguments
        )
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    except pd.errors.EmptyDataError:
        raise InputError(f"{path} is empty, so there is nothing to fit.") from None
    except pd.errors.ParserError as error:
        if found := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
            raise InputError(
                f"Line {found[2]} of {path} has {found[3]} fields, but the first row has {found[1]}. "
                "Mend that line, or put quotes round a name that holds the separator."
            ) from None
        raise InputError(f"{path} is not a well-formed table. Look for a quote that is never closed.") from None
    except (OSError, EOFError, ValueError, zipfile.BadZipFile, zlib.error, LZMAError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}.") from None


def _separator(lines: list[str], path: Path) -> str:
    """The one that cuts the first line, and gives the most lines as many fields. Spaces are the last resort."""

    def agreement(separator: str) -> int:
        widths = [
            len(next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))) for line in lines
        ]
        return widths.count(widths[0]) if widths[0] > 1 else 0

    best = max(SEPARATORS[:-1], key=agreement)
    if agreement(best) > len(lines) // 2 or (agreement(best) and agreement(best) >= agreement(" ")):
        return best
    if agreement(" "):
        return " "
    raise InputError(f"The first row of {path}, {lines[0][:60]!r}, has one field. A link needs a source and a target.")


def _stripped(column: pd.Series) -> pd.Series:
    codes, texts = pd.factorize(column.to_numpy())
    return pd.Series(np.array([*(text.strip() or None for text in texts), None], object)[codes], column.index, object)


def _has_header(cells: pd.DataFrame, options: ReadOptions, path: Path) -> bool:
    first, body = cells.iloc[0], cells.iloc[1:]
    named = [
        title for title in (options.source, options.target, options.weight, options.layer) if isinstance(title, str)
    ]
    titles = {str(title).lower() for title in first}
    if (
        find_ends(first)
        or first.iloc[0] is None
        or any(title.lower() in titles and not title.isdigit() for title in named)
    ):
        return True
    numeric = (
        cells.iloc[:SAMPLE_LINES]
        .apply(lambda column: pd.to_numeric(with_decimal_points(column), errors="coerce"))
        .notna()
    )
    if len(body) and (numeric.iloc[1:].all() & ~numeric.iloc[0] & first.notna()).any():
        return True
    if numeric.iloc[0].any() or not len(body) or body.iloc[:, :2].isin(first.iloc[:2].tolist()).any(axis=None):
        return False
    raise InputError(
        f"Line {cells.index[0]} of {path} ({', '.join(map(str, first.iloc[:2]))}) may be a header or a link. "
        "Say which with `header=True` or `header=False` (--header or --no-header)."
    )
