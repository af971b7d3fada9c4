"""MatrixMarket files, with or without their banner."""

import io

import numpy as np
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import numbered_names
from pypyip_jax.network.readers.common.limits import check_vertices
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.common.matrix import is_triangular, read_matrix
from pypyip_jax.network.readers.common.table import Cells
from pypyip_jax.network.readers.common.values import as_numbers
from pypyip_jax.network.readers.unpack import Content


def read_matrix_market(content: Content, options: ReadOptions) -> Links:
    """The links of a MatrixMarket file, whose vertices go by their numbers from 1."""
    from scipy.io import mminfo, mmread

    data = b"%%" + content.data.lstrip().lstrip(b"%") + b"\n"  # the Network Repository writes a single %
    height, width, entries, layout, *_ = mminfo(io.BytesIO(data))
    check_vertices(max(height, width), len(data))
    if (entries := height * width if layout == "array" else entries) > 2 * len(data):
        raise InputError(f"It declares {entries:,} entries, far more than it holds. Correct the count.")
    names = numbered_names(height), numbered_names(width)
    return read_matrix(mmread(io.BytesIO(data), spmatrix=False), options, names)


def lacks_banner(cells: Cells, suffix: str) -> bool:
    """Whether cells are MatrixMarket's: the numbers of rows, columns and entries, and then the entries."""
    sizes = cells.text(0)
    if len(cells) < 2 or len(sizes) != 3 or not all(str(size).isdecimal() for size in sizes):
        return False
    counted, narrower = int(sizes[2]) == len(cells) - 1, cells.codes[1:, 2].max() < 0
    is_square, is_named = sizes[0] == sizes[1], suffix == ".mtx"
    if not (narrower or (counted and (len(cells) > 3 or is_named or is_square)) or (is_named and is_square)):
        return False
    ends = [cells.whole_numbers(np.s_[1:, side]) for side in (0, 1)]
    return all(own and min(own) >= 1 and max(own) <= int(size) for own, size in zip(ends, sizes, strict=False))


def read_without_banner(cells: Cells, options: ReadOptions, file_bytes: int) -> Links:
    """The links of MatrixMarket's entries without a banner. One triangle stands for a symmetric matrix."""
    height, width, count = map(int, cells.text(0))
    check_vertices(max(height, width), file_bytes)
    if count != len(cells) - 1:
        raise InputError(
            f"Line {cells.lines[0]} seems to declare {count:,} entries, as in MatrixMarket, but {len(cells) - 1:,} "
            "follow. Correct the count, or, if the line is a link, give `header=False` (--no-header)."
        )
    rows, columns, values = cells.text(slice(1, None)).T
    values = np.where(cells.codes[1:, 2] < 0, "1", values)
    weights = as_numbers(values, options, lambda row: f"Line {cells.lines[row + 1]}")
    matrix = sparse.coo_array((weights, (rows.astype(int) - 1, columns.astype(int) - 1)), (height, width))
    if height == width and not (options.two_mode or options.directed) and is_triangular(matrix.row, matrix.col):
        matrix = matrix + matrix.T - sparse.diags_array(matrix.diagonal())
    names = numbered_names(height), numbered_names(width)
    return read_matrix(matrix, options, names).with_notes("Read as MatrixMarket without its banner.")
