"""UCINET's data language, DL.

igraph's reader knows no halves, no two-mode data and no second matrix, and only 0 and 1 in a matrix.
"""

import re
from dataclasses import replace
from itertools import count, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import numbered_names
from pypyip_jax.network.readers.common.limits import check_vertices
from pypyip_jax.network.readers.common.links import Links, ReadOptions, two_mode_links
from pypyip_jax.network.readers.common.matrix import SIDES, read_matrix
from pypyip_jax.network.readers.common.values import as_numbers
from pypyip_jax.network.readers.graphs.graph import distinct_names, read_graph
from pypyip_jax.network.readers.unpack import Content
from pypyip_jax.network.titles import choose_part, find_column

MATRIX_LAYOUTS = "fullmatrix", "upperhalf", "lowerhalf"
LIST_LAYOUTS = "edgelist1", "edgelist2", "nodelist1", "nodelist2", "nodelist1b"
SHORT_FORMS = {"fm": "fullmatrix", "uh": "upperhalf", "lh": "lowerhalf", "edgelist": "edgelist1", "el1": "edgelist1"}
SHORT_FORMS |= {"el2": "edgelist2", "nodelist": "nodelist1", "nl1": "nodelist1", "nl2": "nodelist2"}
MATRIX_ENDS = ["!"], ["|"]  # lines that part one matrix from the next
MISSING_VALUE = 1e37  # UCINET writes a missing value as a number above this
_FIELD = re.compile(r'"([^"\n]*+)"|([^\s,]++)')
_PHRASE = re.compile(
    r"""(?P<data>data[ \t]*+(?::|$))
    | (?:(?P<axis>row|col|matrix|level)(?:umn)?s?[ \t]++)?labels?[ \t]*+(?:(?P<embedded>embedded)[ \t]*+:?|[:=]|$)
    | (?P<setting>n[rcm]?(?=[ \t]*+=|[ \t]++\d)|format|diagonal)[ \t=]++(?P<value>\w++)
    | "(?P<quoted>[^"\n]*+)"
    | (?P<word>[^\s,=]++)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
Lines = dict[int, list[str]]  # the fields of each line, by its number


class Header(NamedTuple):
    """What a file says before its data. The axes are "row", "col" and "matrix"."""

    layout: str
    sizes: dict[str, int]  # 0 where it is not declared
    labels: dict[str, list[str]]
    embedded: set[str]  # the axes whose labels stand among the data
    diagonal: bool
    two_mode: bool


def read_dl(content: Content, options: ReadOptions) -> Links:
    """The links of a DL file. Several matrices are the attribute `relation`, unless `sheet` chooses one."""
    text = content.data.decode()
    header, start = _read_header(text)
    check_vertices(max(header.sizes.values()), len(content.data))
    numbered = enumerate(text[start:].split("\n"), text.count("\n", 0, start) + 1)
    lines = {number: fields for number, line in numbered if (fields := _fields(line))}
    relations = list(_names(header.labels["matrix"], header.sizes["matrix"], "matrices"))
    chosen = range(len(relations)) if options.sheet is None else [choose_part(relations, options.sheet, "matrices")]
    read = _read_matrices if header.layout in MATRIX_LAYOUTS else _read_lists
    return read(header, lines, {place: relations[place] for place in chosen}, replace(options, decimal="."))


def _fields(line: str) -> list[str]:
    return [quoted or word for quoted, word in _FIELD.findall(line)] if '"' in line else line.replace(",", " ").split()


def _read_header(text: str) -> tuple[Header, int]:
    """The header, and where the data start."""
    settings: dict[str, str] = {}
    labels: dict[str, list[str]] = {"row": [], "col": [], "matrix": []}
    embedded: set[str] = set()
    axes: list[str] = []  # those whose labels are being listed
    for phrase in islice(_PHRASE.finditer(text), 1, None):
        word = phrase["word"] or phrase["quoted"]
        if phrase["data"]:
            return _header(settings, labels, embedded), phrase.end()
        if phrase["setting"]:
            settings[phrase["setting"].lower()], axes = phrase["value"].lower(), []
        elif word is None:
            axes = [phrase["axis"].lower().replace("level", "matrix")] if phrase["axis"] else ["row", "col"]
            embedded.update(axes if phrase["embedded"] else ())
        elif axes:
            for axis in axes:
                labels[axis].append(word)
        elif word.lower() in (*MATRIX_LAYOUTS, *LIST_LAYOUTS):
            settings["format"] = word.lower()
        else:
            raise InputError(f"Its header has {word[:30]!r}, which cannot be read. Put the data after `data:` in it.")
    raise InputError("It has no line `data:`. Add one between the header and the links.")


def _header(settings: dict[str, str], labels: dict[str, list[str]], embedded: set[str]) -> Header:
    layout = SHORT_FORMS.get(layout := settings.get("format", "fullmatrix"), layout)
    if layout not in (layouts := MATRIX_LAYOUTS + LIST_LAYOUTS):
        raise InputError(f"Its format, {layout}, cannot be read. Export it as one of: {', '.join(layouts)}.")
    sizes = {axis: int(settings.get(key, settings.get("n", 0))) for axis, key in (("row", "nr"), ("col", "nc"))}
    sizes["matrix"] = int(settings.get("nm", 1))
    two_mode = layout.endswith("2") or sizes["row"] != sizes["col"] or (layout == "fullmatrix" and "n" not in settings)
    if not two_mode:
        labels |= {"row": labels["row"] or labels["col"], "col": labels["col"] or labels["row"]}
    return Header(layout, sizes, labels, embedded, settings.get("diagonal") != "absent", two_mode)


def _names(labels: list[str], size: int, kind: str) -> pd.Index:
    """The names along one axis: its labels, or without any the numbers from 1."""
    if labels and len(labels) != size:
        raise InputError(
            f"It declares {size:,} {kind}, and has {len(labels):,} labels for them. "
            "Correct the count, or put each label that holds a space in quotes."
        )
    return distinct_names(numbered_names(size), labels or [None] * size)


def _read_matrices(header: Header, lines: Lines, relations: dict[int, str], options: ReadOptions) -> Links:
    fields = [field for line in lines.values() if line not in MATRIX_ENDS for field in line]
    height, width, matrices = header.sizes["row"], header.sizes["col"], header.sizes["matrix"]
    values = height * width if header.layout == "fullmatrix" else height * (height + 1) // 2
    values -= min(height, width) * (not header.diagonal)
    each = values + height * ("row" in header.embedded) + width * ("col" in header.embedded)
    if not values or len(fields) != each * matrices:
        raise InputError(
            f"Its data have {len(fields):,} fields, but {matrices} × {height} × {width} as {header.layout} needs "
            f"{each * matrices:,}. Correct the data, or `n`, `nm`, `format` or `diagonal` in the header."
        )
    layered = find_column(["relation"], options.layer, "layer") is not None
    weighted = find_column(["weight"], options.weight, "weight") is not None
    options = replace(options, layer=None, weight=weighted or options.weight)
    parts = [_read_matrix(header, fields[place * each : (place + 1) * each], options) for place in relations]
    if not all(part.names.equals(parts[0].names) for part in parts):
        raise InputError("Its matrices have different labels. Choose one with `sheet` (--sheet).")
    sizes = [len(part.sources) for part in parts]
    note = "Its matrices are taken together. Keep them apart with `layer='relation'`, or choose one with `sheet`."
    return replace(
        parts[0],
        sources=np.concatenate([part.sources for part in parts]),
        targets=np.concatenate([part.targets for part in parts]),
        weights=np.concatenate([np.asarray(part.weights) for part in parts]) if options.weight else None,
        layers=np.repeat(np.array(list(relations.values()), object), sizes) if layered else None,
        directed=None if parts[0].directed is None else np.repeat([bool(part.directed) for part in parts], sizes),
        notes=(*[note] * (len(parts) > 1 and not layered), *{note: None for part in parts for note in part.notes}),
    )


def _read_matrix(header: Header, fields: list[str], options: ReadOptions) -> Links:
    height, width = header.sizes["row"], header.sizes["col"]
    given = np.ones((height, width), bool)
    if header.layout != "fullmatrix":
        given = np.triu(given) if header.layout == "upperhalf" else np.tril(given)
    np.fill_diagonal(given, header.diagonal)
    rest = iter(fields)
    column_labels = list(islice(rest, width * ("col" in header.embedded)))
    row_labels: list[str] = []
    cells: list[str] = []
    for length in given.sum(axis=1).tolist():
        row_labels += islice(rest, int("row" in header.embedded))
        cells += islice(rest, length)
    row_labels, column_labels = row_labels or header.labels["row"], column_labels or header.labels["col"]
    if not header.two_mode:
        row_labels, column_labels = row_labels or column_labels, column_labels or row_labels
    rows, columns = _names(row_labels, height, "rows"), _names(column_labels, width, "columns")

    def where(place: int) -> str:
        row, column = np.argwhere(given)[place]
        return f"Row {rows[row]!r}, column {columns[column]!r} of the matrix"

    matrix = np.zeros(given.shape)
    matrix[given] = as_numbers(np.array(cells, object), options, where, marks=True)
    matrix[matrix > MISSING_VALUE] = 0
    if header.layout != "fullmatrix":
        matrix = np.where(given, matrix, matrix.T)
    if row_labels and set(rows) == set(columns):
        matrix, columns = matrix[:, columns.get_indexer(rows)], rows
    elif header.two_mode and options.two_mode is None:
        options = replace(options, two_mode=True)
    return read_matrix(matrix, options, (rows, columns))


def _read_lists(header: Header, lines: Lines, relations: dict[int, str], options: ReadOptions) -> Links:
    table = _listed_links(header, lines)
    two_mode = header.two_mode if options.two_mode is None else options.two_mode
    if two_mode:
        (sources, rows), (targets, columns) = _number(header, table.row, "row"), _number(header, table.col, "col")
        links = two_mode_links(rows, columns, SIDES, sources, targets)
        names, ends, sides = links.names, np.column_stack([links.sources, links.targets]), links.second_side
    elif header.two_mode:
        raise InputError("Its rows and columns are different vertices. Leave `two_mode` out.")
    else:
        numbers, names = _number(header, pd.concat([table.row, table.col]), "row")
        ends, sides = numbers.reshape(2, -1).T, None
    table["weight"] = as_numbers(table.weight.to_numpy(object), options, lambda row: f"Line {table.index[row]}")
    table["relation"] = table.relation.map(relations)
    kept = (table.relation.notna() & (table.weight != 0) & (table.weight < MISSING_VALUE)).to_numpy()
    stated = {"weight": options.weight or (table.weight[kept] != 1).any(), "relation": len(relations) > 1}
    edges = table.loc[kept, [title for title in stated if stated[title]]]
    return read_graph(names, ends[kept], edges, None if two_mode else True, sides, options)


def _listed_links(header: Header, lines: Lines) -> pd.DataFrame:
    """The ends and weights as they are written, and the place of their matrix, indexed by line."""
    links: list[tuple[int, str, str | None, str, int]] = []
    relation = row = 0
    for line, fields in lines.items():
        if fields in MATRIX_ENDS:
            relation, row = relation + 1, 0
            continue
        row += 1
        source, *targets = fields
        if relation >= header.sizes["matrix"]:
            raise InputError(f"Line {line} is in matrix {relation + 1}, which is not declared. Correct `nm`.")
        if header.layout == "nodelist1b":
            if source != str(len(targets)):
                raise InputError(f"Line {line} does not start with the number of its neighbours. Correct it.")
            source = str(row)
        if not targets:
            links.append((line, source, None, "0", relation))
        elif header.layout.startswith("nodelist"):
            links += [(line, source, target, "1", relation) for target in targets]
        elif len(targets) <= 2:
            links.append((line, source, targets[0], targets[1] if len(targets) == 2 else "1", relation))
        else:
            raise InputError(
                f"Line {line} has more than two ends and a value. Put each label that holds a space in quotes."
            )
    return pd.DataFrame(links, columns=["line", "row", "col", "weight", "relation"], dtype=object).set_index("line")


def _number(header: Header, ends: pd.Series, axis: str) -> tuple[np.ndarray, pd.Index]:
    """The place of each end among the names of one axis, or -1 where a vertex stands alone; and those names."""
    size, labels, kind = header.sizes[axis], header.labels[axis], {"row": "rows", "col": "columns"}[axis]
    if axis not in header.embedded and (header.two_mode or not header.embedded):
        numbers = pd.to_numeric(ends, errors="coerce")
        size = size or len(labels)
        if (bad := (ends.notna() & ~(numbers.between(1, size) & (numbers % 1 == 0))).to_numpy()).any():
            raise InputError(
                f"Line {ends.index[bad.argmax()]} has {ends.iloc[bad.argmax()]!r}, not a number from 1 to {size}. "
                "Correct it or the count in the header, or add `labels embedded` there if it is a name."
            )
        return numbers.fillna(0).to_numpy(int) - 1, _names(labels, size, kind)
    spellings = list(dict.fromkeys([*labels, *ends.dropna()]))
    # UCINET ignores the case of letters, but Gephi's labels may differ in nothing else. The count tells which it is.
    key = str.casefold if 0 < size < len(spellings) else str
    names = {key(spelling): spelling for spelling in reversed(spellings)}
    place = {name: number for number, name in enumerate(names)}
    unnamed = islice((name for name in map(str, count(len(names) + 1)) if name not in names), max(size - len(names), 0))
    numbers = np.array([place[key(end)] if isinstance(end, str) else -1 for end in ends], int)
    return numbers, _names([*names.values(), *unnamed], size or len(names), kind)
