"""SIF, and networkx's edge lists and multiline adjacency lists."""

import datetime

import networkx as nx
import numpy as np
import pytest

from pypyip_jax import InputError, read_network
from tests.network.support import links_of

WRITERS = [nx.write_edgelist, nx.write_multiline_adjlist]


@pytest.mark.parametrize(
    "text",
    [
        "a pp b c\nb  pd c\nalone\n",
        "a\tpp\tb\tc\t\n\nb\tpd\tc\nalone\t\t\n",
        "source interaction target\na pp b\na pp c\nb pd c\nalone",
    ],
)
def test_sif_has_several_targets_on_a_line(read, text):
    network = read(text, "network.readers.graphs.sif", layer="interaction")
    assert (set(network.names), network.directed) == ({"a", "b", "c", "alone"}, False)
    assert {name: links.nnz for name, links in network.layers.items()} == {"pp": 2, "pd": 1}


def test_sif_names_hold_spaces_beside_tabs(read):
    assert set(links_of(read("gene b\tacts on\tgene a\n", "n.SIF", directed=True))) == {("gene b", "gene a")}


@pytest.mark.parametrize("text", ["a b\nb c\n", "a b 0.5\nb c 2\n"])
def test_a_table_named_as_sif_is_read_as_the_message_says(read, text):
    with pytest.raises(InputError, match="layout='edges'"):
        read(text, "network.readers.graphs.sif")
    assert set(links_of(read(text, "network.readers.graphs.sif", layout="edges"))) == {("a", "b"), ("b", "c")}


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize(
    ("names", "delimiter"),
    [
        (["#a", "007", "b#c"], " "),
        (["ann lee", "bo 2", "c"], "\t"),
        (["ann lee", "b", "c"], ","),
        (["a", "b", "c"], ", "),
        ([(0, 0), (0, 1), (1, 1)], " "),
    ],
    ids=str,
)
def test_networkx_s_lists_read_back_with_numpy_numbers(tmp_path, write, names, delimiter):
    graph = nx.DiGraph()
    graph.add_edge(names[0], names[1], weight=np.float64(-2.5), day=datetime.date(2020, 1, 1), kind=np.str_("a {'"))
    graph.add_edge(names[0], names[2], weight=np.int64(3), error=np.float32("nan"), kind=np.True_)
    graph.add_edge(names[2], names[1], weight=1e-5, kind=np.True_)
    write(graph, tmp_path / "graph.txt", delimiter=delimiter)
    network = read_network(tmp_path / "graph.txt", weight=True, layer="kind", directed=True)
    assert links_of(network) == {
        (str(source), str(target)): weight for source, target, weight in graph.edges(data="weight")
    }
    assert set(network.layers) == {"a {'", True}


def test_a_multiline_list_keeps_its_isolated_vertices(tmp_path):
    graph = nx.empty_graph(4)
    graph.add_edge(2, 3)
    nx.write_multiline_adjlist(graph, tmp_path / "graph.adjlist")
    network = read_network(tmp_path / "graph.adjlist")
    assert (len(network.names), links_of(network)) == (4, {("2", "3"): 1})


def test_a_multiline_list_may_have_stray_spaces(read):
    assert links_of(read("c 0 \n\na 1 \n\n  b {'weight': 2} \n", weight=True)) == {("a", "b"): 2}


def test_nothing_in_a_dictionary_is_run(read, tmp_path):
    with pytest.raises(InputError, match="not a finite number"):
        read(f"a b {{'weight': open({str(tmp_path / 'ran')!r}, 'w')}}\n", weight=True)
    assert not (tmp_path / "ran").exists()


def test_attributes_that_are_not_python_matter_only_when_used(read):
    text = "a b {'weight': 1}\nb c {'shape': <POINT (1 2)>}"
    assert read(text).facts["edges"] == 2
    with pytest.raises(InputError, match="Line 2 does not end in attributes"):
        read(text, weight=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ann lee bo {}\n", "Line 1 has 3 names"),
        ("a b {}\nc {}\n", "has no target"),
        ("a 2\nb {}\n", "Line 1 declares more neighbours"),
        ("a 2\nb {}\nb 0\n", "Line 3 is not a neighbour"),
        ("a 1\nb {}\nc {}\n", "Line 3 is not a vertex"),
    ],
)
def test_a_bad_list_names_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
