"""Delimited text: find the separator, drop the comments, and keep every cell as text."""

import csv
import io
import re
import unicodedata
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pypyip_jax.errors import InputError
from pypyip_jax.network.cells import SAMPLE, Cells
from pypyip_jax.network.limits import MOST_COLUMNS, check_expansion
from pypyip_jax.network.network import ReadOptions
from pypyip_jax.network.titles import find_ends

SEPARATORS = "\t", ";", ",", "|", " "
SAMPLE_BYTES = 2**22
CHUNK_CELLS = 2**21
# "#tag" is a name, unless it stands above rows of numbers.
_COMMENT = rb"(?:[#%]+(?: .*)?|sep=.|```\w*)"
_TOP_COMMENTS = re.compile(rb"(?:[#%%].*\n)++(?=\d+ +\d)|(?:(?:%b|[ \t]*)\n)*+" % _COMMENT)
_LATER_COMMENT = re.compile(rb"\n%b(?=\n|$)" % _COMMENT)


def split_text(data: bytes, options: ReadOptions) -> tuple[Cells, str, str]:
    """The cells without surrounding spaces, empty rows or empty columns; the separator; and the comments on top."""
    comments = _TOP_COMMENTS.match(data)[0]  # type: ignore[index]
    data, first_line = data[len(comments) :], comments.count(b"\n") + 1
    sample = _LATER_COMMENT.sub(b"", b"\n" + data[:SAMPLE_BYTES]).decode(errors="ignore").strip("\n ")
    lines = [line.strip(" ") for line in sample.split("\n", SAMPLE)[:SAMPLE] if line.strip()]
    if not lines:
        raise InputError("It is empty, so there is nothing to fit. Check that this is the right file.")
    separator = options.separator or _separator(lines)
    rows = _split(lines, separator)

    def without(comment: re.Match[bytes]) -> bytes:
        if separator != " " and separator.encode() in comment[0]:
            line = first_line + data.count(b"\n", 0, comment.end())
            raise InputError(f"Line {line} may be a comment or a link. Delete it, or put quotes round its first name.")
        return b"\n"

    data = _LATER_COMMENT.sub(without, data)
    # NumPy, networkx and SNAP write the header as the last comment.
    last = comments.rpartition(b"\n")[0].rpartition(b"\n")[2].lstrip(b"#% ")
    titles = _split([last.decode()], separator)[0]
    if options.header is None and len(titles) == len(rows[0]) and find_ends(titles) and not find_ends(rows[0]):
        data, first_line = last + b"\n" + data, first_line - 1
    return _parse(data, separator, max(map(len, rows)), first_line), separator, comments.decode()


def too_many_fields(line: int) -> InputError:
    """The message for a row that is longer than the first."""
    return InputError(
        f"Line {line} has more fields than the first row. Mend it, or put quotes round a name that holds the separator."
    )


def _split(lines: list[str], separator: str) -> list[list[str]]:
    lines = [line.replace("\t", " ") for line in lines] if separator == " " else lines
    try:
        return list(csv.reader([line + "\n" for line in lines], delimiter=separator, skipinitialspace=True))
    except csv.Error:  # a field too long to be a name, so this is not the separator
        return [lines[:1]]


def _separator(lines: list[str]) -> str:
    """The one that reveals known titles, or else cuts most lines into equal numbers of fields. Spaces come last."""
    if all(re.fullmatch(r"\d+ +\d+( +[-\d.,]+)*", line) for line in lines):
        return " "  # any comma is a decimal one

    def merit(separator: str) -> tuple[bool, float]:
        rows = _split(lines, separator)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        agreeing = max(widths.values(), default=0) / len(rows)
        if separator == " ":  # which names and titles hold too
            return False, agreeing * 0.6
        return agreeing > 0 and any(find_ends(row[:SAMPLE]) for row in rows[:10]), agreeing

    best = max(SEPARATORS, key=merit)
    if not merit(best)[1]:
        raise InputError(
            f"The first row, {lines[0][:60]!r}, has one field, but a link needs a source and a target. "
            "Name what stands between them with `separator` (--separator)."
        )
    return best


def _parse(data: bytes, separator: str, width: int, first_line: int) -> Cells:
    if width > MOST_COLUMNS:
        raise InputError(f"It has more than the limit of {MOST_COLUMNS:,} columns. Give the links as an edge list.")
    check_expansion(4 * width * data.count(b"\n"), len(data))
    if flat := _even_columns(data, separator, width):
        codes, texts = _encode(flat)
        codes = codes.reshape(width, -1).T
    else:
        width += 1  # pandas cuts a long row short in silence if it starts a chunk, so leave room to see it
        codes, texts = _encode(_padded_rows(data, separator, width, first_line))
        codes = codes.reshape(-1, width)
    if not (filled := codes >= 0).any():
        raise InputError("Every cell is empty, so there is nothing to fit. Check that this is the right file.")
    cells = Cells(codes, texts, np.arange(first_line, first_line + len(codes)))
    return cells if filled.all() else cells.part(filled.any(axis=1), filled.any(axis=0))


def _even_columns(data: bytes, separator: str, width: int) -> list[pa.Array]:
    """Column after column, or nothing: Arrow is ten times as fast as pandas, but takes only a regular table."""
    padding = [b"  ", b"\t", b"\n "] if separator == " " else [separator.encode() + b' "', b'\n "']
    if data.count(b'"') % 2 or data.startswith(b" ") or any(mark in data for mark in padding):
        return []
    titles = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=titles, block_size=SAMPLE_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(titles, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return []
    return [chunk for column in table.columns for chunk in column.chunks]


def _padded_rows(data: bytes, separator: str, width: int, first_line: int) -> list[pa.Array]:
    """Row after row, with blanks to fill the short ones."""
    try:
        with pd.read_csv(
            io.BytesIO(data),
            sep=r"\s+" if separator == " " else separator,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            chunksize=CHUNK_CELLS // width,
        ) as chunks:
            return [pa.array(chunk.to_numpy().ravel(), pa.large_string()) for chunk in chunks]
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            raise too_many_fields(int(found[1]) + first_line - 1) from None
        if found := re.search(r"string starting at row (\d+)", str(error)):
            raise InputError(f"Line {int(found[1]) + first_line} opens a quote that is not closed. Close it.") from None
        raise InputError(f"It is not a well-formed table ({str(error).strip()}). Save it again as CSV.") from None


def _encode(flat: list[pa.Array]) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's code, and the distinct texts. A blank is -1, and e with a separate accent is é if both occur."""
    encoded = pa.chunked_array(flat).dictionary_encode()
    texts = pc.utf8_trim_whitespace(untrimmed := encoded.chunks[-1].dictionary)
    codes = np.arange(len(texts), dtype=np.int32)
    if texts != untrimmed:
        codes = pc.index_in(texts, texts).to_numpy().copy()  # the first that is the same once trimmed
    codes[pc.indices_nonzero(pc.equal(texts, ""))] = -1
    places = pc.indices_nonzero(pc.invert(pc.string_is_ascii(texts)))
    accented = texts.take(places).to_pylist()
    code_of = dict(zip(accented, codes[places], strict=True))
    for text, place in zip(accented, places.to_pylist(), strict=True):
        codes[place] = code_of.get(unicodedata.normalize("NFC", text), codes[place])
    return codes[np.concatenate([chunk.indices for chunk in encoded.chunks])], texts.to_numpy(zero_copy_only=False)
