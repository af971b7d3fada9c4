"""Adjacency and incidence matrices as people save them."""

import pytest

from pypyip_jax import InputError
from tests.network.support import links_of, workbook

VISITS = {("rose", "bee"): 2, ("iris", "bee"): 1, ("lily", "fly"): 1, ("lily", "moth"): 3}


@pytest.mark.parametrize(
    "text",
    [
        "plant,bee,fly,moth\nrose,2,,0\nlily,0,1,3\niris,1,0,0\n",
        ";bee;fly;moth\nrose;2,0;-;NA\nlily;;x;3\niris;X;;\n",
        '"bee" "fly" "moth"\n"rose" 2 0 0\n"lily" 0 1 3\n"iris" 1 0 0\n',
        "Visits in May\nSite,Ashu\n\n,bee,fly,moth\nrose,2\n\nlily,,1,3\niris,1\n",
        ",Stinging,Others,\nplant,bee,fly,moth\nrose,2,0,0\nlily,0,1,3\niris,1,0,0\n",
        "order,Hym,Dip,Lep\nplant,bee,fly,moth\nrose,2,0,0\nlily,0,1,3\niris,1,0,0\n",
        "plant,bee,fly,moth\n,visits,visits,visits\nrose,2,0,0\nlily,0,1,3\niris,1,0,0\n",
        "plant,bee,fly,moth,Total\nrose,2,0,0,2\nlily,0,1,3,4\niris,1,0,0,1\nTotal,3,1,3,7\n",
        "plant,bee,fly,moth,colour\nrose,2,0,0,red\nlily,0,1,3,white\niris,1,0,0,blue\n",
        "plant,bee,fly,moth\n,-,-,-\nrose,2,0,0\nlily,0,1,3\niris,1,0,0\n",
        workbook(
            Visits=[
                [],
                [None, "Visits to flowers, 2020"],
                [],
                [None, None, "bee ", "fly", None, "moth"],
                [None, "rose", 2],
                [],
                [None, " lily", None, 1.0, None, "3"],
                [None, "iris", True],
            ]
        ),
    ],
    ids=range(11),
)
def test_an_incidence_matrix(read, text):
    network = read(text, weight=True)
    assert links_of(network) == VISITS
    assert list(network.names[network.second_side]) == ["bee", "fly", "moth"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n", "abc"),
        ("name,c,a,b\nb,1,1,-\na,,-,1\nc,-,,1\nSource: a survey\n", "abc"),
        ("a,b,c\n0,1,0\n1,0,1\n0,1,0\n", "abc"),
        ("a,0,1,0\nb,1,0,1\nc,0,1,0\n", "abc"),
        (",0,1,2\n0,0,1,0\n1,1,0,1\n2,0,1,0\n", "012"),
        ("0,1,2\n0,1,0\n1,0,1\n0,1,0\n", "012"),
        ("0,1,0\n1,0,1\n0,1,0\n", "123"),
        (",X1,X2,X3\n1,0,1,0\n2,1,0,1\n3,0,1,0\n", "123"),
        ("0,1,2,3,4\n1,0,1,0,0\n2,1,0,1,0\n3,0,1,0,0\n4,0,0,0,0\n", "123"),
        ("0 5 0\n5 0 2\n0 2 0\n", "123"),
        ("0.0e+00 1.0e+00 0.0e+00\n1.0e+00 0.0e+00 1.0e+00\n0.0e+00 1.0e+00 0.0e+00\n", "123"),
    ],
)
def test_an_adjacency_matrix(read, text, names):
    assert links_of(read(text)) == {(names[0], names[1]): 1, (names[1], names[2]): 1}


@pytest.mark.parametrize(
    ("text", "sides"),
    [
        (",the,from,to,of\nmail,0,4,1,0\nnews,2,0,0,1\n", [2, 4]),
        ("0,1,0,1,1\n1,0,1,0,0\n", [2, 5]),
        ("site,sp1,sp2,sp3\n1,0,1,1\n2,1,0,0\n7,1,1,0\n", [3, 3]),
        ("plant,2019,2020,2021,2022\nrose,0,4,1,0\nlily,2,0,0,1\n", [2, 4]),
        ("plant,bee,fly\nrose,1,0\nlily,0,1\niris,1,1\n", [3, 2]),
    ],
)
def test_the_sides_of_a_matrix_with_unusual_names(read, text, sides):
    second_side = read(text).second_side
    assert [(~second_side).sum(), second_side.sum()] == sides


def test_names_in_the_last_column(read):
    assert (
        links_of(read("moth,fly,bee,plant\n0,0,2,rose\n3,1,0,lily\n0,0,1,iris\n", layout="matrix", weight=True))
        == VISITS
    )


def test_two_columns_of_names_need_the_layout(read):
    text = "genus,species,bee,fly,moth\nRosa,alba,2,0,0\nRosa,nana,0,1,0\nIris,alba,0,0,1\n"
    with pytest.raises(InputError, match=r"edge list.*or a matrix.*--layout"):
        read(text)
    assert ("Rosa nana", "fly") in links_of(read(text, layout="matrix"))
    assert ("Rosa", "nana") in links_of(read(text, layout="edges"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("plant,bee,fly,moth\nrose,1,0,1\nlily,0,1,1\niris,1,0,many\n", "'iris', column 'moth' .* 'many'"),
        ("bee,fly,moth,wasp\n2,0,0,1\n0,3,1,0\n0,0,4,2\n", "edge list.*or a matrix"),
        ("plant,bee,fly,moth\nrose,1,0,1\nTotal,1,1,0\n", "'Total', which is not the sum"),
        ("plant,bee,fly,bee\nrose,1,0,1\nlily,0,1,0\n", "More than one column .* 'bee'"),
        ("plant,bee,fly,moth\nrose,1,0,1\n,0,1,0\nlily,0,1,0\n", "Line 3 .* has no name"),
        (",a,b,c\na,1,.2,.3\nb,.2,1,.4\nc,.3,.4,1\n", "Nearly every entry"),
    ],
)
def test_a_bad_matrix_names_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
