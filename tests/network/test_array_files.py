"""Files of NumPy, SciPy and MATLAB."""

import io
import pickle
import struct

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from pypyip_jax import InputError
from pypyip_jax.network.readers.common import limits
from tests.network.support import links_of, zipped

CYCLE = np.array([[0, 2, 0], [0, 0, 1], [1, 0, 0]])
SPARSE = sparse.csr_array(CYCLE.astype(float))
FEATURES = np.ones((3, 5))
PARTS = {f"adj_{part}": getattr(SPARSE, part) for part in ("data", "indices", "indptr", "shape")}


def saved(save, *arguments, **keywords):
    save(file := io.BytesIO(), *arguments, **keywords)
    return file.getvalue()


NUMPY = {
    "npy": saved(np.save, CYCLE),
    "npy by columns": saved(np.save, np.asfortranarray(CYCLE)),
    "npy of records": saved(
        np.save, np.array([(0, 1, 2), (1, 2, 1), (2, 0, 1)], [("source", int), ("target", int), ("weight", float)])
    ),
    "npy of records in npz": saved(
        np.savez, np.rec.fromarrays([[0, 1, 2], [1, 2, 0], [2, 1, 1]], names="from,to,weight")
    ),
    "npz": saved(np.savez_compressed, CYCLE, labels=np.arange(3), names=np.array(list("abc"), object)),
    "npz with features": saved(np.savez, adj=CYCLE, features=FEATURES),
    "npz of parts": saved(np.savez, **PARTS, features=FEATURES),
    "npz of columns": saved(np.savez, src=[0.0, 1, 2], dst=[1, 2, 0], weight=[2, 1, 1], size=[3, 3]),
    **{kind: saved(sparse.save_npz, SPARSE.asformat(kind)) for kind in ("csr", "csc", "coo", "bsr", "dia")},
}
MATLAB = {
    "dense": saved(savemat, {"W": CYCLE, "n": 3, "title": "cycle", "labels": [1, 2, 3]}),
    "sparse and compressed": saved(savemat, {"A": SPARSE, "local_info": FEATURES}, do_compression=True),
    "version 4": saved(savemat, {"W": SPARSE}, format="4"),
    "SuiteSparse": saved(savemat, {"Problem": {"name": "x", "A": SPARSE, "Zeros": SPARSE, "aux": {"coord": FEATURES}}}),
}


@pytest.mark.parametrize("data", NUMPY.values(), ids=NUMPY)
def test_numpy_s_vertices_count_from_0(read, data):
    assert links_of(read(data, weight=True, directed=True)) == {(0, 1): 2, (1, 2): 1, (2, 0): 1}


@pytest.mark.parametrize("data", MATLAB.values(), ids=MATLAB)
def test_matlab_s_vertices_count_from_1(read, data):
    assert links_of(read(data, "network.mat", weight=True)) == {("1", "2"): 2, ("2", "3"): 1, ("3", "1"): 1}


def test_a_rectangular_matrix_is_two_mode(read):
    network = read(saved(savemat, {"B": np.eye(2, 4)}))
    assert set(links_of(network)) == {(("row", "1"), ("column", "1")), (("row", "2"), ("column", "2"))}


def test_a_narrow_array_is_an_edge_list_as_the_message_says(read):
    edges = np.array([[1, 2, 0.5], [2, 3, 1], [3, 4, 1], [4, 5, 1]])
    for data in saved(np.save, edges), saved(savemat, {"E": edges}):
        with pytest.raises(InputError, match="layout='edges'"):
            read(data)
        assert list(map(str, read(data, layout="edges").names)) == list("12345")


@pytest.mark.parametrize(
    ("data", "second"),
    [
        (saved(np.savez, A=CYCLE, B=CYCLE + CYCLE.T), "B"),
        (saved(savemat, {"A": CYCLE, "B": CYCLE + CYCLE.T}), "b"),
        (saved(savemat, {"days": np.array([SPARSE, SPARSE + SPARSE.T], object)}), "days{2}"),
    ],
    ids=["npz", "mat", "cells"],
)
def test_one_of_several_matrices_is_chosen_as_the_message_says(read, data, second):
    with pytest.raises(InputError, match=r"2 arrays: .* Choose one with `sheet`"):
        read(data)
    assert not read(data, weight=True, sheet=second).directed
    with pytest.raises(InputError, match="None of its arrays is named 'C'"):
        read(data, sheet="C")


def test_vectors_are_columns_only_when_they_are_named(read):
    data = saved(np.savez, age=[1, 2], size=[2, 3])
    with pytest.raises(InputError, match=r"`source` and `target` .*: age, size"):
        read(data)
    assert set(links_of(read(data, source="age", target="size"))) == {(1, 2), (2, 3)}


def test_an_object_of_matlab_is_not_passed_over_for_a_matrix_of_features(read):
    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    flags, names = element(6, struct.pack("<II", 17, 0)), [element(1, name) for name in (b"G", b"MCOS", b"graph")]
    graph = element(14, b"".join([flags, *names, element(14, b"")]))
    assert read(MATLAB["dense"] + graph).facts["edges"] == 3
    with pytest.raises(InputError, match="only MATLAB can read"):
        read(saved(savemat, {"X": FEATURES}) + graph)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("unpickled",)


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (pickle.dumps(Trap()), "graph"),
        (pickle.dumps(Trap(), 0), "graph.gpickle"),
        (saved(np.save, Trap()), "graph.npy"),
        (saved(np.savez, Trap()), "graph.npz"),
        (saved(np.savez, adj=Trap(), features=FEATURES), "graph.npz"),
    ],
    ids=range(5),
)
def test_a_pickle_is_never_opened(read, data, name):
    with pytest.raises(InputError, match="pickled Python objects"):
        read(data, name)


HUGE_NPY = saved(
    np.lib.format.write_array_header_1_0, {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
)
BAD = {
    "entries": (HUGE_NPY, "1,000,000,000,000 entries"),
    "entries in npz": (zipped({"A.npy": HUGE_NPY}), "1,000,000,000,000 entries"),
    "vertices": (saved(sparse.save_npz, sparse.coo_array(([1], ([0], [1])), (10**9, 10**9))), "1,000,000,000 vertices"),
    "rows": (saved(savemat, {"A": sparse.csc_array(([1], ([0], [1])), (10**9, 2))}), "1,000,000,000 vertices"),
    "expansion": (saved(savemat, {"A": np.zeros((600, 600))}, do_compression=True), "expands"),
    "indices": (saved(np.savez, **PARTS | {"adj_indices": [1, 2, 99]}), "cannot be read as NumPy's .npz"),
    "three axes": (saved(np.save, np.ones((2, 3, 3))), r"shape \(2, 3, 3\)"),
    "cut short": (MATLAB["dense"][:200], "cannot be read as MATLAB's .mat"),
    "version 7.3": (b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM".ljust(388, b"\0") + b"\x89HDF", "'-v7'"),
    "Octave": (b"# Created by Octave 9\n# name: A\n# type: matrix\n0 1\n1 0\n", "'-v7'"),
}


@pytest.mark.parametrize(("data", "message"), BAD.values(), ids=BAD)
def test_a_bad_file_names_its_cause(read, monkeypatch, data, message):
    monkeypatch.setattr(limits, "FREE_EXPANSION", 2**20)
    with pytest.raises(InputError, match=message):
        read(data)
