"""Matrices as NumPy, SciPy and MATLAB save them: .npy, .npz and .mat. Nothing is ever unpickled."""

import io
import math
import re
import struct
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import as_index
from pypyip_jax.network.readers.common.limits import check_expansion, check_vertices
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.common.matrix import read_matrix
from pypyip_jax.network.readers.tables.frames import read_array, read_frame
from pypyip_jax.network.readers.unpack import Content
from pypyip_jax.network.titles import choose_part, find_ends

PICKLED = (
    "It holds pickled Python objects, which are never opened, because a pickle can run any program. If you trust it, "
    "load it in Python and pass the graph or the matrix, or save that with `networkx.write_graphml` or "
    "`scipy.sparse.save_npz`."
)
_ADJACENCY = re.compile(r"a|adj(acency)?(_?matrix)?|network", re.IGNORECASE)
_SUITESPARSE = "Problem.A"
_ROWS_PARTS = "data", "indices", "indptr", "shape"  # of a matrix in compressed sparse rows
_MAT_HEADER, _MAT_COMPRESSED = 128, 15


def read_npy(content: Content, options: ReadOptions) -> Links:
    """The links of an array that `numpy.save` wrote, which is read as the array itself is."""
    return _read_variable(_load_array(content.data), options, len(content.data))


def read_npz(content: Content, options: ReadOptions) -> Links:
    """The links of a matrix that `scipy.sparse.save_npz` wrote, or of one of the arrays of `numpy.savez`."""
    with zipfile.ZipFile(io.BytesIO(content.data)) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        check_expansion(size := sum(member.file_size for member in members), content.stored_bytes)
        arrays = {member.filename.removesuffix(".npy"): _load_array(archive.read(member)) for member in members}
    if {"format", "shape", "data"} <= arrays.keys():
        check_vertices(int(arrays["shape"].max()), size)
        return _read_variable(sparse.load_npz(io.BytesIO(content.data)), options, size)
    # Many datasets keep a sparse matrix as adj_data, adj_indices, adj_indptr and adj_shape.
    for prefix in [name.removesuffix("indptr") for name in arrays if name.endswith("indptr")]:
        if all(prefix + part in arrays for part in _ROWS_PARTS):
            *parts, shape = (arrays.pop(prefix + part) for part in _ROWS_PARTS)
            arrays[prefix.rstrip("_.") or "data"] = sparse.csr_array(tuple(parts), shape=tuple(shape))
    return _read_variables(arrays, options, size)


def read_mat(content: Content, options: ReadOptions) -> Links:
    """The links of one of the variables of a MATLAB file. A matrix's vertices go by their numbers, from 1."""
    from scipy.io.matlab import MatlabOpaque, loadmat, whosmat

    size = _expanded_size(content)
    with warnings.catch_warnings(action="ignore"):  # of variables that SciPy cannot read, which are no matrices
        with suppress(TypeError):  # SciPy cannot list a file that holds one of MATLAB's objects
            for name, shape, kind in whosmat(io.BytesIO(content.data)):
                if kind not in ("sparse", "logical"):  # a logical matrix may be sparse too
                    _check_entries(shape, 1, size, f"Its variable {name}")
        saved = loadmat(io.BytesIO(content.data), simplify_cells=True, spmatrix=False)
    variables = dict(_flattened("", saved))
    has_object = any(isinstance(value, MatlabOpaque) for value in saved.values())
    if has_object and not options.sheet and not any(map(_is_square, variables.values())):
        raise InputError(
            "It holds an object, such as a graph or a table, that only MATLAB can read. Save `adjacency(G)` there, "
            "or a table with `writetable`; or name a matrix in the file with `sheet` (--sheet)."
        )
    return _read_variables(variables, options, size, from_one=True)


def _load_array(data: bytes) -> np.ndarray:
    """An array, or for one of pickled objects a stand-in with as many axes."""
    stream, npy = io.BytesIO(data), np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        return np.empty([min(length, 2) for length in shape], object)
    _check_entries(shape, dtype.itemsize, len(data), "An array")
    return np.load(io.BytesIO(data), allow_pickle=False)


def _check_entries(shape: tuple[int, ...], bytes_each: int, file_bytes: int, what: str) -> None:
    if (entries := math.prod(shape)) * max(bytes_each, 1) > file_bytes:
        raise InputError(f"{what} declares {entries:,} entries, more than the file holds. Save or download it again.")


