"""From delimited text to `Cells`: find the separator, drop the comments, and keep every cell as text."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.limits import MOST_COLUMNS, check_expansion
from pypyip_jax.network.readers.common.links import ReadOptions
from pypyip_jax.network.readers.common.table import SAMPLE, Cells
from pypyip_jax.network.text_codes import encode
from pypyip_jax.network.titles import find_ends, find_title_pairs

SEPARATORS = "\t", ";", ",", "|", " "
SAMPLE_BYTES = 2**22
CHUNK_ROWS = 2**9
CHUNK_CELLS = 2**18
FOLDED_WIDTH = 64
# The three lines that networkx puts above an adjacency list: the command, the time and the graph's name.
NETWORKX_COMMENTS = re.compile(rb"#.*\n# GMT .*\n#.*\n")
# "#tag" is a name, unless it stands above rows of numbers.
COMMENT = rb"(?:[#%]+(?: .*)?|sep=.|```\w*)"
_TOP_COMMENTS = re.compile(
    rb"%b|(?:[#%%].*\n)++(?=\d+ +\d)|(?:(?:%b|[ \t]*)\n)*+" % (NETWORKX_COMMENTS.pattern, COMMENT)
)
_LATER_COMMENT = re.compile(rb"\n%b(?=\n|$)" % COMMENT)


def split_text(data: bytes, options: ReadOptions) -> tuple[Cells, str, str]:
    """The cells without surrounding spaces, empty rows or empty columns; the separator; and the comments on top.

    Short rows are filled with blanks. With the layout "adjacency", a very long row goes on in further rows that repeat
    its first cell and its line, so that one hub does not widen the whole table.
    """
    comments = _TOP_COMMENTS.match(data)[0]  # type: ignore[index]
    data, first_line = data[len(comments) :], comments.count(b"\n") + 1
    sample = _LATER_COMMENT.sub(b"", b"\n" + data[:SAMPLE_BYTES]).decode(errors="ignore").strip("\n ")
    lines = [line.strip(" ") for line in sample.split("\n", SAMPLE)[:SAMPLE] if line.strip()]
    if not lines:
        raise InputError("It is empty, so there is nothing to fit. Check that this is the right file.")
    separator = options.separator or _separator(lines, options.layout == "adjacency")
    rows = split_lines(lines, separator)

    def without(comment: re.Match[bytes]) -> bytes:
        if separator != " " and separator.encode() in comment[0]:
            line = first_line + data.count(b"\n", 0, comment.end())
            raise InputError(f"Line {line} may be a comment or a link. Delete it, or put quotes round its first name.")
        return b"\n"

    data = _LATER_COMMENT.sub(without, data)
    # NumPy, networkx and SNAP write the header as the last comment.
    last = comments.rpartition(b"\n")[0].rpartition(b"\n")[2].lstrip(b"#% ")
    titles = split_lines([last.decode()], separator)[0]
    names_ends = any(pair.name_vertices or not pair.counted for pair in find_title_pairs(titles))
    if options.header is None and len(titles) == len(rows[0]) and names_ends and not find_ends(rows[0]):
        data, first_line = last + b"\n" + data, first_line - 1
    cells = _parse(data, separator, max(map(len, rows)), first_line, options.layout == "adjacency")
    return cells, separator, comments.decode()


def too_many_fields(line: int) -> InputError:
    """The message for a row that is longer than the first."""
    return InputError(
        f"Line {line} has more fields than the first row. Mend it, or put quotes round a name that holds the "
        "separator. If each row lists a vertex and its neighbours, give `layout='adjacency'` (--layout adjacency)."
    )


def split_lines(lines: list[str], separator: str, quote: str = '"') -> list[list[str]]:
    """The cells of a few lines of text."""
    lines = [line.replace("\t", " ") for line in lines] if separator == " " else lines
    try:
        return list(
            csv.reader([f"{line}\n" for line in lines], delimiter=separator, quotechar=quote, skipinitialspace=True)
        )
    except csv.Error:  # a field too long to be a name, so this is not the separator
        return [lines[:1]]


def _separator(lines: list[str], lists: bool) -> str:
    """The separator that reveals known titles, or else cuts most lines, and most evenly. Spaces come last."""
    if all(re.fullmatch(r"\d+ +\d+( +[-\d.,]+)*", line) for line in lines):
        return " "  # any comma is a decimal one

    def merit(separator: str) -> tuple[bool, float]:
        rows = split_lines(lines, separator)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        agreeing = (max(widths.values(), default=0) + 2 * widths.total()) / (3 * len(rows))
        if separator == " ":  # which names hold too, and in lists many a name stands alone
            return False, agreeing * (0.2 if lists else 0.6)
        return agreeing > 0 and any(find_ends(row[:SAMPLE]) for row in rows[:10]), agreeing

    best = max(SEPARATORS, key=merit)
    if not merit(best)[1]:
        raise InputError(
            f"The first row, {lines[0][:60]!r}, has one field, but a link needs a source and a target. "
            "Name what stands between them with `separator` (--separator)."
        )
    return best


def _parse(data: bytes, separator: str, width: int, first_line: int, fold: bool) -> Cells:
    if not fold:
        _check_shape(data.count(b"\n"), width, len(data))
    if flat := _even_columns(data, separator, width) if width <= MOST_COLUMNS else []:
        codes, texts = encode(flat)
        codes = codes.reshape(width, -1).T
        cells = Cells(codes, texts, np.arange(first_line, first_line + len(codes), dtype=np.uint32))
    else:
        cells = _uneven_rows(data, separator, first_line, fold)
    if cells.codes.min() >= 0:
        return cells
    if not (filled := cells.codes >= 0).any():
        raise InputError("Every cell is empty, so there is nothing to fit. Check that this is the right file.")
    return cells.part(filled.any(axis=1), filled.any(axis=0))


def _check_shape(rows: int, width: int, file_bytes: int) -> None:
    remedy = "Give the links as an edge list, or, if each row lists neighbours, give `layout='adjacency'` (--layout)."
    if width > MOST_COLUMNS:
        raise InputError(f"It has more than the limit of {MOST_COLUMNS:,} columns. {remedy}")
    check_expansion(4 * width * rows, file_bytes, remedy)


def _even_columns(data: bytes, separator: str, width: int) -> list[pa.Array]:
    """The cells of a regular table, column after column, or else none. Arrow is ten times as fast as Python."""
    padding = [b"  ", b"\t", b"\n "] if separator == " " else [separator.encode() + b' "', b'\n "']
    if data.count(b'"') % 2 or data.startswith(b" ") or any(mark in data for mark in padding):
        return []
    titles = list(map(str, range(width)))
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=titles, block_size=SAMPLE_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(titles, pa.string())),
        )
    except pa.ArrowInvalid:
        return []
    return [chunk for column in table.columns for chunk in column.chunks]


def _uneven_rows(data: bytes, separator: str, first_line: int, fold: bool) -> Cells:
    """The cells of any table, read row after row, with blanks to fill the short rows."""
    chunks, lengths, pending = [], [], list[str]()
    for rows in _row_batches(data, separator, first_line):
        lengths.append(np.fromiter(map(len, rows), np.int32))
        pending += itertools.chain.from_iterable(rows)
        if len(pending) > CHUNK_CELLS:
            chunks.append(pa.array(pending, pa.large_string()))
            pending.clear()
    flat, texts = encode([*chunks, pa.array(pending, pa.large_string())])
    length = np.concatenate(lengths)
    lines = np.arange(first_line, first_line + len(length))
    if fold:
        flat, length, lines = _folded(flat, length, lines)
    _check_shape(len(length), int(length.max()), len(data))
    codes = np.full((len(length), length.max()), -1, np.int32)
    codes[np.arange(length.max()) < length[:, None]] = flat
    return Cells(codes, texts, lines)


def _row_batches(data: bytes, separator: str, first_line: int) -> Iterator[list[list[str]]]:
    lines = io.TextIOWrapper(io.BytesIO(data.replace(b"\t", b" ") if separator == " " else data), "utf-8", newline="\n")
    # An empty last line stays an empty row, unless an open quote swallows it.
    reader = csv.reader(itertools.chain(lines, ["\n"]), delimiter=separator, skipinitialspace=True)
    count, rows = 0, list[list[str]]()
    try:
        while True:
            last, rows = rows[-1:], []
            rows.extend(itertools.islice(reader, CHUNK_ROWS))
            if not rows:
                break
            count += len(rows)
            yield rows
    except csv.Error:  # a field too long to be a name
        count, last = count + len(rows) + 1, []
    if last != [[]]:
        raise InputError(f"Line {first_line + count - 1} opens a quote that is not closed. Close it.")


def _folded(flat: np.ndarray, length: np.ndarray, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut long rows into several that each start with the row's first cell."""
    starts = np.cumsum(length) - length
    row = np.repeat(np.arange(len(length)), length)
    place = np.arange(len(flat)) - starts[row]
    cuts = np.flatnonzero((place > 1) & ((place - 1) % FOLDED_WIDTH == 0))
    opens = np.insert(place == 0, cuts, True)
    flat, row = np.insert(flat, cuts, flat[starts[row[cuts]]]), np.insert(row, cuts, row[cuts])
    return flat, np.diff(np.flatnonzero(opens), append=len(flat)), lines[row[opens]]
