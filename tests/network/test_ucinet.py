"""UCINET's DL, in each of its layouts."""

import pytest

from pypyip_jax import InputError
from tests.network.support import links_of

LABELS = 'labels:\nann, "bo b"\nn\n'
ARCS = {
    "fullmatrix": f"DL N = 3\n{LABELS}Data:\n0 2 0\n0 0 1\n1 0 0\n",
    "on one line": f"dl n 3, format fullmatrix {LABELS} data: 0,2,0,0,0,1,1,0,0",
    "as UCINET exports it": 'DL\nN=3\nFORMAT = FULLMATRIX DIAGONAL PRESENT\nROW LABELS:\n"ann"\n"bo b"\n"n"\n'
    'COLUMN LABELS:\n"n"\n"ann"\n"bo b"\nLEVEL LABELS:\n"Page 1"\nDATA:\n . 0 2\n 1 1E38 0\n 0 1 0\n',
    "no diagonal": f"dl n=3 {LABELS} diagonal = absent data:\n2 0\n0 1\n1 0\n",
    "embedded": 'dl n=3 labels embedded data:\nann "bo b" n\nann 0 2 0\n"bo b" 0 0 1\nn 1 0 0\n',
    "rows embedded": 'dl n=3\nrow labels embedded\ndata:\nann 0 2 0\n"bo b" 0 0 1\nn 1 0 0\n',
    "edgelist1": f"dl\nformat = edgelist1\nn=3\n{LABELS}data:\n1 2 2\n2 3\n3 1\n1 3 0\n",
    "edgelist1 embedded": 'dl n=3 format=el1\nlabels embedded:\ndata:\nann "bo b" 2\n"bo b" n\nn ANN\nn\n',
    "edgelist1 without a count": 'dl format=edgelist1\nlabels embedded\ndata:\nann "bo b" 2\n"bo b" n\nn ann\n',
    "nodelist1": f"dl n=3 format=nodelist1 {LABELS} data:\n1 2 2\n2 3\n3 1\n",
    "nodelist1 embedded": f'dl n=3 format=nodelist1 {LABELS}labels embedded\ndata:\nann "bo b" "bo b"\n"bo b" n\nn ann',
    "nodelist1b": f"dl n=3 format=nodelist1b {LABELS} data:\n2 2 2\n1 3\n1 1\n",
}


@pytest.mark.parametrize("text", ARCS.values(), ids=ARCS)
def test_every_layout_gives_the_same_arcs(read, text):
    network = read(text, weight=True)
    assert (len(network.names), links_of(network)) == (3, {("ann", "bo b"): 2, ("bo b", "n"): 1, ("n", "ann"): 1})


@pytest.mark.parametrize(
    "text",
    [
        "dl n=3 format=lowerhalf data:\n0\n2 0\n0 1 0",
        "dl n=3 format=upperhalf data:\n0 2 0\n0 1\n0",
        "dl n=3 format=lowerhalf diagonal absent data:\n2\n0 1",
        "dl n=3 format=uh diagonal=absent labels embedded data:\n1 2 3\n1 2 0\n2 1\n3",
        "dl n=3 format=edgelist1 data:\n1 2 2\n2 1 2\n2 3\n3 2",
    ],
)
def test_a_half_is_undirected(read, text):
    network = read(text, weight=True)
    assert (network.directed, links_of(network)) == (False, {("1", "2"): 2, ("2", "3"): 1})


@pytest.mark.parametrize(
    "text",
    [
        "dl nr=2, nc=2 row labels: a b col labels: x y data:\n1 1\n0 1",
        "dl nr=2 nc=2 row labels embedded column labels embedded data:\nx y\na 1 1\nb 0 1",
        "dl nr=2 nc=2 format=edgelist2 row labels: a b col labels: x y data:\n1 1\n1 2\n2 2",
        "dl nr=2 nc=2 format=edgelist2 labels embedded data:\na x\na y\nb y",
        "dl nr=2 nc=2 format=nodelist2 row labels embedded\ncol labels: x y data:\na 1 2\nb 2",
    ],
)
def test_two_mode_layouts(read, text):
    network = read(text)
    assert (list(network.second_side), network.directed) == ([False, False, True, True], False)
    assert set(links_of(network)) == {("a", "x"), ("a", "y"), ("b", "y")}


@pytest.mark.parametrize("text", ["dl nr=2 nc=2 data: 1 1 0 1", "dl nr=2 nc=2 format=nodelist2 data:\n1 1 2\n2 2"])
def test_rows_and_columns_under_the_same_numbers_stay_apart(read, text):
    assert list(read(text).names) == [("row", "1"), ("row", "2"), ("column", "1"), ("column", "2")]


@pytest.mark.parametrize("data", ["data:\n0 1 0 1 0 0 0 0 0\n0 0 0 0 0 1 0 0 0", "format=el1 data:\n1 2\n2 1\n!\n2 3"])
def test_several_matrices_are_relations(read, data):
    text = f"dl n=3 nm=2 matrix labels: work, home\n{data}"
    assert set(links_of(read(text))) == {("1", "2"), ("2", "1"), ("2", "3")}
    assert {name: links.nnz for name, links in read(text, layer="relation").layers.items()} == {"work": 2, "home": 1}
    assert links_of(read(text, sheet="home")) == {("2", "3"): 1}


def test_vertices_that_no_line_names_are_counted(read):
    assert list(read("dl n=4 format=edgelist1 labels embedded data:\n3 a\na A").names) == ["3", "4", "A", "a"]


def test_a_table_that_starts_with_dl_stays_a_table(read):
    assert set(read("dl n\nn 4\n4 dl\n").names) == {"dl", "n", "4"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dl n=2 data: 0 1 1", "3 fields, but .* needs 4"),
        ("dl n=999999 data: 0 1 1", "3 fields"),
        ("dl n=999999999 format=el1 data: 1 2", "999,999,999 vertices"),
        ("dl n=2 data: 0 1 a 0", "Row '2', column '1' .* 'a'"),
        ("dl n=2 labels: ann lee, bo data: 0 1 1 0", "3 labels"),
        ("dl n=2 format=edgelist1\ndata:\n1 2\n1 3", "Line 4 has '3'"),
        ("dl n=2 format=edgelist1\ndata:\na b", "add `labels embedded`"),
        ("dl n=2 format=edgelist1 labels embedded\ndata:\nann lee bo", "Line 3 holds 'bo'"),
        ("dl n=2 format=nodelist1 labels embedded\ndata:\nann lee bo", "3 labels"),
        ("dl n=2 format=edgelist1\ndata:\n1 2\n!\n2 1", "Correct `nm`"),
        ("dl n=2 format=blockmatrix data:", "blockmatrix, cannot be read"),
        ("dl n=2 datafile other.txt", "'datafile'"),
        ("dl n=2", "no line `data:`"),
    ],
)
def test_a_bad_file_names_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