def _expanded_size(content: Content) -> int:
    """The bytes of a MATLAB file with its variables decompressed, which SciPy would do without a limit."""
    data, size, place = memoryview(content.data), len(content.data), _MAT_HEADER
    order = {b"IM": "<", b"MI": ">"}.get(content.data[_MAT_HEADER - 2 : _MAT_HEADER])  # version 4 has no header
    while order and place + 8 <= len(data):
        kind, length = struct.unpack_from(f"{order}II", data, place)
        variable, place, decompressor = data[place + 8 : place + 8 + length], place + 8 + length, zlib.decompressobj()
        for start in range(0, len(variable) * (kind == _MAT_COMPRESSED), 2**12):
            size += len(decompressor.decompress(variable[start : start + 2**12]))
            check_expansion(size, content.stored_bytes, "If it is sound, save its matrix as a sparse one, or with -v6.")
    return size


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The arrays in MATLAB's structs and cells, by names such as Problem.A and layers{2}."""
    if isinstance(value, dict):
        for field, part in value.items():
            if not field.startswith("__"):
                yield from _flattened(f"{name}.{field}".lstrip("."), part)
    elif isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for place, part in enumerate(value if isinstance(value, list) else value.ravel("F"), 1):
            yield from _flattened(f"{name}{{{place}}}", part)
    elif sparse.issparse(value) or (isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "biufc"):
        yield name, value


def _read_variables(variables: dict[str, Any], options: ReadOptions, file_bytes: int, from_one: bool = False) -> Links:
    """The links of the variable that `sheet` names, or that alone can be a network; or of variables as columns."""
    columns = {name: value for name, value in variables.items() if value.ndim == 1 and value.dtype.kind not in "OV"}
    # A pickle without axes is how NumPy saves a sparse matrix or a graph.
    matrices = {
        name: value
        for name, value in variables.items()
        if (value.ndim > 1 and min(value.shape) > 1) or value.dtype.names or (value.dtype == object and not value.ndim)
    }
    ends = find_ends(columns)
    source = options.source if options.source in columns else None if ends is None else list(columns)[ends[0]]
    if options.sheet is None and source is not None:
        alike = {name: _plain(value) for name, value in columns.items() if value.shape == columns[source].shape}
        return read_frame(pd.DataFrame(alike), replace(options, layout="edges"))
    if not matrices and any(value.dtype == object for value in variables.values()):
        raise InputError(PICKLED)
    if not matrices:
        listed = ", ".join(list(columns)[:20])
        choice = f", or name two of these as `source` and `target` (--source, --target): {listed}"
        raise InputError(f"It holds no matrix. Save the network's adjacency matrix in it{choice * (len(columns) > 1)}.")
    squares = [name for name, value in matrices.items() if value.ndim != 2 or _is_square(value)]
    usual = [name for name in matrices if name == _SUITESPARSE or ([name] == squares and _ADJACENCY.fullmatch(name))]
    names = usual if usual and options.sheet is None else list(matrices)
    name = names[choose_part(names, options.sheet, "arrays")]
    return _read_variable(matrices[name], options, file_bytes, from_one).with_notes(
        f"The network is the variable {name!r}."
    )


def _is_square(value: Any) -> bool:
    return value.ndim == 2 and value.shape[0] == value.shape[1]


def _read_variable(value: Any, options: ReadOptions, file_bytes: int, from_one: bool = False) -> Links:
    if value.dtype == object:
        raise InputError(PICKLED)
    if value.dtype.names:
        return read_frame(pd.DataFrame({name: _plain(value[name].ravel()) for name in value.dtype.names}), options)
    if value.ndim != 2:
        raise InputError(
            f"Its array has the shape {value.shape}, but a matrix has two axes. "
            "Save one matrix, or an edge list with a column for the layer."
        )
    check_vertices(max(value.shape), file_bytes)
    if not sparse.issparse(value) and (options.layout in ("edges", "adjacency") or value.dtype.kind in "SU"):
        links = read_array(_plain(value), options)
        return replace(links, names=_plain(links.names))  # beside weights that are not whole
    if hasattr(value, "check_format"):
        value.check_format(full_check=True)  # SciPy's routines trust the indices
    links = read_matrix(value, options) if sparse.issparse(value) else read_array(value, options)
    return replace(links, names=as_index(map(_from_one, links.names))) if from_one else links


def _plain(values: Any) -> Any:
    """Bytes as text, and whole numbers as integers, since MATLAB and `numpy.loadtxt` keep vertex 1 as 1.0."""
    if values.dtype.kind == "S":
        return np.strings.decode(values)
    whole = values.dtype.kind == "f" and (abs(values) < 2**53).all() and (values % 1 == 0).all()
    return values.astype(np.int64) if whole else values


def _from_one(name: Any) -> Any:
    """The name of a row or a column as MatrixMarket's are named."""
    return (name[0], _from_one(name[1])) if isinstance(name, tuple) else str(name + 1)
