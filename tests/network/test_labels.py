import gzip
import unicodedata

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pypyip_jax as pp
from pypyip_jax import InputError
from pypyip_jax.inference.problem import pose
from tests.fits import made_up

PATH = [("a", "=b"), ("=b", 7), (7, "d")]
WORDS = "ann bob cy dee eve fay gus hal NA José kim lou".split()  # noqa: SIM905
TEAMS = ["red"] * 5 + ["blue"] * 4 + ["green"] * 3
SHUFFLE = [7, 2, 11, 0, 5, 9, 1, 10, 4, 8, 3, 6]
NAMES = {"words": WORDS, "from 0": list(range(12)), "from 1": list(range(1, 13))}


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "labels.csv").write_text(text, encoding="utf-8")
        return tmp_path / "labels.csv"

    return save


def held(known, network=PATH):
    [problem] = pose(network, [pp.model.Paper()], known=known)
    places = zip(problem.network.names, problem.held, strict=True)
    return {name: problem.held_names[place] for name, place in places if place >= 0}


def ring(names=WORDS):
    return nx.cycle_graph(names)


def lines(row, names=WORDS, labels=TEAMS, top=""):
    """A row for each vertex, out of order. `place` counts the rows from 0, and `number` from 1."""
    rows = (
        row.format(
            name=names[vertex], label=labels[vertex], place=place, number=place + 1, vertex=vertex, parity=place % 2
        )
        for place, vertex in enumerate(SHUFFLE)
    )
    return "\n".join([top] * bool(top) + list(rows)) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        "a,x\n=b,y\n7,x\n",
        "vertex,community,confidence\na,x,1\n'=b,y,1\n7,x,1\nd,,\n",
        "My groups;\nGroup;Name\nx;a\ny;=b\nx;7\n",
        "species,family\na,x\n=b,y\n7.0,x\n",
        "a,x,1\n=b,y,1\n7,x,1\n",
        "who,colour,degree\na,x,1\n=b,y,2\n7,x,2\n",
        "a x 0.5\n=b y 0.9\n7 x 1\n",
    ],
)
def test_a_few_labels_as_people_save_them(saved, text):
    assert held(saved(text)) == {"a": "x", "=b": "y", 7: "x"}


TABLES = {
    "plain": ("", "{name},{label}"),
    "label first": ("", "{label}\t{name}"),
    "unusual titles": ("who,colour", "{name},{label}"),
    "pandas": (",vertex,label", "{place},{name},{label}"),
    "pandas with unusual titles": (",who,colour", "{place},{name},{label}"),
    "pandas after sorting": (",who,colour", "{vertex},{name},{label}"),
    "pandas twice": (",Unnamed: 0,node,team", "{place},{place},{name},{label}"),
    "pandas without titles": (",0,1", "{place},{name},{label}"),
    "pandas without titles or index": ("0,1", "{name},{label}"),
    "pandas without a header": ("", "{place},{name},{label}"),
    "a Series": (",0", "{name},{label}"),
    "write.csv": ('"","node","group"', '"{number}","{name}","{label}"'),
    "write.csv of a vector": ('"","x"', '"{name}","{label}"'),
    "write.table": ('"who" "colour"', '"{number}" "{name}" "{label}"'),
    "write.table without quotes": ("node\tgroup", "{number}\t{name}\t{label}"),
    "Gephi": ("Id,Label,modularity_class", "{name},{name},{label}"),
    "Gephi with display names": ("Id,Label,timeset,Degree,modularity_class", "{name},Dr {name},,2,{label}"),
    "Gephi with its own ids": ("Id,Label,Faction", "n{place},{name},{label}"),
    "full names": ("id,full name,office", "{name},Dr {name},{label}"),
    "Gephi without names": ("Id,Label,timeset,Office", "{name},,,{label}"),
    "a figure after the label": ("who,team,floor", "{name},{label},{parity}"),
    "a confidence first": ("vertex,share,colour", "{name},0.{number}5,{label}"),
    "a caption": ("Our teams\nExported: today\nname;team", "{name};{label}"),
}


