import functools
import hashlib
import http.server
import shutil
import socket
import threading
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

from pypyip_jax import InputError, read_network
from pypyip_jax.network import datasets
from pypyip_jax.network.datasets import download
from pypyip_jax.network.datasets.recipes import DOWNLOADED, SHIPPED


@pytest.fixture
def origin(tmp_path, monkeypatch):
    """A folder that a server on loopback offers in place of the real origins, by file name; and an empty cache."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(tmp_path / unquote(path).rpartition("/")[2])

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=functools.partial(server.serve_forever, 0.01)).start()
        monkeypatch.setattr(download, "ORIGIN", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("PYPYIP_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path
        server.shutdown()


def pin(monkeypatch, origin, name, contents):
    """Serve stand-ins for a dataset's files."""
    checksums = {}
    for source, content in zip(datasets._FILES[name], contents, strict=True):
        (origin / source.rpartition("/")[2]).write_bytes(content)
        checksums[source] = hashlib.sha256(content).hexdigest()
    monkeypatch.setitem(datasets._FILES, name, checksums)


def test_every_dataset_has_a_recipe_and_credit():
    catalogue = datasets.catalogue()
    assert set(datasets.names()) == set(catalogue.index) == {*SHIPPED, *DOWNLOADED}
    assert catalogue[["credit", "citation", "licence"]].map(len).all(axis=None)
    with pytest.raises(InputError, match="Choose one of: lesmis"):
        datasets.load("lesmiss")


def test_those_that_networkx_ships_need_no_download(origin):
    assert read_network("lesmis", weight=True).facts["edges"] == 254
    assert datasets.load("karate").labels[8] == "2"
    women = datasets.load("southern-women")
    assert list(women.labels == "event") == list(women.network.second_side)
    assert not (origin / "cache").exists()


def test_a_download_is_checked_and_kept(origin, monkeypatch):
    pin(monkeypatch, origin, "eu-core", [b"source target\n0 1\n", b"node label\n0 4\n1 4\n2 5\n"])
    edges = origin / "email-Eu-core.txt"
    sound = edges.read_bytes()
    edges.write_bytes(b"something else")
    with pytest.raises(InputError, match=r"checksum is wrong.*put it at .*cache.eu-core.email-Eu-core\.txt"):
        datasets.load("eu-core")
    edges.write_bytes(sound)
    assert datasets.load("eu-core").labels.to_dict() == {"0": "4", "1": "4", "2": "5"}
    edges.unlink()
    assert read_network("eu-core").directed


def test_offline_a_file_can_be_put_in_place(origin, monkeypatch):
    pin(monkeypatch, origin, "football", [b'graph [ node [ id 0 label "a" value 1 ] edge [ source 0 target 0 ] ]'])
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(download, "ORIGIN", f"http://127.0.0.1:{deaf.getsockname()[1]}/")
        with pytest.raises(InputError, match="put it at") as failure:
            datasets.load("football")
    (origin / "football.gml").rename(str(failure.value).partition("put it at ")[2].partition(", or set")[0])
    assert datasets.load("football").labels.to_dict() == {"a": "1"}


def reference(shared, name, file):
    return pd.read_csv(shared / "data" / "networks" / name / file, sep="\t", dtype=str, na_filter=False)


@pytest.mark.parametrize("name", datasets.names())
def test_a_dataset_equals_its_reference_copy(shared, origin, monkeypatch, name):
    for file in (shared / "data" / "upstream" / name).glob("*"):
        shutil.copy(file, origin)
    edges, labels = reference(shared, name, "edges.tsv.gz"), reference(shared, name, "labels.tsv")
    # Originals too large to keep have stand-ins in their layout.
    if name == "github-developers":
        pin(monkeypatch, origin, name, [edges.to_csv(index=False).encode(), (origin / "git_target.csv").read_bytes()])
    if name == "graph-challenge-5k":
        tables = edges.assign(weight=1), labels
        pin(monkeypatch, origin, name, [table.to_csv(sep="\t", header=False, index=False).encode() for table in tables])
    weight = "weight" in edges
    dataset = datasets.load(name, weight=weight)
    network, names = dataset.network, dataset.labels.index.astype(str)
    if name == "lesmis":  # networkx spells the names of these two in its own way
        spelling = {vertex.replace(".", "").lower(): vertex for vertex in labels.vertex}
        names = names.str.lower().map(spelling)
    if name == "southern-women":
        names = pd.Index(labels.vertex)
    assert dict(zip(names, dataset.labels, strict=True)) == dict(zip(labels.vertex, labels.label, strict=True))
    assert network.two_mode == (dataset.kind == "bipartite")

    expected = read_network(edges, directed=network.directed, weight=weight)
    places = names.get_indexer(expected.names)
    ours, theirs = network.layers[None], expected.layers[None]
    if not network.directed:
        ours, theirs = ours + ours.T, theirs + theirs.T
    assert ours.nnz == theirs.nnz
    np.testing.assert_allclose(abs(ours[places][:, places] - theirs).max(), 0, atol=1e-9)
