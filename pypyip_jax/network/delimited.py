"""Delimited text: find the separator and the header, and keep every cell as text."""

import csv
import itertools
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
OTHER_FORMATS = {".gexf", ".gml", ".graphml", ".json", ".mtx", ".net", ".paj", ".parquet", ".xls", ".xlsx", ".xml"}
_COMMENT = re.compile(r"[#%]+(\s|$)|sep=.$")
_CELL = re.compile(r"[^\t,;|]*[^\s,;|][^\t,;|]*")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def read_cells(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The cells, stripped of spaces, with None for a blank and line numbers for an index; and the lines above them."""
    if OTHER_FORMATS & {suffix.lower() for suffix in path.suffixes[-2:]}:
        raise InputError(
            f"{path} is not a CSV or TSV file. Export an edge list, or load it in Python and pass the object."
        )
    sample = _parse(path, sep="\x1f", quoting=csv.QUOTE_NONE, nrows=SAMPLE_LINES, names=[0])[0].tolist()
    kept = [place for place, line in enumerate(sample) if line.strip() and not _COMMENT.match(line)]
    # Lines of one cell above a header that we know are a title.
    after_title = list(itertools.dropwhile(lambda place: len(_CELL.findall(sample[place])) < 2, kept))
    if after_title and find_ends(_CELL.findall(sample[after_title[0]])):
        kept = after_title
    cells = pd.DataFrame()
    if kept:
        separator = _separator([sample[place] for place in kept], path)
        cells = _parse(path, sep=r"\s+" if separator == " " else separator, skiprows=kept[0], skipinitialspace=True)
        cells.index += kept[0] + 1
        cells = cells.apply(_stripped).dropna(how="all").dropna(axis=1, how="all")
    if cells.empty:
        raise InputError(f"{path} is empty, so there is nothing to fit.")
    if separator == " ":
        cells = cells[~cells.iloc[:, 0].isin(["#", "%"])]
    return cells, sample[: kept[0]]


def with_titles(cells: pd.DataFrame, options: ReadOptions, path: Path) -> pd.DataFrame:
    """Use the first row as titles if it is a header, and number the columns from 1 if it is a link."""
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


def with_whole_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Read a column of 1.0, 2.0 and so on as 1, 2, if it lies beside a column of whole numbers."""

    def all_match(texts: pd.Series, pattern: str) -> bool:
        return all(re.fullmatch(pattern, str(text)) for text in texts.iloc[:SAMPLE_LINES])

    if not any(all_match(column, r"\d+") for _, column in table.items()):
        return table
    return table.apply(lambda column: column.str.removesuffix(".0") if all_match(column, r"\d+\.0") else column)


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
