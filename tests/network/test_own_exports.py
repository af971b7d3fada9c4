"""The GraphML and GEXF of `Fit.export` read back as the network that was fitted."""

from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pypyip_jax import read_network
from pypyip_jax.display.graph_files import FORMATS, write_graph
from tests.network.support import links_of

RATINGS = pd.DataFrame({"user": [1, 1, 2], "movie": [1, 2, 2], "weight": [0.1, -2, 1e-9], "layer": ["<a>", "b", "b"]})
ODD = [
    "007",
    " a ",
    "a\tb\n",
    "a\\tb\\n",
    '<&">',
    "東京",
    "('row', 1)",
    1,
    "1",
    2**63 + 1,
    2.5,
    ("a", (np.int64(1),)),
]
NETWORKS = {
    "two-mode with shared names": (RATINGS, {"weight": True, "layer": "layer"}),
    "two-mode and directed": (RATINGS, {"directed": True}),
    "two-mode": (nx.davis_southern_women_graph(), {}),
    "directed": (RATINGS, {"two_mode": False, "directed": True, "weight": True}),
    "odd names": (nx.path_graph(ODD, nx.DiGraph), {}),
    "serial numbers as text": (nx.path_graph(["n1", "0", "2"]), {}),
    "isolated vertices": (np.array([[0, 0, 1], [0, 0, 0], [1, 0, 1]]), {}),
}


def described(network):
    def ends(pair):
        return pair if network.directed else frozenset(pair)

    sides = network.second_side if network.two_mode else [None] * len(network.names)
    links = {ends(pair): weight for pair, weight in links_of(network).items()}
    return (
        dict(zip(network.names, sides, strict=True)),
        links,
        {name: each.nnz for name, each in network.layers.items()},
    )


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(("source", "options"), NETWORKS.values(), ids=NETWORKS)
def test_an_export_reads_back_as_it_was(tmp_path, source, options, suffix):
    network = read_network(source, **options)
    labels = pd.Series(0, network.names, "Int64")
    write_graph(
        SimpleNamespace(network=network, labels=labels, confidence=labels / 1), tmp_path / "fit", FORMATS[suffix]
    )
    again = read_network(tmp_path / "fit", weight=options.get("weight"), layer=options.get("layer"))
    assert described(again) == described(network)


def test_two_mode_exports_without_exact_names_read_back_too(read):
    nodes = "".join(
        f'<node id="{name}"><data key="label">{name}</data><data key="side">{side}</data></node>'
        for side, name in enumerate([("source", "0"), ("target", "0")])
    )
    edge = """<edge source="('source', '0')" target="('target', '0')"/>"""
    network = read(f'<graphml><graph edgedefault="undirected">{nodes}{edge}</graph></graphml>')
    assert (list(network.names), list(network.second_side)) == ([("source", "0"), ("target", "0")], [False, True])
