"""JSON as networkx, d3 and Cytoscape write it."""

import json

import networkx as nx
import pytest

from pypyip_jax import InputError
from tests.network.support import links_of

NAMED = [{"name": "c"}, {"name": "a"}, {"name": "b"}]
LINKS = [{"source": "a", "target": "b", "value": 2}, {"source": "b", "target": "c", "value": 3}]
BY_POSITION = [{"source": 1, "target": 2, "value": 2}, {"source": 2, "target": 0, "value": 3}]
ELEMENTS = {"nodes": [{"data": {"id": name}} for name in "abc"], "edges": [{"data": link} for link in LINKS]}
DIALECTS = {
    "links": {"nodes": [{"id": name} for name in "abc"], "links": LINKS},
    "edges": {"nodes": [{"id": name, "label": "x"} for name in "abc"], "edges": LINKS},
    "no nodes": {"links": LINKS},
    "records": LINKS,
    "names": {"nodes": NAMED, "links": LINKS},
    "positions": {"nodes": NAMED, "links": BY_POSITION},
    "positions beside ids": {"nodes": [{"id": name} for name in "cab"], "links": BY_POSITION},
    "bare nodes and links": {"nodes": list("cab"), "links": [[1, 2, 2], [2, 0, 3]]},
    "whole nodes as ends": {
        "nodes": NAMED,
        "links": [link | {end: {"index": link[end]} for end in ("source", "target")} for link in BY_POSITION],
    },
    "vis.js": {
        "nodes": [{"id": number, "label": name} for number, name in enumerate("abc", 1)],
        "edges": [{"from": 1, "to": 2, "value": 2}, {"from": 2, "to": 3, "value": 3}],
    },
    "cytoscape.js": {"elements": ELEMENTS},
    "cytoscape.js's groups": ELEMENTS,
    "cytoscape.js's list": [element | {"group": group} for group in ELEMENTS for element in ELEMENTS[group]],
    "Cytoscape": {
        "data": {"name": "network"},
        "elements": {
            "nodes": [{"data": {"id": str(suid), "name": name}, "position": {}} for suid, name in enumerate("abc", 61)],
            "edges": [
                {"data": {"id": "70", "source": "61", "target": "62", "name": "a (pp) b", "weight": 2}},
                {"data": {"id": "71", "source": "62", "target": "63", "name": "b (pp) c", "weight": 3}},
            ],
        },
    },
}


@pytest.mark.parametrize("document", DIALECTS.values(), ids=DIALECTS)
def test_every_dialect_gives_the_same_links(read, document):
    for directed in None, True:
        network = read(json.dumps(document, indent=1), "graph.json", weight=True, directed=directed)
        assert (list(network.names), network.directed) == (list("abc"), bool(directed))
        assert links_of(network) == {("a", "b"): 2, ("b", "c"): 3}


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
@pytest.mark.parametrize("names", [[2, 0, 1], [1, "1", ("a", 2)], [2**63 + 1, "007", "東京"]], ids=str)
@pytest.mark.parametrize("write", [nx.node_link_data, nx.adjacency_data])
@pytest.mark.filterwarnings("ignore::FutureWarning")  # networkx 3.4 and 3.5 announce the key `edges`
def test_networkx_s_graphs_read_back_with_their_names(read, write, names, kind):
    graph = kind()
    graph.add_nodes_from(names, label="the same")
    graph.add_weighted_edges_from([(names[0], names[1], 2), (names[1], names[2], 3), (names[2], names[2], 4)])
    network = read(json.dumps(write(graph)), weight=True)
    assert (set(network.names), network.directed) == (set(names), graph.is_directed())
    assert {frozenset(ends): weight for ends, weight in links_of(network).items()} == {
        frozenset(ends): weight for *ends, weight in graph.edges(data="weight")
    }


def test_networkx_s_cytoscape_data_has_numbers_for_ends_but_no_positions(read):
    network = read(json.dumps(nx.cytoscape_data(nx.DiGraph([(2, 0), (0, 1)]))))
    assert set(links_of(network)) == {("2", "0"), ("0", "1")}


def test_other_keys_of_the_ends_are_named_as_the_message_says(read):
    text = json.dumps({"links": [{"u": "a", "v": "b"}]})
    with pytest.raises(InputError, match=r"`source` and `target`.*: u, v"):
        read(text)
    assert links_of(read(text, source="u", target="v")) == {("a", "b"): 1}


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"type": "FeatureCollection"}, "no list of `links` or `edges`"),
        ({"nodes": NAMED, "links": [{"source": 0, "target": 3}]}, "ends at 3"),
        ({"nodes": NAMED, "links": [{"source": "a", "target": "z"}]}, "ends at 'z'"),
        ({"links": [*LINKS, {"source": "a", "target": None}]}, "Link 3 lacks"),
        ({"nodes": [{"id": "1"}, {"id": "0"}], "links": [{"source": 0, "target": 1}]}, "position or its 'id'"),
        ({"links": LINKS, "edges": LINKS}, "links, edges. Choose one with `sheet`"),
    ],
)
def test_a_bad_document_names_its_cause(read, document, message):
    with pytest.raises(InputError, match=message):
        read(json.dumps(document))
