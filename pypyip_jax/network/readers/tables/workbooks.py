"""Excel workbooks. A sheet becomes CSV, so that one set of rules reads both."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import Any

from pypyip_jax.errors import InputError
from pypyip_jax.network.formulas import guarded
from pypyip_jax.network.readers.limits import check_expansion
from pypyip_jax.network.readers.unpack import Content, parsing

XLSX, XLS = WORKBOOK_STARTS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
EXCEL_ROWS = 2**20


def sheet_as_csv(
    content: Content,
    wanted: str | None,
    usual: Sequence[str] = ("edges", "links"),
    remedy: str = "Choose one with `sheet` (--sheet).",
) -> tuple[str, bytes]:
    """The title and the cells of the sheet that is wanted, or has a usual title, or alone holds a table."""
    with parsing("an Excel workbook"), warnings.catch_warnings(action="ignore"):  # openpyxl warns of styles it drops
        sheets = _sheets(content.data)
        names = [wanted.lower()] if wanted else usual
        titles = [title for title in sheets if title.strip().lower() in names]
        if wanted and not titles:
            raise InputError(f"There is no sheet {wanted!r}. The sheets are: {', '.join(sheets)}.")
        tables: dict[str, bytes] = {}
        for title in titles or sheets:
            if table := _as_csv(sheets[title], content.stored_bytes):
                tables[title] = table
            if len(tables) > 1:
                raise InputError(f"It has several sheets: {', '.join(sheets)}. {remedy}")
    if not tables:
        raise InputError("No sheet holds a table of two columns or more. Put each end of a link in its own column.")
    return tables.popitem()


def _sheets(data: bytes) -> dict[str, Iterable[Sequence[Any]]]:
    if data.startswith(XLS):
        import pandas as pd

        frames = pd.read_excel(io.BytesIO(data), sheet_name=None, header=None, dtype=object, na_filter=False)
        return {title: frame.to_numpy().tolist() for title, frame in frames.items()}
    import openpyxl

    # Row by row: pandas would fill the whole rectangle up to a stray cell.
    sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
    for sheet in sheets:
        sheet.reset_dimensions()  # some programs state them wrongly
    return {sheet.title: sheet.values for sheet in sheets}


def _unescaped(text: str) -> str:
    """A workbook writes a control character, and an underscore that would look like one, as _xHHHH_."""
    return re.sub(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", lambda found: chr(int(found[1], 16)), text)


def _as_csv(rows: Iterable[Sequence[Any]], stored_bytes: int) -> bytes:
    """Empty unless a row has two cells. Text is guarded, because the reader of CSV takes the guard off."""
    text, is_table = io.StringIO(), False
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    for place, row in enumerate(rows):
        if place == EXCEL_ROWS:
            raise InputError(f"A sheet has more than Excel's limit of {EXCEL_ROWS:,} rows. Save the links as CSV.")
        is_table = is_table or sum(cell not in (None, "") for cell in row) > 1
        writer.writerow(guarded(_unescaped(cell).strip()) if isinstance(cell, str) else cell for cell in row)
        check_expansion(text.tell(), stored_bytes)
    return text.getvalue().encode() * is_table
