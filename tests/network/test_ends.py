"""Which columns of an edge list are the ends: the right ones or a message, and never others."""

import ast
import io
import itertools
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pypyip_jax import InputError, read_network
from tests.network.support import pairs_of

GRAPH = nx.gnm_random_graph(40, 300, seed=0)
LINKS = [(source + 101, target + 101) for source, target in GRAPH.edges]
PAIRS = {frozenset(map(str, link)) for link in LINKS}


def table(header, row, links=LINKS):
    """A header, and a row for each link (i, j), where n counts the rows."""
    rows = [row.format(i=i, j=j, n=n, t=20 * n, odd=n % 2, small=n % 3 + 1) for n, (i, j) in enumerate(links, 1)]
    return "\n".join([header] * bool(header) + rows) + "\n"


def advice(error):
    """The options that a message gives as its example."""
    example = re.search(r"`(source=.*?)`", str(error))[1]
    return {word.arg: word.value.value for word in ast.parse(f"read({example})").body[0].value.keywords}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{t}00 {i} {j}"),
        ("", "{small} {i} {j} 1"),
        ("", "{i} {j} {small}"),
        ("", "{i} {j} {small} {t}000"),
        ("", "{i} {j} {t} {t}"),
        ("", "{i} {j} 0.{n}"),
        ("", "2021-03-0{small},{i},{j}"),
        ("", "{n}000,{i},{j}"),
        ("t i j", "{t} {i} {j}"),
        ("# t i j", "{t} {i} {j}"),
        ("time,x,y", "{t},{i},{j}"),
        ("layerID nodeID nodeID weight", "{small} {i} {j} 1"),
        ("id,gene,gene", "{t},{i},{j}"),
        ("day,send_id,receive_id,to_everyone,from_everyone", "{small},{i},{j},{odd},0"),
        ("from_everyone,to_everyone,who,whom", "{odd},0,{i},{j}"),
        ("from,to,sender,receiver", "2020-01-0{small},2021-01-0{small},{i},{j}"),
        ("date_from,date_to,person1,person2", "{t},{t},{i},{j}"),
        ("protein1 protein2 neighborhood fusion combined_score", "{i} {j} 0 {odd} {t}"),
        (
            "#BioGRID Interaction ID\tEntrez Gene Interactor A\tEntrez Gene Interactor B\tOfficial Symbol Interactor A"
            "\tOfficial Symbol Interactor B\tOrganism Interactor A\tOrganism Interactor B\tScore",
            "{t}\t{i}\t{j}\tG{i}\tG{j}\t9606\t9606\t-",
        ),
        ("trip,from_station_id,from_station_name,to_station_id,to_station_name", "{t},{i},At {i},{j},At {j}"),
        ('"","Var1","Var2","Freq"', '"{n}",{i},{j},{small}'),
        ("id,node1,node2", "{n},{i},{j}"),
        ("SUID,interaction,name,selected,shared name", "{t},pp,{i} (pp) {j},false,{i} (pp) {j}"),
        ('"shared name","weight"', '"{i} (interacts with) {j}",{small}'),
    ],
)
def test_ends_on_plain_evidence(read, header, row):
    assert pairs_of(read(text := table(header, row))) == PAIRS
    if "," in header:
        assert pairs_of(read_network(pd.read_csv(io.StringIO(text)))) == PAIRS


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{t}00 {i} {j} class{small} class{odd}"),
        ("", "{t}00 {i} {j} 9{j} 9{i}"),
        ("when,who,whom,here,there", "{t}00,{i},{j},room{small},room{odd}"),
        ("k,p,p,q,q", "{t}00,{i},{j},{small},{odd}"),
    ],
)
def test_a_doubt_gets_advice_that_works(read, header, row):
    with pytest.raises(InputError, match=r"The ends of a link could be .*--source \S+ --target") as caught:
        read(table(header, row))
    assert pairs_of(read(table(header, row), **advice(caught.value))) == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        "1 101 5\n1 102 3\n2 101 4\n3 103 2\n2 103 2\n",
        "1 1 5 881250949\n1 2 3 891717742\n2 1 4 878887116\n2 3 1 880606923\n3 2 2 886397596\n",
        "0 1 5\n0 2 30\n0 3 14\n0 4 2\n0 5 9\n0 6 11\n",
        "1 2 5\n2 3 1\n3 1 2\n",
        "1 2 3\n2 3 1\n1 3 2\n3 4 5\n",
        "1 101 5\n1 102 3\n2 101 4\n2 103 2\n3 102 5\n3 103 1\n4 101 3\n5 104 4\n",
        "1 2 1\n2 3 2\n3 4 3\n",
        "1 2 friend\n2 3 foe\n3 4 friend\n",
        "rose bee 1 2\nrose fly 2 3\niris bee 3 1\nlily fly 2 2\nlily bee 3 2\n",
        "ann bo F M\nbo cy M F\ncy ann F F\ncy di F M\ndi bo M M\n",
        "0704.0001 0704.0002 3\n0704.0002 0704.0003 1\n",
        "% sym\n% 3 3 3\n1 7 8\n2 8 9\n3 9 7\n",
    ],
)
def test_two_columns_of_names_and_what_follows(read, text):
    assert pairs_of(read(text)) == {frozenset(line.split()[:2]) for line in text.splitlines() if line[0] != "%"}


def outcome(read, rows, ends):
    """Whether whole numbers without a header give the links in the columns `ends`. None stands for a message."""
    try:
        network = read("".join(" ".join(map(str, row)) + "\n" for row in rows))
    except InputError:
        return None
    return pairs_of(network) == {frozenset(map(str, link)) for link in rows[:, ends]}


