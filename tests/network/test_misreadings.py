"""Tables that look like another network than the one they hold."""

import io
import itertools
import shlex

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pypyip_jax import InputError, read_network
from pypyip_jax.network import text_codes
from pypyip_jax.network.escaping import guarded, unguarded
from tests.network.support import links_of, pairs_of

RING = {frozenset(pair) for pair in ("ab", "bc", "cd", "da")}


@pytest.mark.parametrize(
    ("header", "words", "handle"),
    [
        ("ego,alter,tie\n", "01", "tie"),
        ("Var1,Var2,Freq\n", "03", "Freq"),
        ("from,to,married\n", ["FALSE", "TRUE"], "married"),
        ("", ["0.0", "0.5"], "3"),
    ],
)
@pytest.mark.parametrize("pairs", [itertools.product, lambda names, _: itertools.combinations(names, 2)])
def test_every_pair_listed(read, header, words, handle, pairs):
    text = header + "".join(f"{i},{j},{words[{i, j} in RING]}\n" for i, j in pairs("abcd", "abcd"))
    for load in read, lambda text, **options: read_network(pd.read_csv(io.StringIO(text)), **options):
        if load is read or header:
            with pytest.raises(InputError, match=f"`weight='{handle}'`"):
                load(text)
            assert pairs_of(load(text, weight=handle)) == RING
            assert load(text, weight=False).facts["edges"] == 6


@pytest.mark.parametrize(
    "pairs",
    [
        [*itertools.product("abc", "wxyz")],
        [*itertools.combinations("abcd", 2), *itertools.combinations("wxyz", 2)],
    ],
    ids=["two-mode", "within classes"],
)
def test_every_pair_that_could_be_linked(read, pairs):
    with pytest.raises(InputError, match="weight='visits'"):
        read("who,whom,visits\n" + "".join(f"{i},{j},{row % 3}\n" for row, (i, j) in enumerate(pairs)))


def test_zeros_in_a_sparse_list_are_links(read):
    assert pairs_of(read("source,target,weight\na,b,0\nb,c,1\nc,d,0\nd,a,2\nd,e,0\ne,f,1\n")) > RING


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c,d\na,0,1,0,1\nb,NA,0,1,0\nc,NA,NA,0,1\nd,NA,NA,NA,0\n",
        ",a,b,c,d\na\nb,1\nc,0,1\nd,1,0,1\n",
        "who;a;b;c;d\na;-;;;\nb;1;-;;\nc;0;1;-;\nd;1;0;1;-\n",
        ",a,b,c\nb,1,,\nc,0,1,\nd,1,0,1\n",
        ",b,c,d\na,1,0,1\nb,,1,0\nc,,,1\n",
    ],
)
def test_one_triangle_is_undirected(read, text):
    frame = pd.read_csv(io.StringIO(text), index_col=0, sep=None, engine="python", na_values="-")
    for network in read(text), read_network(frame):
        assert (pairs_of(network), network.directed) == (RING, False)
    assert read(text, directed=True).directed


@pytest.mark.parametrize("text", ["0\n1 0\n0 1 0\n1 0 1 0\n", "0,1,0,1\n,0,1,0\n,,0,1\n,,,0\n"])
def test_a_triangle_without_names(read, text):
    assert set(links_of(read(text))) == {("1", "2"), ("2", "3"), ("3", "4"), ("1", "4")}


@pytest.mark.parametrize("zero", ["0", ""])
def test_zeros_in_the_other_triangle_leave_the_direction_open(read, zero):
    text = ",a,b,c,d\na,0,1,0,1\nb,0,0,1,0\nc,0,0,0,1\nd,0,0,0,0\n".replace("0", zero)
    with pytest.raises(InputError, match=r"one triangle.*--undirected, --directed"):
        read(text)
    for directed in False, True:
        network = read(text, directed=directed)
        assert (pairs_of(network), network.directed) == (RING, directed)


@pytest.mark.parametrize("text", ["plant,bee,fly,moth\n", "plant,insect,visits\n", ",a,b,c\n", "bee,fly,moth,2021\n"])
def test_a_header_alone_is_no_link(read, text):
    with pytest.raises(InputError, match=r"no rows|no links"):
        read(text)


@pytest.mark.parametrize("text", ["5 5 3\n2 1\n3 2\n4 1\n", "% a comment\n5 5 3\n2 1 0.5\n3 2 2\n4 1 1\n"])
def test_matrix_market_without_its_banner(read, text):
    network = read(text)
    assert (set(links_of(network)), len(network.names)) == ({("1", "2"), ("2", "3"), ("1", "4")}, 5)
    assert read(text.replace("5 5", "5 2")).two_mode
    with pytest.raises(InputError, match="declare 9 entries"):
        read(text.replace("5 5 3", "5 5 9"), "graph.mtx")


def test_a_first_line_that_counts_the_vertices_and_links(read):
    with pytest.raises(InputError, match=r"numbers of vertices and links.*--header"):
        read(text := "5 4\n1 2\n2 3\n3 4\n1 5\n")
    assert read(text, header=True).facts["edges"] == 4


@pytest.mark.parametrize("word", ["", "Mutual", "undirected", "UNDIRECTED"])
def test_an_edge_among_gephis_arcs(read, word):
    text = f"Source,Target,Type\na,b,Directed\nb,c,{word}\n"
    for network in read(text), read_network(pd.read_csv(io.StringIO(text))):
        assert set(links_of(network)) == {("a", "b"), ("b", "c"), ("c", "b")}