@pytest.mark.parametrize("labels", [TEAMS, [str(TEAMS.index(team) // 4) for team in TEAMS]], ids=["text", "numbers"])
@pytest.mark.parametrize("names", NAMES.values(), ids=NAMES)
@pytest.mark.parametrize(("top", "row"), TABLES.values(), ids=TABLES)
def test_the_right_columns_are_found(saved, top, row, names, labels):
    assert held(saved(lines(row, names, labels, top)), ring(names)) == dict(zip(names, labels, strict=True))


@pytest.mark.parametrize("names", NAMES.values(), ids=NAMES)
def test_tables_in_memory_and_as_parquet(tmp_path, names):
    table = pd.DataFrame({"who": names, "colour": TEAMS}).iloc[SHUFFLE].reset_index(drop=True)
    gephi = pd.DataFrame({"Id": names, "Label": names, "modularity_class": TEAMS})
    table.to_parquet(tmp_path / "labels.parquet")
    (tmp_path / "labels.csv.gz").write_bytes(gzip.compress(table.to_csv().encode()))
    forms = [table, table.set_index("who"), table.reset_index(), table.assign(share=0.5).set_index("who"), gephi]
    for form in *forms, table[["colour", "who"]], tmp_path / "labels.parquet", tmp_path / "labels.csv.gz":
        assert held(form, ring(names)) == dict(zip(names, TEAMS, strict=True))


@given(st.permutations(range(5)), st.sampled_from(list(NAMES.values())), st.booleans(), st.booleans())
def test_shuffled_columns_give_the_labels_or_a_message(tmp_path_factory, order, names, header, index):
    columns = {"who": names, "colour": TEAMS, "age": np.arange(12) * 5 % 12, "share": np.linspace(0, 1, 12), "ok": 1}
    path = tmp_path_factory.mktemp("labels") / "labels.csv"
    pd.DataFrame(columns).iloc[SHUFFLE, order].to_csv(path, header=header, index=index)
    places = {"vertex": order.index(0) + 1 + index, "label": order.index(1) + 1 + index}
    try:
        found = held(path, ring(names))
    except InputError as error:
        assert "-column" in str(error)
        found = held(pp.LabelTable(path, **places, header=header), ring(names))
    assert found == dict(zip(names, TEAMS, strict=True))


@pytest.mark.parametrize("top", ["", "name team"])
@pytest.mark.parametrize("words", [("Team Red", "Team Blue"), ("Mr Hi", "Officer"), ("Team 1", "Team 2")])
def test_labels_of_several_words(saved, top, words):
    labels = [words[vertex % 2] for vertex in range(12)]
    assert held(saved(lines("{name} {label}", WORDS, labels, top)), ring()) == dict(zip(WORDS, labels, strict=True))


@pytest.mark.parametrize("names", NAMES.values(), ids=NAMES)
@pytest.mark.parametrize("cuts", [[5, 9], [6], [1, 3], [3, 6, 9]])
@pytest.mark.parametrize(
    "line",
    [
        lambda _, members: " ".join(map(str, members)),
        lambda _, members: ",".join(map(str, members)),
        lambda _, members: str(members),
        lambda place, members: f"Community {place}: {', '.join(map(str, members))}",
        lambda place, members: "\t".join(map(str, [f"team{place}", *members])),
    ],
)
def test_one_community_on_each_line(saved, names, cuts, line):
    communities = [[names[vertex] for vertex in part] for part in np.split(SHUFFLE, cuts)]
    found = pd.Series(held(saved("\n".join(map(line, range(9), communities, strict=False))), ring(names)))
    assert {frozenset(members) for members in found.groupby(found).groups.values()} == set(map(frozenset, communities))


@pytest.mark.parametrize("mark", ["NA", "nan", "NaN", "#N/A", "NULL", "<NA>", ""])
def test_a_missing_value_is_no_label_but_may_be_a_name(saved, mark):
    text = f"NA,red\nann,{mark}\nbob,{mark}\ncy,blue\n"
    table = pd.DataFrame([row.split(",") for row in text.split()])
    assert held(saved(text), ring()) == held(table, ring()) == {"NA": "red", "cy": "blue"}


@pytest.mark.parametrize(("own", "other"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_names_match_in_either_unicode_form(saved, own, other):
    name, spelt = (unicodedata.normalize(form, "José") for form in (own, other))
    for known in saved(f"{spelt},x\nann,y\n"), {spelt: "x", "ann": "y"}:
        assert held(known, [(name, "ann")]) == {name: "x", "ann": "y"}


def test_whole_numbers_match_as_r_and_pandas_write_them(saved):
    assert held(saved("1e+05,x\n7.0,y\n0.000e+00,y\n"), [(100_000, 7), (7, 0)]) == {100_000: "x", 7: "y", 0: "y"}


@pytest.mark.parametrize("first", ["anne,red", "anne,violet", "zzz,violet", "anne,1"])
def test_a_misspelt_first_row_does_not_vanish(saved, first):
    path = saved(f"{first}\nbob,red\ncy,blue\n")
    with pytest.raises(InputError, match=f"no vertex '{first.split(',')[0]}'.*--label-header"):
        held(path, ring())
    assert held(pp.LabelTable(path, header=True), ring()) == {"bob": "red", "cy": "blue"}


def test_a_vertex_may_have_the_name_of_a_title(saved):
    for top in "", "name,team\n":
        assert held(saved(f"{top}name,x\nid,y\n"), [("name", "id")]) == {"name": "x", "id": "y"}


IN_ORDER = "".join(f'"{place + 1}","{team}"\n' for place, team in enumerate(TEAMS))
DOUBTS = {
    "two attributes": (
        lines("{name},{label},{parity}th", top="name,colour,floor"),
        WORDS,
        r"--label-column\): colour \(blue, red.*floor",
        {"label": "Colour"},
    ),
    "two kinds of id": (
        lines("{place},{name},{label}", range(12), top="Id,Label,modularity_class"),
        range(12),
        r"--vertex-column\): Id .*Label",
        {"vertex": "Label"},
    ),
    "names that do not match": (
        lines("{name},Dr {name},{label}", range(12), top=",name,colour"),
        range(12),
        "Only the row numbers",
        {"vertex": 1},
    ),
}


@pytest.mark.parametrize(("text", "names", "message", "options"), DOUBTS.values(), ids=DOUBTS)
def test_a_doubt_names_the_option_that_decides(saved, text, names, message, options):
    with pytest.raises(InputError, match=message):
        held(saved(text), ring(names))
    assert held(pp.LabelTable(saved(text), **options), ring(names)) == dict(zip(names, TEAMS, strict=True))


def test_words_that_may_be_one_label_or_two_columns(saved):
    path = saved("ann Team Red\nbob Team Blue\ncy Club Red\n")
    with pytest.raises(InputError, match="'rest' takes all"):
        held(path, ring())
    assert held(pp.LabelTable(path, label="rest"), ring()) == {"ann": "Team Red", "bob": "Team Blue", "cy": "Club Red"}
    assert held(pp.LabelTable(path, label=3), ring()) == {"ann": "Red", "bob": "Blue", "cy": "Red"}


def test_communities_of_two(saved):
    path, names = saved("0 1\n2 3\n"), range(4)
    with pytest.raises(InputError, match="--label-layout"):
        held(path, ring(names))
    assert held(pp.LabelTable(path, layout="vertices"), ring(names)) == {0: "1", 2: "3"}
    for source in path, pd.DataFrame([[0, 1], [2, 3]]):
        assert held(pp.LabelTable(source, layout="communities"), ring(names)) == {0: 0, 1: 0, 2: 1, 3: 1}


def test_communities_under_a_header(saved):
    text = "community,members\nred,ann,bob,cy\nblue,dee,eve\n"
    assert held(saved(text), ring()) == {"ann": "red", "bob": "red", "cy": "red", "dee": "blue", "eve": "blue"}
    with pytest.raises(InputError, match="Both columns list vertices"):
        held(saved("red,blue\nann,bob\ncy,dee\n"), ring())


def test_a_few_numbered_vertices_with_numbered_labels(saved):
    for text in "0,1\n33,2\n", "0,1,0.9\n33,2,0.8\n", ",who,side\n0,0,1\n1,33,2\n":
        assert held(saved(text), ring(range(34))) == {0: "1", 33: "2"}
    with pytest.raises(InputError, match="--label-layout"):
        held(saved("0,1,10\n33,2,20\n"), ring(range(34)))


def test_an_index_of_numbers_names_the_vertices_if_no_column_does():
    table = pd.DataFrame({"community": TEAMS, "confidence": 0.5})
    assert held(table, ring(range(12))) == dict(enumerate(TEAMS))


def test_rows_counted_from_one_are_not_vertices_counted_from_zero(saved):
    path = saved('"","x"\n' + IN_ORDER)
    assert held(path, ring(range(1, 13))) == dict(enumerate(TEAMS, 1))
    fit = made_up(ring(range(12)), np.arange(12) // 6)
    with pytest.raises(InputError, match="counts from 1, but the network's vertices count from 0"):
        fit.score(path)
    assert fit.score(pp.LabelTable(path, vertex="1"))["vertices"] == 11


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A,x\n7,x\n", "no vertex 'A'"),
        ("vertex,label\n", "names a vertex"),
        ("a,x\na,y\n", "two labels"),
        ("", "No row has both"),
        ("x\ny\nx\ny\n", "No row has both"),
        (",name\n0,a\n1,d\n", "No column is plainly"),
        ("name,team\na,x\nd,Red, dark\n", "Line 3 has more fields"),
        ("a,x\n,y\n", "no vertex ''"),
        ("name,label\nA,x\nd,y\n", "no vertex 'A'"),
    ],
)
def test_mistakes_in_labels(saved, text, message):
    with pytest.raises(InputError, match=message):
        held(saved(text))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "colour"}, "no one column 'colour'.*team"),
        ({"vertex": 1, "label": "name"}, "a column of their own"),
        ({"layout": "edges"}, "'vertices' or 'communities'"),
        ({"side": "user"}, "needs two-mode data"),
        ({"encoding": "no such"}, "--label-encoding"),
    ],
)
def test_mistakes_in_options(saved, options, message):
    with pytest.raises(InputError, match=message):
        held(pp.LabelTable(saved("name,team\na,x\n"), **options))


def test_the_encoding_and_the_separator_can_be_stated(tmp_path):
    (tmp_path / "labels.txt").write_bytes("Жук:x\nann:y\n".encode("cp1251"))
    table = pp.LabelTable(tmp_path / "labels.txt", encoding="cp1251", separator=":")
    assert held(table, [("Жук", "ann")]) == {"Жук": "x", "ann": "y"}


def test_labels_in_a_workbook_that_also_holds_the_links(tmp_path):
    for title in "Labels", "Taxonomy":
        with pd.ExcelWriter(tmp_path / f"{title}.xlsx") as workbook:
            pd.DataFrame([("a", "d")]).to_excel(workbook, sheet_name="edges", index=False, header=False)
            pd.DataFrame([("a", "x")]).to_excel(workbook, sheet_name=title, index=False, header=False)
    with pytest.raises(InputError, match="--label-sheet"):
        held(tmp_path / "Taxonomy.xlsx")
    assert held(tmp_path / "Labels.xlsx") == held(pp.LabelTable(tmp_path / "Taxonomy.xlsx", sheet="taxonomy"))
    assert held(tmp_path / "Labels.xlsx") == {"a": "x"}


def test_a_vertex_in_two_sets_is_refused():
    with pytest.raises(InputError, match="'a' two labels"):
        held([{"a", "d"}, {"a", 7}])


ODD = ["# 5 Main St", "+44 20", "=1+1", "'=2", "007", "NA", "a,b", 'c"d', " e", ("t", 1), 2**63 - 1, "_x0041_", "a\x01"]
RATINGS = pd.DataFrame({"user": [0, 0, 1, 1, 2, 2], "item": [0, 1, 1, 2, 2, 3]})
EXPORTED = {"odd": ring(ODD), "numbers": ring(range(9)), "two-mode": RATINGS, "matrix": np.ones((3, 4)) - np.eye(3, 4)}


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
@pytest.mark.parametrize("communities", [1, 3, 99])
@pytest.mark.parametrize("network", EXPORTED.values(), ids=EXPORTED)
def test_exports_read_back(tmp_path, network, communities, suffix):
    options = {"weight": True} if isinstance(network, np.ndarray) else {}
    labels = np.arange(len(pp.read_network(network, **options).names)) % communities
    fit = made_up(network, labels, [[labels, labels[::-1]]], **options)
    fit.export(path := tmp_path / f"labels{suffix}")
    assert {name: int(label) for name, label in held(path, fit.network).items()} == fit.labels.to_dict()


@pytest.fixture(scope="module")
def ratings():
    """Users 0 to 2 and items 0 to 3, and the titles of the sides."""
    network = pp.read_network(RATINGS)
    return network, network.names[0][0], network.names[-1][0]


def test_labels_for_one_side(saved, ratings):
    network, user, item = ratings
    users = {(user, 0): "x", (user, 1): "y", (user, 2): "x"}
    assert held(saved(f"{user},age\n0,x\n1,y\n2,x\n"), network) == users
    assert held(pd.Series(list("xyx")).rename_axis(f"{user}_id"), network) == users
    assert held({("source", 0): "x", ("source", "1"): "y", (user, 2): "x"}, network) == users
    assert held(saved("0,x\n1,y\n2,x\n3,y\n"), network) == {(item, name): "xy"[name % 2] for name in range(4)}
    with pytest.raises(InputError, match=f"either side.*side='{user}'.*--label-side"):
        held(saved("0,x\n1,y\n2,x\n"), network)
    assert held(pp.LabelTable(saved("0,x\n1,y\n2,x\n"), side=user), network) == users
    with pytest.raises(InputError, match=f"'{user}' or '{item}', not 'film'"):
        held(pp.LabelTable(saved("0,x\n"), side="film"), network)


def test_a_column_may_give_each_names_side(saved, ratings):
    network, user, item = ratings
    text = f"side,vertex,colour\n{user},0,x\n{item},0,y\n{item},3,x\n"
    assert held(saved(text), network) == {(user, 0): "x", (item, 0): "y", (item, 3): "x"}
