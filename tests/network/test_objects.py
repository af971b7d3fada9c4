import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pypyip_jax import InputError, read_network
from pypyip_jax.network.columns import build_evidence
from tests.network.support import links_of

PATH = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]])


def evidence(network, direction="both", weight_as="classes", **options):
    return build_evidence(read_network(network, **options), direction, weight_as).matrix.toarray()


@pytest.mark.parametrize(
    "network",
    [
        PATH,
        PATH.astype(bool),
        sparse.coo_matrix(PATH),
        pd.DataFrame(PATH),
        pd.DataFrame(PATH, list("abc"), list("abc"))[["c", "a", "b"]],
        pd.DataFrame({"to": [1, 2, 1], "from": [0, 1, 2]}),
        pd.DataFrame({"x": ["a", "b"], "y": ["b", "c"]}, index=[5, 9]),
        pd.DataFrame(PATH, columns=list("abc")),
        pd.DataFrame(PATH, list("abc"), list("abc")).reset_index(),
        igraph.Graph([(0, 1), (1, 2)]),
        nx.path_graph(3),
        nx.path_graph(3).to_directed(),
        nx.MultiGraph([(0, 1), (0, 1), (1, 2)]),
        ([0, 1], [1, 2]),
        (np.array([-5, 0]), pd.Series([0, 2**62], index=[7, 8])),
        [("a", "b"), ("c", "b")],
    ],
)
def test_every_kind_of_object_gives_the_same_arcs(network):
    np.testing.assert_array_equal(evidence(network), PATH)


def test_names_come_back_as_they_were():
    names = [(0, 1), "007", 2**63, 1, 2.5]
    assert [(name, type(name)) for name in read_network(nx.path_graph(names)).names] == [
        (name, type(name)) for name in names
    ]
    ids = pd.DataFrame({"source": np.array([2**63 + 1], np.uint64), "target": np.array([2**62 + 1])})
    assert set(read_network(ids).names) == {2**63 + 1, 2**62 + 1}


def test_two_mode_vertices_stay_apart_under_one_name():
    assert list(read_network(np.array([[1, 0, 1], [0, 1, 1]])).names)[1:3] == [("row", 1), ("column", 0)]
    assert read_network(([1, 2], [1, 1]), two_mode=True).facts["vertices"] == 3


def test_a_graph_is_two_mode_if_every_link_crosses_its_marked_sides():
    graph = nx.complete_bipartite_graph(1, 2)
    assert list(read_network(graph).second_side) == [False, True, True]
    assert list(read_network(igraph.Graph.Full_Bipartite(1, 2)).second_side) == [False, True, True]
    graph.add_edge(1, 2)
    assert not read_network(graph).two_mode


def test_igraph_vertices_stay_apart_under_one_name():
    graph = igraph.Graph([(0, 1), (1, 2)], True, vertex_attrs={"name": list("aba")}, edge_attrs={"weight": [2, 3]})
    assert links_of(read_network(graph, weight=True)) == {("a (0)", "b"): 2, ("b", "a (2)"): 3}


def test_igraph_keeps_the_names_of_a_graph_from_networkx(tmp_path):
    graph = igraph.Graph.from_networkx(nx.path_graph(["a", ("b", 1), 7]))
    assert list(read_network(graph).names) == ["a", ("b", 1), 7]
    for suffix in "gml", "graphml":
        igraph.Graph.from_networkx(nx.path_graph("abc")).write(str(path := tmp_path / f"graph.{suffix}"))
        assert list(read_network(path).names) == list("abc")


@pytest.mark.parametrize("convert", [nx.MultiGraph, lambda edges: igraph.Graph.from_networkx(nx.MultiGraph(edges))])
def test_the_parallel_edges_of_a_multigraph_are_counted_as_the_message_says(convert):
    graph = convert([(0, 1), (1, 0), (1, 2)])
    with pytest.raises(InputError, match="Give `weight=True`"):
        evidence(graph, weight_as="counts")
    np.testing.assert_array_equal(evidence(graph, weight=True, weight_as="counts"), [[0, 2, 0], [2, 0, 1], [0, 1, 0]])


def test_a_multigraph_with_weights_has_them_summed():
    graph = nx.MultiGraph([(0, 1, {"weight": 2}), (0, 1, {"weight": 3})])
    assert links_of(read_network(graph, weight=True)) == {(0, 1): 5}


def test_an_incidence_frame_with_names_in_its_first_column():
    table = pd.DataFrame({"plant": ["rose", "lily"], "bee": [2, None], "fly": [0, 1], "moth": [None, 3]})
    assert links_of(read_network(table, weight=True)) == {("rose", "bee"): 2, ("lily", "fly"): 1, ("lily", "moth"): 3}