def test_an_unknown_type_among_arcs(read):
    with pytest.raises(InputError, match=r"Line 3 has the type 'directd'.*--directed"):
        read(text := "Source,Target,Type\na,b,Directed\nb,c,Directd\n")
    assert set(links_of(read(text, directed=True))) == {("a", "b"), ("b", "c")}


def test_cytoscape_names_with_brackets_and_weights(read):
    text = "interaction,name,weight\npp,Ann (Jr) (pp) Bo,2\npd,Bo (pd) Cy (b),3\n"
    assert links_of(read(text, weight="weight")) == {("Bo", "Ann (Jr)"): 2, ("Bo", "Cy (b)"): 3}
    with pytest.raises(InputError, match="Line 4 does not name its link"):
        read(text + "pp,odd,1\n")


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ("1e+05,7\n8,100000\n", {"7", "8", "100000"}),
        ("1.1e+07,7\n", {"7", "11000000"}),
        ("1e+05,x\ny,100000\n", {"x", "y", "100000"}),
        ("1,2.0\n2.0,3\n2,007\n", {"1", "2", "3", "007"}),
        ("1.0,1.1\n1,1e3\n", {"1", "1.0", "1.1", "1e3"}),
    ],
)
def test_an_id_written_as_a_float(read, rows, names):
    assert set(read("from,to\n" + rows).names) == names


@pytest.mark.parametrize(
    ("network", "names"),
    [
        (pd.DataFrame({"source": [1, 2], "target": ["2", "3"]}), [1, 2, 3]),
        (pd.DataFrame({"source": [1.0, 2.0], "target": ["2", "x"]}), ["1", "2", "x"]),
        (pd.DataFrame({"source": [1, "2"], "target": [2, "3"]}), [1, 2, 3]),
        (([1, 2], pd.Categorical(["2", "007"])), ["1", "2", "007"]),
        ([(1, "2"), (2, "3")], [1, 2, 3]),
    ],
)
def test_an_id_as_a_number_and_as_text(network, names):
    assert list(read_network(network).names) == names


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["José", "Müller", "Søren", "Œuvre’s", "Ñ"])
def test_the_ordinary_encodings(read, encoding, name):
    assert set(read(f"from,to\n{name},Ann\nAnn,Bo\n".encode(encoding)).names) == {name, "Ann", "Bo"}


def test_another_encoding_is_left_to_the_option(read):
    data = "from,to\nŤuk,Ann\n".encode("cp1250")
    with pytest.raises(InputError, match="--encoding"):
        read(data)
    assert "Ťuk" in read(data, encoding="cp1250").names


@pytest.mark.parametrize(
    ("text", "options", "sides"),
    [
        ("userId,movieId\n1,1\n2,1\n", {}, ("userId", "movieId")),
        ("pupil,club\n1,1\n2,1\n", {"two_mode": True}, ("pupil", "club")),
        ("1,1\n2,1\n", {"two_mode": True}, ("source", "target")),
        ("pupil,1,2\n1,1,0\n2,1,1\n", {"two_mode": True}, ("pupil", "column")),
        ("pupil\\club,1,2,3,4\n1,1,0,0,1\n2,1,1,0,0\n", {}, ("pupil", "club")),
    ],
)
def test_sides_go_by_their_titles(read, text, options, sides):
    assert ((sides[0], "1"), (sides[1], "1")) in links_of(read(text, **options))


def test_sides_go_by_the_titles_of_a_frames_axes():
    visits = pd.crosstab(pd.Series([1, 2, 2], name="pupil"), pd.Series([1, 1, 2], name="club"))
    assert (("pupil", 2), ("club", 1)) in links_of(read_network(visits, two_mode=True))


@given(st.text("'=+-@1a \t", max_size=5))
def test_a_guard_comes_off_exactly(name):
    assert unguarded(guarded(name)) == name


@given(st.lists(st.lists(st.text("abé", max_size=4), max_size=9), min_size=1, max_size=4))
def test_buckets_number_texts_as_one_table_does(chunks):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_codes, "MOST_CELLS_UNDIVIDED", 0)
        codes, texts = text_codes.encode([pa.array(["x", *chunk], pa.large_string())[1:] for chunk in chunks])
    assert np.append(texts, "")[codes].tolist() == list(itertools.chain(*chunks))
    assert len(set(texts)) == len(texts)


@given(st.lists(st.text("abé\0", max_size=9), min_size=1, unique=True), st.sampled_from(["", "http://é/"]))
def test_buckets_sort_texts_as_one_sort_does(endings, start):
    texts = [start + ending for ending in endings]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text_codes, "TEXTS_PER_SORT", 2)
        order = text_codes.text_order(pa.array(texts, pa.large_string()))
    assert [texts[place] for place in order] == sorted(texts, key=lambda text: (len(text), text))


def test_files_of_the_kinds_that_were_misread(shared):
    folder = shared / "data" / "misread"
    for file in pd.read_csv(folder / "expected.tsv", sep="\t", dtype=str, keep_default_na=False).itertuples():
        words = shlex.split(file.options)
        options = {name[2:]: value == "true" or value for name, value in zip(words[::2], words[1::2], strict=True)}
        try:
            network = read_network(folder / file.file, **options)
        except InputError as error:
            assert file.message_will_do == "true", error
            continue
        facts = network.facts
        assert (str(facts["vertices"]), str(facts["edges"])) == (file.vertices, file.edges), file.file
        assert file.directed in ("", str(facts["directed"]).lower()), file.file
        assert not options or set(links_of(network).values()) != {1}, file.file
