import gzip

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import pypyip_jax as pp
from tests.network.support import workbook

NAMES = ["ann", "bo", "cy", "di", "ed", "flo"]
RING = NAMES, NAMES[1:] + NAMES[:1]
ROWS = [
    ("name", "team", "age", "height"),
    *zip(NAMES, ["red", "red", "sky blue"] * 2, [31, 42, 53, 24, 35, 46], [1.5, 1.75, 1.8, 1.6, 1.7, 1.9], strict=True),
]
CLEAN = "".join(",".join(map(str, row)) + "\n" for row in ROWS)
FRAME = pd.DataFrame(ROWS[1:], columns=ROWS[0])
EXPECTED = FRAME.set_index("name").to_dict("index")


@pytest.fixture
def describe(tmp_path):
    def describe(content, network=RING, name="people.csv", decimal=None, **options):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return pp.read_network(network, attributes=pp.LabelTable(path, **options), decimal=decimal)

    return describe


def kinds(network):
    return network.attributes.dtypes.map(str).tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("\n", "\r\n\r\n,,,\r\n").encode("utf-16"),
        "Staff in March\n\n" + CLEAN.replace(",", " , "),
        CLEAN + CLEAN,
        CLEAN + "bo,,42,\n",
        gzip.compress(CLEAN.encode()),
        FRAME[::-1].to_csv(),
        FRAME.to_parquet(),
        workbook(edges=[("a", "b")], attributes=ROWS),
    ],
    ids=range(12),
)
def test_an_untidy_file_reads_as_a_clean_one(describe, content):
    network = describe(content)
    assert network.attributes.to_dict("index") == EXPECTED
    assert kinds(network) == ["category", "Int64", "float64"]
    assert network.attribute_notes == ("Attributes: 'team' (categories: 2), 'age' (numbers), 'height' (numbers).",)


@pytest.mark.parametrize("frame", [FRAME, FRAME.set_index("name"), FRAME.set_index(FRAME["name"].rename(None))[1:]])
def test_a_frame_has_its_names_in_a_column_or_the_index(frame):
    found = pp.read_network(RING, attributes=frame).attributes.dropna()
    assert found[["team", "age", "height"]].to_dict("index") == {name: EXPECTED[name] for name in found.index}
    assert len(found) == len(frame)


def test_names_that_do_not_match_are_counted_and_shown(describe):
    network = describe(CLEAN.replace("bo,", "Bob,").replace("cy,", ",") + "gil,red,20,1.5\n")
    assert network.attribute_notes[1:] == (
        "Names in the attributes that are no vertex: 2 ('Bob', 'gil').",
        "Vertices that the attributes do not list: 2 ('bo', 'cy').",
        "Rows of attributes without a name: 1.",
    )
    assert network.attributes.loc[["bo", "cy"]].isna().all(axis=None)
    assert "'Bob'" in repr(network)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "bo,green,42,1.75\n", "'bo' is on several rows, with 'red' and 'green' as its 'team'"),
        (CLEAN.replace("cy,sky blue", "cy,sky,blue"), "Line 4 has more fields"),
        (CLEAN.replace("age", "team"), "Two columns have the title 'team'"),
        (CLEAN.upper(), "No column names a vertex"),
        ("name;pay\nann;1.234\nbo;2.500\n", "'pay' holds .*fraction or thousands.*`decimal"),
        ("", "No row has both"),
    ],
)
def test_a_bad_file_gets_a_message(describe, content, message):
    with pytest.raises(pp.InputError, match=message):
        describe(content)


def test_the_decimal_mark_settles_a_doubt(describe):
    assert describe("name;pay\nann;1.234\nbo;2.500\n", decimal=",").attributes.at["bo", "pay"] == 2500


