"""Edge lists as people save them."""

import bz2
import gzip
import io
import lzma
import tarfile

import pandas as pd
import pyarrow as pa
import pytest

from pypyip_jax import InputError, read_network
from pypyip_jax.network.readers.tables import splitting
from tests.network.support import links_of, workbook, zipped


@pytest.mark.parametrize(
    "text",
    [
        "source,target,weight\na,b,1.5\nb,c,2000\n",
        "\ufeffSource,Target,Weight\r\na,b,1.5\r\nb,c,2000\r\n",
        "source,target,weight\ra,b,1.5\rb,c,2e3",
        "source\ttarget\tweight\na\tb\t1.5\nb\tc\t2'000\n",
        "source;target;weight\na;b;1,5\nb;c;2.000\n",
        "source;target;weight\na;b;1,5\nb;c;2\u00a0000,0\n",
        'source,target,weight\na,b,1.5\nb,c,"2,000"\n',
        "sep=;\nsource;target;weight\na;b;1,5\nb;c;2000\n",
        "a;b;1,5\nb;c;2000,0\n",
        "source target  weight\n a b 1.5\nb \t c 2000 \n",
        '# a comment\n\nsource , target , weight\n a, b ,1.5\n\n,,\nb, "c",2000\n',
        "# source,target,weight\na,b,1.5\nb,c,2000\n",
        "My survey,,,\n\nsource,target,weight,\na,b,1.5,\nb,c,2000,\n",
        "Links in the first, wet year\nExported:,May\nplant,insect,weight\na,b,1.5\nb,c,2000\n",
        "Who,Who,How much\nsource,target,weight\na,b,1.5\nb,c,2000\n",
        "source,target,weight\n,,kg\na,b,1.5\nb,c,2000\n",
        "source,target,weight\n(name),(name),(kg)\na,b,1.5\nb,c,2000\n",
        "source,target,weight\na,b,1.5\nsource,target,weight\nb,c,2000\n",
        "source target weight\na b 1.5\n# later on, we saw\nb c 2000\n",
        "weight,target,kind,source\n1.5,b,x,a\n2000,c,y,b\n",
        '"","from","to","weight"\n"1","a","b",1.5\n"2","b","c",2000\n',
        '"plant" "insect" "weight"\n"1" "a" "b" 1.5\n"2" "b" "c" 2000\n',
        "weight,to_user,from_user\n1.5,b,a\n2000,c,b\n",
        "id,plant,insect,weight\n1,a,b,1\n2,b,c,2000\n3,b,a,0.5\n4,c,a,0\n",
        "a b {'weight': 1.5, 'kind': 'x y'}\nb c {'weight': 2000}\n",
    ],
)
def test_a_file_as_people_save_it(read, text):
    assert links_of(read(text, weight="weight")) == {("a", "b"): 1.5, ("b", "c"): 2000}


@pytest.mark.parametrize(
    ("encoding", "names"),
    [("utf-16", ["René", "東京"]), ("cp1252", ["Hélène", "François"])],
)
def test_the_encodings_of_excel(read, encoding, names):
    data = "source\ttarget\r\n{}\t{}\r\n".format(*names).encode(encoding)
    for network in read(data), read(data, encoding=encoding):
        assert list(network.names) == sorted(names, key=lambda name: (len(name), name))
        assert "The text is read as" in repr(network)


def tarred(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:bz2") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        bz2.compress,
        lzma.compress,
        lambda data: pa.compress(data, "zstd", asbytes=True),
        lambda data: zipped({"edges.txt": data, "__MACOSX/._edges.txt": b"?"}),
        lambda data: tarred({"net/README.net": b"?", "net/meta.net": b"?", "net/out.net": data}),
    ],
)
def test_a_compressed_file(read, pack):
    assert links_of(read(pack(b"1 2\n2 3\n"))) == {("1", "2"): 1, ("2", "3"): 1}


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("a,b\nb,c\n", 2),
        ("0,1\n1,2\n", 2),
        ("0,1\nann,bo\nbo,cy\n", 2),
        (",0,1\n0,5,7\n1,7,9\n2,9,5\n", 3),
        ("x,y\n1,2\n", 1),
        ("node_1,node_2\na,b\n", 1),
        ("protein1,protein2\na,b\n", 1),
        ("node1,node2\nnode2,node3\n", 2),
        ("a,b,3\nc,d,4\n", 2),
        ("a,b,NA\nb,d,4\n", 2),
        ("#x,#y\n#y,z\n", 2),
        ("#made by hand\n#in May\n1 2\n2 3\n", 2),
        ("a,source\nsource,target\ntarget,a\n", 3),
        ("1 2 0,5\n2 3 0,5\n", 2),
        ("Ann Lee,Bo Chan\nBo Chan,Cy Day\n", 2),
    ],
)
def test_a_header_is_told_from_a_link(read, text, edges):
    network = read(text)
    assert network.facts["edges"] == edges
    assert "header" in repr(network)


@pytest.mark.parametrize("first", ["plant,insect", "0,1", "v1,v2"])
def test_a_first_row_that_could_be_either_needs_the_option(read, first):
    text = f"{first}\n7,v8\nv7,9\n"
    with pytest.raises(InputError, match=r"Line 1 .* may be a header or a link.*--no-header"):
        read(text)
    assert [read(text, header=header).facts["edges"] for header in (True, False)] == [2, 3]


