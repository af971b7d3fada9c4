"""Small files that stand for enormous ones."""

import gzip
import io
import zipfile

import pyarrow as pa
import pytest
from pyarrow import parquet

from pypyip_jax import InputError
from pypyip_jax.network.readers.common import limits
from tests.network.support import workbook, zipped

REPEATS = b"1 2\n" * 2**19


def sheet_of(rows):
    with zipfile.ZipFile(io.BytesIO(workbook())) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    return zipped(members | {sheet: members[sheet].replace(b"<sheetData>", b"<sheetData>" + rows.encode())})


def constant_parquet():
    parquet.write_table(pa.table({"source": pa.repeat(1, 10**6), "target": pa.repeat(2, 10**6)}), file := io.BytesIO())
    return file.getvalue()


FILES = {
    "Pajek": (lambda: "*Vertices 1000000000000\n*Edges\n1 2\n", "1,000,000,000,000 vertices"),
    "vertices": (lambda: "%%MatrixMarket matrix coordinate pattern general\n2 999999999 1\n1 2\n", "999,999,999 vert"),
    "entries": (lambda: "%%MatrixMarket matrix coordinate pattern general\n2 2 9999999999\n1 2\n", "9,999,999,999 ent"),
    "array": (lambda: "%%MatrixMarket matrix array real symmetric\n100000 100000\n1\n", "entries"),
    "entities": (lambda: '<!DOCTYPE g [<!ENTITY a "x"><!ENTITY b "&a;&a;">]><graphml>&b;</graphml>', "entities"),
    "columns": (lambda: "1," * 200_000, "100,000 columns"),
    "padding": (lambda: "1," * 10_000 + "\n1,2" * 10_000, "expands"),
    "gzip": (lambda: gzip.compress(REPEATS), "expands"),
    "zip": (lambda: zipped({"edges.txt": REPEATS}), "expands"),
    "zip in gzip": (lambda: gzip.compress(zipped({"edges.txt": REPEATS})), "expands"),
    "Parquet": (constant_parquet, "expands"),
    "wide sheet": (
        lambda: sheet_of("".join(f'<row><c r="XFD{row}"><v>1</v></c></row>' for row in range(1, 99))),
        "exp",
    ),
}


@pytest.mark.parametrize(("make", "message"), FILES.values(), ids=FILES)
def test_a_file_past_a_limit_is_refused(read, monkeypatch, make, message):
    monkeypatch.setattr(limits, "FREE_EXPANSION", 2**20)
    with pytest.raises(InputError, match=message):
        read(make())


def test_a_sheet_cannot_skip_to_a_row_that_excel_lacks(read):
    with pytest.raises(InputError, match="1,048,576 rows"):
        read(sheet_of('<row r="1000000000000"><c><v>1</v></c></row>'))


def test_ordinary_compression_is_within_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION", 0)
    text = "".join(f"a_long_name_{row},a_long_name_{row + 1}\n" for row in range(5000))
    assert read(gzip.compress(text.encode())).facts["edges"] == 5000
