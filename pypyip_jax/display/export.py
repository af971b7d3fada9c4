"""Write tables as CSV, Parquet or Excel, and the network with its communities for Gephi."""

import csv
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from pypyip_jax.display import graph_files, tables
from pypyip_jax.display.finding import finding
from pypyip_jax.display.methods import methods_paragraph
from pypyip_jax.display.verdict import verdict
from pypyip_jax.errors import InputError
from pypyip_jax.files import replacing
from pypyip_jax.network.escaping import guarded
from pypyip_jax.options import check_choice
from pypyip_jax.posterior.estimates import Estimates

NAME_COLUMNS = {"vertex", "partner", "source", "target"}
SHEET_ROWS, CELL_LETTERS, WORKBOOK_CELLS = 1_048_575, 32_767, 10_000_000
FLOWS_IN_WORKBOOK = 200  # communities
TESTS_IN_WORKBOOK = 10_000
# A workbook writes these as _xHHHH_, and so must escape text that looks like that.
_CODED_IN_WORKBOOKS = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def export(fit: Estimates, path: Path, table: str | None = None) -> None:
    """Write a table or the graph in the format that the suffix names, for `Fit.export`."""
    suffix, suffixes = path.suffix.lower(), [".csv", ".parquet", ".xlsx", *graph_files.FORMATS]
    if suffix not in suffixes:
        raise InputError(f"The name {path.name!r} gives no format. End it in one of: {', '.join(suffixes)}.")
    check_choice("table", table, [None, *tables.TABLES])
    if table and suffix in graph_files.FORMATS:
        raise InputError(f"A {suffix} file holds the network, not a table. Leave `table` out, or write .csv.")
    with replacing(path) as draft:
        if suffix in graph_files.FORMATS:
            graph_files.write_graph(fit, draft, graph_files.FORMATS[suffix])
        elif suffix == ".xlsx":
            write_workbook({table: tables.TABLES[table](fit)} if table else _usual_sheets(fit), draft)
        elif suffix == ".csv":
            write_csv(tables.TABLES[table or "labels"](fit), draft)
        else:
            with_text(tables.TABLES[table or "labels"](fit), str).to_parquet(draft, index=False)


def with_text(table: pd.DataFrame, write: Callable[[Any], Any]) -> pd.DataFrame:
    """The table with every column that is not of numbers turned to text by `write`."""
    texts = {
        title: column.map(write, na_action="ignore").astype(object)  # pandas writes categories to CSV slowly
        for title, column in table.items()
        if not is_numeric_dtype(getattr(column.dtype, "categories", column))
    }
    return pd.DataFrame(dict(table.items()) | texts)


def write_csv(table: pd.DataFrame, file: Path | BinaryIO) -> None:
    """Write a table in UTF-8, with every name guarded so that it reads back as it was."""
    table = with_text(table, guarded)
    table.columns = pd.Index(map(guarded, table.columns))
    texts = ["\n".join(["", *column.dropna()]) for _, column in table.items() if column.dtype == object]
    texts += table.columns.tolist()
    # Only quotes keep a name such as "# 5 Main St" from reading as a comment.
    quoting = csv.QUOTE_NONNUMERIC if any(re.search(r"\n[#%]+\s", text) for text in texts) else csv.QUOTE_MINIMAL
    table.to_csv(file, index=False, lineterminator="\n", quoting=quoting)


def _usual_sheets(fit: Estimates) -> dict[str, pd.DataFrame]:
    _check_sheet("labels", len(fit.labels), 3)
    sheets = {name: tables.TABLES[name](fit) for name in ("labels", "communities", "partners", "missing_links")}
    has_attributes = bool(len(fit.network.attributes.columns))
    if has_attributes or fit.network.two_mode:
        sheets["vertices"] = tables.vertices(fit)
    if has_attributes:
        tests = fit.enrichment()
        part = f", {TESTS_IN_WORKBOOK:,} lowest p" * (len(tests) > TESTS_IN_WORKBOOK)
        sheets[f"enrichment{part}"] = tests.nsmallest(TESTS_IN_WORKBOOK, "p").sort_index()
    part = f" of the {FLOWS_IN_WORKBOOK} largest" * (len(fit.communities) > FLOWS_IN_WORKBOOK)
    sheets[f"flows{part}"] = tables.flows(fit, FLOWS_IN_WORKBOOK)
    if fit.converged is not None:
        sheets["diagnostics"] = tables.TABLES["diagnostics"](fit)
    about = [finding(fit), str(verdict(fit)), *methods_paragraph(fit).split("\n\n")]
    return sheets | {"about": pd.DataFrame({"about": about})}


def _check_sheet(name: str, rows: int, columns: int) -> None:
    if rows > SHEET_ROWS or rows * columns > WORKBOOK_CELLS:
        raise InputError(
            f"The table {name!r} has {rows:,} rows of {columns:,} cells, and a sheet takes {SHEET_ROWS:,} rows and "
            f"{WORKBOOK_CELLS:,} cells. Write it as .csv or .parquet."
        )


def write_workbook(sheets: dict[str, pd.DataFrame], path: Path) -> None:
    """Write an Excel workbook cell by cell, because pandas would let a name such as =1+1 become a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    def coded(name: Any) -> str:
        text = _CODED_IN_WORKBOOKS.sub(lambda found: f"_x{ord(found[0]):04X}_", str(name))
        if len(text) > CELL_LETTERS:
            raise InputError(f"The name {text[:20]!r}... is too long for a cell of Excel. Write .csv or .parquet.")
        return text

    def cell(sheet: Any, value: Any) -> Any:
        if pd.isna(value):
            return None
        if not isinstance(value, str) and np.isfinite(value):
            return value
        text = WriteOnlyCell(sheet, str(value))
        text.data_type = "s"
        return text

    for name, table in sheets.items():
        _check_sheet(name, *table.shape)
        # Excel's numbers have 15 digits, which is too few for 64-bit ids.
        names = dict.fromkeys(NAME_COLUMNS.intersection(table), object)
        sheets[name] = with_text(table.astype(names), coded)
    workbook = Workbook(write_only=True)
    for name, table in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.freeze_panes = "A2"
        for place, title in enumerate(table, 1):
            width = 28 if title in NAME_COLUMNS else max(len(title) + 3, 10)
            sheet.column_dimensions[get_column_letter(place)].width = width
        for row in [map(coded, table.columns), *table.itertuples(index=False, name=None)]:
            sheet.append([cell(sheet, value) for value in row])
    workbook.save(path)
