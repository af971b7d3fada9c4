import csv
import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pypyip_jax import InputError, read_network


def links_of(network):
    return {
        (network.names[source], network.names[target]): weight
        for links in network.layers.values()
        for (source, target), weight in links.todok().items()
    }


@pytest.fixture
def read(tmp_path):
    def read(text, name="edges.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_network(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight\na,b,1.5\nb,c,2\n",
        "\ufeffSource,Target,Weight\r\na,b,1.5\r\nb,c,2\r\n",
        "source,target,weight\ra,b,1.5\rb,c,2",
        "source\ttarget\tweight\na\tb\t1.5\nb\tc\t2\n",
        "source;target;weight\na;b;1,5\nb;c;2\n",
        "sep=;\nsource;target;weight\na;b;1,5\nb;c;2\n",
        "source target  weight\n a b 1.5\nb   c 2 \n",
        '# a comment\n\nsource , target , weight\n a, b ,1.5\n\n,,\nb,"c",2\n',
        "My survey,,,\n\nsource,target,weight,\na,b,1.5,\nb,c,2,\n",
        "source target weight\na b 1.5\n# later on\nb c 2\n",
        "weight,target,kind,source\n1.5,b,x,a\n2,c,y,b\n",
        '"","from","to","weight"\n"1","a","b",1.5\n"2","b","c",2\n',
        "plant,insect,weight\na,b,1\nb,c,2\nb,a,0.5\nc,a,0\n",
    ],
)
def test_a_file_as_people_save_it(read, text):
    assert links_of(read(text, weight="weight")) == {("a", "b"): 1.5, ("b", "c"): 2}


def test_a_compressed_file(read):
    assert links_of(read(gzip.compress(b"1 2\n2 3\n"), "edges.txt.gz")) == {("1", "2"): 1, ("2", "3"): 1}


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("a,b\nb,c\n", 2),
        ("0,1\n2,3\n", 2),
        ("x,y\n1,2\n", 1),
        ("node_1,node_2\na,b\n", 1),
        ("a,b,3\nc,d,4\n", 2),
        ("#x,#y\n#y,z\n", 2),
    ],
)
def test_a_header_is_told_from_a_link(read, text, edges):
    assert read(text).facts["edges"] == edges


def test_a_first_row_that_could_be_either_needs_the_option(read):
    text = "plant,insect\nrose,bee\nrose,fly\n"
    with pytest.raises(InputError, match=r"Line 1 .* may be a header or a link.*--no-header"):
        read(text)
    assert [read(text, header=header).facts["edges"] for header in (True, False)] == [2, 3]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("# only a comment\n\n", {}, "is empty"),
        ("source,target\n", {}, "no links"),
        ("source,target\na,a\n", {"self_loops": False}, "no links"),
        ("source,target\na,b\n\nc\n", {}, "Line 4 .* has no target"),
        ("# note\nsource,target\na,b\nc,d,e\n", {}, "Line 4 .* has 3 fields"),
        ('source,target\na,"b\nc,d\n', {}, "quote"),
        ("a\nb\n", {}, "has one field"),
        ("source,target,w\na,b,1\nb,c,heavy\n", {"weight": "w"}, "Line 3 .* 'heavy', which is not a finite number"),
        ("source,target,w\na,b,inf\n", {"weight": "w"}, "not a finite number"),
        ('source,target,w\na,b,"1,234"\n', {"weight": "w"}, "'1,234'"),
        ("source,target,w\na,b,\n", {"weight": "w"}, "Line 2 .* has no weight"),
        ("source,target,w\na,b,1\n", {"weight": "size"}, "no column 'size'.* source, target, w"),
        ("source,target\nRené,b\n".encode("latin-1"), {}, "not UTF-8"),
        ("plant,bee,fly,moth\nrose,1,0,1\nlily,0,1,1\niris,1,1,n/a\n", {}, "'iris', column 'moth' .* 'n/a'"),
        ("plant,bee,fly,moth\nrose,1,0,1\nTotal,1,0,1\n", {}, "last row, 'Total'"),
        ("plant,bee,fly,note\nrose,1,0,red\nlily,0,1,white\n", {}, "edge list.*or a matrix"),
        ("0,1,0,1,1\n1,0,1,0,0\n", {}, "edge list.*or a matrix"),
    ],
)
def test_bad_input_names_its_cause(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_a_missing_file_or_a_folder(tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read_network(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="cannot be read"):
        read_network(tmp_path)


def test_another_format_is_not_taken_for_an_edge_list(read):
    with pytest.raises(InputError, match="not a CSV or TSV"):
        read("*Vertices 2\n1 2\n", "pajek.net")


def test_whole_numbers_name_one_vertex_unless_the_sides_are_numbered_apart(read):
    assert list(read("source,target\n1,2.0\n2,3.0\n").names) == ["1", "2", "3"]
    assert read("% bip unweighted\n1 1\n2 1\n").facts["vertices"] == 3


def test_a_matrix_with_names(read):
    assert links_of(read(",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n")) == {("a", "b"): 1, ("b", "c"): 1}
    incidence = read("plant,bee,fly,moth\nrose,2,,0\nlily,0,1,3\n", weight=True)
    assert links_of(incidence) == {("rose", "bee"): 2, ("lily", "fly"): 1, ("lily", "moth"): 3}
    assert incidence.two_mode


NAMES = st.sampled_from(
    ["007", "7", "NA", "nan", "None", "1e3", "9007199254740993", "東京", "a,b", 'say "hi"', "=1+1", "a b", "#x"]
)


@given(st.lists(st.tuples(NAMES, NAMES, st.sampled_from([0.1, 0.2, 0.7, 1e9])), min_size=1, max_size=12), st.data())
def test_names_survive_and_the_order_of_rows_does_not_matter(tmp_path_factory, rows, data):
    def through_a_file(rows):
        path = tmp_path_factory.getbasetemp() / "property.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("source", "target", "weight"), *rows])
        return read_network(path, weight="weight")

    network, shuffled = through_a_file(rows), through_a_file(data.draw(st.permutations(rows)))
    assert set(network.names) == {name for row in rows for name in row[:2]}
    assert list(network.names) == list(shuffled.names)
    assert links_of(network) == links_of(shuffled)