@pytest.mark.parametrize("graph", [nx.karate_club_graph, nx.les_miserables_graph])
@pytest.mark.parametrize("first_id", [0, 1])
@pytest.mark.parametrize("shuffled", [False, True])
def test_published_networks_with_whole_numbers_round_their_ends(read, graph, first_id, shuffled):
    random = np.random.default_rng(0)
    rows = np.array(list(nx.convert_node_labels_to_integers(graph(), first_id).edges(data="weight")))
    rows = random.permutation(rows) if shuffled else rows
    times, layers = (np.sort(random.integers(1, most, len(rows))) for most in (30, 4))
    assert outcome(read, rows, [0, 1])
    assert outcome(read, np.c_[rows, 10**9 + times], [0, 1])
    assert outcome(read, np.c_[times, rows[:, :2]], [1, 2]) is not False
    assert outcome(read, np.c_[layers, rows], [1, 2]) is not False


@pytest.mark.parametrize("seed", range(20))
def test_weights_that_span_the_ids_are_no_ends_and_times_no_vertices(read, seed):
    random = np.random.default_rng(seed)
    links = np.array(nx.barabasi_albert_graph(vertices := 20 + 3 * seed, 2, seed).edges)
    numbers = random.integers(1, vertices, len(links))
    assert outcome(read, np.c_[links, numbers], [0, 1])
    assert outcome(read, np.c_[20 * np.sort(numbers), links], [1, 2]) is not False


def test_text_between_two_columns_of_small_ids_is_no_end(read):
    with pytest.raises(InputError, match="could be the columns '1' and '3'"):
        read("2,M,1\n5,F,2\n3,F,2\n5,F,3\n4,M,3\n1,M,3\n3,M,4\n2,M,4\n4,F,5\n")


def test_the_only_columns_that_share_names(read):
    assert pairs_of(read("a likes b\nb likes c\n")) == {frozenset("ab"), frozenset("bc")}
    assert pairs_of(read("year,plant,insect\n2020,rose,bee\n")) >= {frozenset(["rose", "bee"])}


@pytest.mark.parametrize(
    "text", ["ann,m1,UK,US\nbo,m1,US,US\nann,m2,UK,UK\nbo,m3,US,UK\n", "s1,rose,bee\ns1,iris,fly\ns2,rose,fly\n"]
)
def test_two_kinds_of_vertex_among_further_text_need_their_columns_named(read, text):
    with pytest.raises(InputError, match="The ends of a link could be"):
        read(text)


def test_one_end_named_leaves_its_twin_for_the_other(read):
    assert pairs_of(read(table("t,i,j", "{t},{i},{j}"), target="j")) == PAIRS


def test_weights_follow_the_ends(read):
    for row in "{small} {i} {j} 2.5", "2.5 {i} {j}":
        assert set(read(table("", row), weight=True).layers[None].data) == {2.5}


EXTRAS = {
    "time": lambda random, rows: np.sort(random.integers(50, size=rows)) * 20,
    "stamp": lambda random, rows: 1_600_000_000 + random.integers(10**6, size=rows),
    "date": lambda random, rows: [f"2021-03-{day:02}" for day in random.integers(1, 29, rows)],
    "id": lambda random, rows: np.arange(rows) + random.integers(2),
    "key": lambda random, rows: [f"e{row}" for row in random.permutation(rows)],
    "from_everyone": lambda random, rows: random.integers(2, size=rows),
    "to_everyone": lambda random, rows: random.integers(2, size=rows),
    "seen": lambda random, rows: random.random(rows) < 0.5,
    "weight": lambda random, rows: random.integers(1, 6, rows),
    "score": lambda random, rows: random.random(rows).round(3),
}
END_TITLES = [("source", "target"), ("From", "To"), ("send_id", "receive_id"), ("Interactor A", "Interactor B")]


def shuffled_table(seed, extras, titles, prefix):
    """A random network of 12 to 40 vertices, with further columns, and all of them in any order."""
    random = np.random.default_rng(seed)
    vertices = random.integers(12, 40)
    pairs = np.array(list(itertools.combinations(range(1, vertices + 1), 2)))
    links = random.permutation(pairs)[: random.integers(2 * vertices, 3 * vertices)]
    links = random.permuted(links, axis=1) if random.integers(2) else links
    columns = {title: [f"{prefix}{end}" for end in ends] for title, ends in zip(titles, links.T, strict=True)}
    expected = set(map(frozenset, zip(*columns.values(), strict=True)))
    frame = pd.DataFrame(columns | {title: EXTRAS[title](random, len(links)) for title in extras})
    return frame[random.permutation(frame.columns)], expected


@settings(max_examples=150)
@given(
    st.integers(0, 10**6),
    st.lists(st.sampled_from(list(EXTRAS)), max_size=4, unique=True),
    st.sampled_from([*END_TITLES, ("who", "whom"), ("p", "q")]),
    st.sampled_from(["", "v"]),
    st.sampled_from(["file", "no header", "frame"]),
)
def test_shuffled_columns_never_give_another_network(tmp_path_factory, seed, extras, titles, prefix, form):
    frame, expected = shuffled_table(seed, extras, titles, prefix)
    frame.to_csv(path := tmp_path_factory.getbasetemp() / "shuffled.csv", index=False, header=form != "no header")
    try:
        network = read_network(pd.read_csv(path) if form == "frame" else path)
    except InputError:
        assert titles not in END_TITLES or form == "no header"
    else:
        assert pairs_of(network) == expected


def test_a_short_contact_list_is_not_read_from_its_times(tmp_path):
    (tmp_path / "contacts.dat").write_text("20 1 2\n20 1 3\n40 1 4\n60 2 5\n60 1 6\n")
    with pytest.raises(InputError, match="source='2', target='3'"):
        read_network(tmp_path / "contacts.dat")