def test_the_decimal_mark_decides_a_doubtful_number(read):
    for text, readings in ("a;b;1,234\n", [1234, 1.234]), ("a;b;1.234\n", [1.234, 1234]):
        with pytest.raises(InputError, match=r"Line 1 .* fraction or thousands.*--decimal"):
            read(text, weight=True)
        assert [links_of(read(text, weight=True, decimal=mark))["a", "b"] for mark in ".,"] == readings


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("# only a comment\n\n", {}, "is empty"),
        (",,\n,,\n", {}, "is empty"),
        ("source,target\n", {}, "no links"),
        ("source,target\na,a\n", {"self_loops": False}, "no links"),
        ("source,target\na,b\n\nc\n", {}, "Line 4 has no target"),
        ("# note\nsource,target\na,b\nc,d,e\n", {}, "Line 4 has more fields"),
        ("a b\nb New York\n", {}, "Line 2 has more fields"),
        ('source,target\na,"b\nc,d\n', {}, "Line 2 opens a quote"),
        ("source,target\na,b\n# one, two\n", {}, "Line 3 may be a comment or a link"),
        ("source,target,w\nname,name,kg\na,b,1\n", {}, "Line 2 .* may be units"),
        ("a\nb\n", {}, "has one field"),
        ("source,target,w\na,b,1\nb,c,heavy\n", {"weight": "w"}, "Line 3 .* 'heavy', which is not a finite number"),
        ("source,target,w\na,b,inf\n", {"weight": "w"}, "not a finite number"),
        ("source,target,w\na,b,\n", {"weight": "w"}, "Line 2 has no weight"),
        ("source,target,w\na,b,1\n", {"weight": "size"}, "no column .*'size'.* source, target, w"),
        ("source,target\nRené,b\n".encode("latin-1"), {"encoding": "utf-8"}, "cannot be read as 'utf-8'"),
        ("source,target\na\0,b\n", {}, "Line 2 holds a NUL"),
        ("a,b\n", {"separator": ",,"}, "one character"),
        (gzip.compress(b"1 2\n2 3\n")[:-9], {}, "cannot be read as a compressed file"),
        (zipped({"a.csv": "1,2", "b.csv": "1,2"}), {}, "archive of 2 files"),
        (b"PAR1\x15 damaged PAR1", {}, "cannot be read as Parquet"),
        (workbook(May=[[1, 2]], June=[[1, 2]]), {}, "several sheets.*May, June.*--sheet"),
        (workbook(May=[[1, 2]]), {"sheet": "June"}, "no sheet 'June'"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


@pytest.mark.parametrize("line", range(148, 153))
def test_a_long_row_is_seen_wherever_a_chunk_starts(read, monkeypatch, line):
    monkeypatch.setattr(splitting, "CHUNK_ROWS", 150)
    with pytest.raises(InputError, match=f"Line {line} has more fields"):
        read("1,2\n" * (line - 1) + "1,2,3,4\n1,2\n")


def test_a_missing_file_a_folder_or_another_format(read, tmp_path):
    with pytest.raises(InputError, match=r"There is no file.*name a dataset: lesmis"):
        read_network("lesmiss")
    with pytest.raises(InputError, match="cannot be read"):
        read_network(tmp_path)
    with pytest.raises(InputError, match="format that cannot be read"):
        read("digraph { a -> b }", "graph.dot")


def test_two_spellings_of_one_name(read):
    assert "'Bo' and 'bo.' are different" in repr(read("source,target\nBo,bo.\n"))
    assert list(read("source,target\n1,2.0\n2,3.0\n").names) == ["1", "2", "3"]
    assert list(read("source,target\nRené,Bo\nRene\u0301,Zoe\u0308\n").names) == ["Bo", "René", "Zoe\u0308"]


@pytest.mark.parametrize("top", ["% bip unweighted\n", "userId movieId\n"])
def test_sides_that_are_numbered_apart(read, top):
    assert list(read(top + "1 1\n2 1\n").second_side) == [False, False, True]


@pytest.mark.parametrize("text", ["% asym\n2 1\n", "# Directed graph: x\n2 1\n", "Source,Target,Type\n2,1,Directed\n"])
def test_a_stated_direction(read, text):
    assert links_of(read(text)) == {("2", "1"): 1}
    assert links_of(read(text, directed=False)) == {("1", "2"): 1}


def test_the_sheet_of_a_workbook(read):
    sheets = {"About": [["A survey"]], "May": [["from", "to"], [1, "007"]]}
    assert links_of(read(workbook(**sheets))) == {("1", "007"): 1}
    assert links_of(read(workbook(**sheets, Edges=[[3, 4]]))) == {("3", "4"): 1}
    assert links_of(read(workbook(**sheets, June=[[3, 4]]), sheet="june")) == {("3", "4"): 1}


def test_published_files(shared):
    folder = shared / "data" / "formats"
    for file in pd.read_csv(folder / "expected.tsv", sep="\t").itertuples():
        facts = read_network(folder / file.file).facts
        edges = file.edges_if_directed if facts["directed"] else file.edges_if_undirected
        assert (facts["vertices"], facts["edges"]) == (file.vertices, edges), file.file
        assert file.directed in ("unstated", str(facts["directed"]).lower()), file.file