@pytest.mark.parametrize(
    ("title", "values", "kind", "first"),
    [
        ("floor", "1 1 2 2 3 3", "category", 1),
        ("floor", "1 2 3 4 5 6", "Int64", 1),
        ("Department", "1 2 3 4 5 6", "category", 1),
        ("site_id", "1 2 3 4 5 6", "category", 1),
        ("floor", "007 2 3 4 5 6", "category", "007"),
        ("floor", "9007199254740993 2 3 4 5 6", "category", "9007199254740993"),
        ("floor", "1.5 NA 3 4 5 n/a", "float64", 1.5),
        ("floor", "yes no yes no no no", "category", "yes"),
    ],
)
def test_the_kind_of_a_column(describe, title, values, kind, first):
    network = describe(pd.DataFrame({"name": NAMES, title: values.split()}).to_csv(index=False))
    assert (kinds(network), network.attributes.at["ann", title]) == ([kind], first)


def test_slips_are_pointed_out(describe):
    notes = " ".join(describe(CLEAN.replace("42", "forty").replace("bo,red", "bo,Red")).attribute_notes)
    assert "'age' is read as categories, because 'forty' is not a number" in notes
    assert "'Red' and 'red' are different values of 'team'" in notes


def test_only_what_is_asked_for_is_kept(describe):
    assert describe(CLEAN, label=["age", "team"]).attributes.columns.tolist() == ["age", "team"]
    graph = nx.karate_club_graph()
    nx.set_node_attributes(graph, "secret", "password")
    assert pp.read_network(graph).attributes.shape == (34, 0)
    assert pp.read_network(graph, attributes=["club"]).attributes.columns.tolist() == ["club"]
    network = pp.read_network(graph, attributes=True)
    assert pp.read_network(network).attributes.columns.tolist() == ["club", "password"]
    assert "password" not in repr(pp.read_network(network, attributes=False))


@pytest.mark.parametrize("form", ["networkx", "igraph", "graphml", "gexf", "gml"])
def test_a_graphs_own(form, tmp_path):
    graph = nx.Graph(list(zip(*RING, strict=True))[::-1])
    nx.set_node_attributes(graph, EXPECTED)
    if form == "igraph":
        graph = igraph.Graph.from_networkx(graph)
    elif form != "networkx":
        getattr(nx, f"write_{form}")(graph, graph := tmp_path / f"graph.{form}")
    assert pp.read_network(graph, attributes=True).attributes.to_dict("index") == EXPECTED


def test_a_graphs_sides_and_lists_are_no_attributes():
    graph = nx.davis_southern_women_graph()
    nx.set_node_attributes(graph, {name: {"place": [0, 1], "initial": name[0]} for name in graph})
    network = pp.read_network(graph, attributes=True)
    assert network.attributes.columns.tolist() == ["initial"]
    assert "several values: 'place'" in repr(network)


def test_bare_names_go_to_the_side_of_their_title():
    ratings = pd.DataFrame({"user": [1, 1, 2, 3], "movie": [1, 2, 2, 3]})
    network = pp.read_network(ratings, attributes=pd.DataFrame({"movie": [1, 2, 3], "genre": list("abb")}))
    assert network.attributes["genre"].dropna().to_dict() == {("movie", 1): "a", ("movie", 2): "b", ("movie", 3): "b"}
    assert network.sides == ("user", "movie")


def test_numbers_that_could_be_vertices_are_not_taken_for_them():
    graph = nx.cycle_graph(20)
    frame = pd.DataFrame({"rank": np.arange(20)[::-1], "team": list("ab") * 10})
    with pytest.raises(pp.InputError, match="More than one column could name the vertices"):
        pp.read_network(graph, attributes=frame)
    for table in pp.LabelTable(frame, vertex="index"), frame.rename_axis("vertex"):
        assert pp.read_network(graph, attributes=table).attributes.loc[0].tolist() == [19, "a"]


@pytest.mark.parametrize(
    ("network", "attributes", "message"),
    [
        (RING, True, "no attributes of their own"),
        (nx.karate_club_graph(), ["age"], "no attribute 'age'. They have: club"),
        (RING, {"ann": 1}, "A dict like this"),
        (RING, "nowhere.csv", "attributes in nowhere.csv cannot be read"),
    ],
)
def test_mistakes(network, attributes, message):
    with pytest.raises(pp.InputError, match=message):
        pp.read_network(network, attributes=attributes)
