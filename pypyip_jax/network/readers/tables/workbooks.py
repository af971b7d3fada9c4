"""Excel workbooks. A sheet becomes CSV, so that one set of rules reads both."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.escaping import guarded
from pypyip_jax.network.readers.common.limits import check_expansion
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.tables.delimited import read_delimited
from pypyip_jax.network.readers.unpack import Content, parsing

XLS_START = b"\xd0\xcf\x11\xe0"
EXCEL_ROWS = 2**20


def read_workbook(content: Content, options: ReadOptions) -> Links:
    """The links in one sheet of a workbook."""
    title, data = sheet_as_csv(content, options.sheet, ["edges", "links"])
    links = read_delimited(content._replace(data=data), replace(options, separator=","))
    return links.with_notes(f"Read from the sheet {title!r}.")


def sheet_as_csv(content: Content, wanted: str | None, usual: list[str]) -> tuple[str, bytes]:
    """The title and the cells of the sheet that is `wanted`, or has a `usual` title, or alone holds a table."""
    with parsing("an Excel workbook"), warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles it drops
        sheets = _sheets(content.data)
        titles = [title for title in sheets if title.strip().lower() in ([wanted.lower()] if wanted else usual)]
        if wanted and not titles:
            raise InputError(f"There is no sheet {wanted!r}. The sheets are: {', '.join(sheets)}.")
        tables = ((title, _as_csv(sheets[title], content.stored_bytes)) for title in titles or sheets)
        found = list(islice((table for table in tables if table[1]), 2))
    if len(found) > 1:
        raise InputError(f"It has several sheets: {', '.join(sheets)}. Choose one with `sheet` (--sheet).")
    if not found:
        raise InputError("No sheet holds a table of two columns or more. Put each end of a link in its own column.")
    return found[0]


def _sheets(data: bytes) -> dict[str, Iterable[Sequence[Any]]]:
    if data.startswith(XLS_START):
        frames = pd.read_excel(io.BytesIO(data), sheet_name=None, header=None, dtype=object, na_filter=False)
        return {title: frame.to_numpy().tolist() for title, frame in frames.items()}
    import openpyxl

    # Row by row: pandas would fill the whole rectangle up to a stray cell.
    sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state them wrongly
    return {sheet.title: sheet.values for sheet in sheets}


def _unescaped(text: str) -> str:
    """A cell's text with the control characters and underscores that a workbook writes as _xHHHH_."""
    return re.sub(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", lambda found: chr(int(found[1], 16)), text)


def _as_csv(rows: Iterable[Sequence[Any]], stored_bytes: int) -> bytes:
    """A sheet as CSV, or nothing unless a row has two cells. Text is guarded, as the reader of CSV expects."""
    text, is_table = io.StringIO(), False
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    for place, row in enumerate(rows):
        if place == EXCEL_ROWS:
            raise InputError(f"A sheet has more than Excel's limit of {EXCEL_ROWS:,} rows. Save the links as CSV.")
        is_table = is_table or sum(cell not in (None, "") for cell in row) > 1
        writer.writerow(guarded(_unescaped(cell).strip()) if isinstance(cell, str) else cell for cell in row)
        check_expansion(text.tell(), stored_bytes)
    return text.getvalue().encode() * is_table