def test_self_loops_count_once_and_isolated_vertices_take_no_part():
    matrix = np.array([[1, 0, 1], [0, 0, 0], [1, 0, 0]])
    np.testing.assert_array_equal(evidence(matrix), [[1, 1], [1, 0]])
    np.testing.assert_array_equal(evidence(matrix, self_loops=False), [[0, 1], [1, 0]])
    facts = read_network(matrix).facts
    assert (facts["vertices"], facts["edges"], facts["self_loops"], facts["isolated_vertices"]) == (3, 1, 1, 1)


def test_directions():
    arcs = np.triu(PATH)
    np.testing.assert_array_equal(evidence(arcs), np.hstack([arcs, arcs.T]))
    np.testing.assert_array_equal(evidence(arcs, "out"), arcs[:2])
    np.testing.assert_array_equal(evidence(arcs, "in"), arcs.T[1:])
    np.testing.assert_array_equal(evidence(arcs, directed=False), PATH)


def test_layers_are_further_columns():
    table = pd.DataFrame({"source": [0, 1, 0], "target": [1, 2, 1], "kind": ["work", "work", "home"]})
    np.testing.assert_array_equal(evidence(table, layer="kind"), np.hstack([[[0, 1, 0], [1, 0, 0], [0, 0, 0]], PATH]))
    assert read_network(table, layer="kind").facts["edges"] == 2


@pytest.mark.parametrize(
    ("weights", "classes"),
    [
        ([2, 2, 2, 2], [4]),
        ([1, 2, 30, 40], [2, 2]),
        ([1, 1, 1, 9], [3, 1]),
        ([1, 9, 9, 9], [1, 3]),
        ([-1, 1, 2, -5], [1, 1, 2]),
    ],
)
def test_weights_become_classes_in_which_each_link_counts_once(weights, classes):
    matrix = evidence(([0, 1, 2, 3], [1, 2, 3, 4], weights), weight=True)
    assert [layer.sum() // 2 for layer in np.hsplit(matrix, matrix.shape[1] // 5)] == classes


def test_counts_are_summed_over_repeats():
    np.testing.assert_array_equal(evidence(([0, 1], [1, 0], [2, 3]), weight=True, weight_as="counts"), [[0, 5], [5, 0]])


def test_unused_weights_are_mentioned():
    assert "not used" in repr(read_network(nx.les_miserables_graph()))
    assert "not used" in repr(read_network(3 * PATH))


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        (nx.empty_graph(3), {}, "no links"),
        (np.zeros((3, 3)), {}, "no links"),
        (pd.DataFrame({"source": [], "target": []}), {}, "no links"),
        (np.corrcoef(np.random.default_rng(0).random((9, 9))), {}, "Nearly every entry"),
        (np.array([[0, np.nan], [1, 0]]), {}, "Row 0, column 1 .* nan"),
        (np.array([[0, 5], [5, 7], [7, 0]]), {}, "edge list.*or a matrix"),
        (np.ones(3), {}, "two axes"),
        (pd.DataFrame({"source": [1, 2], "target": [2, None]}), {}, "Row 1 has no target"),
        (([1, 2], [3]), {}, "differ in length"),
        (nx.path_graph(2), {"weight": "size"}, "no column or attribute 'size'"),
        (([0], [1], [0.5]), {"weight": True, "weight_as": "counts"}, "whole numbers"),
        (([0], [1], [2e9]), {"weight": True, "weight_as": "counts"}, "more than 2,147,483,647"),
        (PATH, {"direction": "out"}, "needs a directed network"),
        (nx.Graph([(0, 1, {"w": 1}), (1, 2)]), {"weight": "w"}, "from 1 to 2 has no attribute 'w'"),
        (nx.path_graph(3), {"weight": True}, "Leave `weight` out"),
        (nx.Graph([(0, 1, {"kind": ["a", "b"]})]), {"layer": "kind"}, "several values of 'kind'"),
        (nx.path_graph(3), {"two_mode": True}, "give every vertex `bipartite`"),
        (sparse.coo_array(([1], ([0], [1])), (10**12, 10**12)), {}, "1,000,000,000,000 vertices"),
        (PATH, {"decimal": ";"}, "`decimal` is"),
        (42, {}, "cannot be read as a network"),
    ],
)
def test_bad_input_names_its_cause(network, options, message):
    with pytest.raises(InputError, match=message):
        evidence(network, **options)


def test_one_row_of_an_incidence_matrix_keeps_its_first_column():
    row = pd.DataFrame([[1, 0, 1, 0]], index=[7], columns=list("abcd"))
    assert read_network(row, layout="matrix").names.tolist() == [7, *"abcd"]
