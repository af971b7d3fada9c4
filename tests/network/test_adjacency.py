"""Adjacency lists and nomination sheets."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pypyip_jax import InputError, read_network
from tests.network.support import links_of, pairs_of, workbook

NAMED = {"ann": ["bo", "cy", "di"], "bo": ["ann", "cy"], "cy": ["di"], "di": ["ann", "bo", "ed"], "ed": []}
NUMBERED = {"1": ["2", "3", "4"], "2": ["1", "3"], "3": ["4"], "4": ["1", "2", "5"], "5": []}


def sheet(lists, header, separator=",", filler=None, start="{}"):
    rows = [[start.format(name), *others] + [filler] * (3 - len(others)) for name, others in lists.items()]
    lines = [separator.join(cell for cell in row if cell is not None) for row in rows]
    return "\n".join([header] * bool(header) + lines) + "\n"


def arcs(lists):
    return {(name, other) for name, others in lists.items() for other in others}


def arcs_read(network):
    assert network.directed
    return {(str(source), str(target)) for source, target in links_of(network)}


@pytest.mark.parametrize("lists", [NAMED, NUMBERED], ids=["names", "numbers"])
@pytest.mark.parametrize(
    "form",
    [
        {"header": ""},
        {"header": "", "separator": " "},
        {"header": "", "separator": ";", "filler": ""},
        {"header": "", "separator": " ", "start": "{}:"},
        {"header": "id,friend1,friend2,friend3", "filler": ""},
        {"header": "", "separator": " ", "filler": "NA"},
        {"header": "", "filler": "-1"},
        {"header": "id,n1,n2,n3", "filler": ""},
        {"header": "Class 4b\n\nPupil,1st choice,2nd choice,3rd choice"},
        {"header": "ego\tnom_1\tnom_2\tnom_3", "separator": "\t", "filler": "NA"},
        {"header": "id,friend1,friend2,friend3", "filler": "0"},
        {"header": "id,friend1,friend2,friend3", "filler": "-99"},
        {"header": "Timestamp,Name,Sex,Friend 1,Friend 2,Friend 3", "filler": "", "start": "2024-05-01,{},F"},
        {"header": "name,best friend,second friend,third friend", "filler": ""},
    ],
    ids=str,
)
def test_every_neighbour_is_read(read, lists, form):
    text = sheet(lists, **form)
    for options in {}, {"layout": "adjacency"}:
        assert arcs_read(read(text, **options)) == arcs(lists)
    if form["header"].count(",") and "filler" in form:
        assert arcs_read(read_network(pd.read_csv(io.StringIO(text)))) == arcs(lists)


def test_a_sheet_in_a_workbook_or_with_its_names_in_the_index(read):
    rows = [["name", "friend 1", "friend 2", "friend 3"], *([name, *others] for name, others in NAMED.items())]
    assert arcs_read(read(workbook(Class=rows))) == arcs(NAMED)
    assert arcs_read(read_network(pd.read_excel(io.BytesIO(workbook(Class=rows)), "Class", index_col=0))) == arcs(NAMED)


@pytest.mark.parametrize("write", ["; ".join, lambda others: f'"{", ".join(others)}"', lambda others: f'"{others}"'])
def test_neighbours_in_one_cell(read, write):
    text = "name,friends\n" + "".join(f"{name},{write(others)}\n" for name, others in NAMED.items())
    assert arcs_read(read(text)) == arcs(NAMED)


def test_lists_after_colons_or_below_a_hub(read):
    assert arcs_read(read("".join(f"{name}: {', '.join(others)}\n" for name, others in NAMED.items()))) == arcs(NAMED)
    assert read("1 2 3 4 5\n2 3 4\n3 4\n4 5\n5\n").facts["edges"] == 8


@pytest.mark.parametrize("name", ["graph.adjlist", "graph.txt"])
@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_what_networkx_writes(tmp_path, name, kind):
    graph = kind()
    graph.add_node("alone")
    graph.add_edges_from([("0", str(leaf)) for leaf in range(1, 200)] + [("1", "0"), ("1", "2")])
    nx.write_adjlist(graph, tmp_path / name)
    network = read_network(tmp_path / name)
    assert (set(network.names), network.directed) == (set(graph), graph.is_directed())
    assert (pairs_of(network), len(links_of(network))) == (set(map(frozenset, graph.edges)), len(graph.edges))


def test_a_hub_does_not_widen_every_row(read):
    leaves = list(map(str, range(1, 20_000)))
    text = "".join(f"{leaf} 0\n" for leaf in leaves) + f"0 {' '.join(leaves)}\n"
    with pytest.raises(InputError, match="layout='adjacency'"):
        read(text)
    assert read(text, layout="adjacency").facts["edges"] == len(leaves)


@pytest.mark.parametrize(
    "text",
    [
        "1 2 3 4\n2 3 4 5\n3 4 5 1\n4 5 1 2\n5 1 2 3\n",
        "a b c\nb c d\nc d a\nd a b\n",
        "a b c d e\nb f g\nc h\n",
        "a b\nb c d e\nc f g\n",
    ],
)
def test_a_doubt_is_settled_by_the_layout(read, text):
    with pytest.raises(InputError, match="layout='adjacency'"):
        read(text)
    rows = [line.split() for line in text.splitlines()]
    assert pairs_of(read(text, layout="adjacency")) == {frozenset([row[0], name]) for row in rows for name in row[1:]}


@pytest.mark.parametrize(
    "text",
    [
        "site,sp1,sp2,sp3,sp4\n1,0,2,0,3\n2,4,0,0,0\n3,0,1,5,4\n4,0,0,2,0\n5,3,0,1,0\n6,0,0,0,2\n",
        "id,choice1,choice2,choice3\n2,0,1,0\n3,1,0,0\n4,0,0,1\n1,0,0,0\n5,0,1,0\n",
    ],
)
def test_a_matrix_with_numbered_titles_is_no_list(read, text):
    assert read(text).two_mode


def test_the_respondents_may_come_last(read):
    assert set(links_of(read("pick1,pick2,pick3,who\nb,c,,a\na,,,b\nb,,,c\n"))) == {
        *map(tuple, ["ab", "ac", "ba", "cb"])
    }


def test_two_series_need_the_target(read):
    text = "id,friend1,friend2,foe1,foe2\na,b,c,d,\nb,a,,c,d\nc,a,,,\nd,c,,a,b\n"
    with pytest.raises(InputError, match=r"several series.*target='friend'"):
        read(text)
    assert [len(links_of(read(text, target=stem))) for stem in ("friend", "foe")] == [5, 5]
    assert ("a", "d") in links_of(read_network(pd.read_csv(io.StringIO(text)), target="foe"))


def test_two_mode_lists_and_arrays(read):
    assert read("1 1 2\n2 2\n", layout="adjacency", two_mode=True).facts["vertices"] == 4
    assert read_network(np.array([[0, 1, 2], [1, 2, 3]]), layout="adjacency").facts["edges"] == 4
