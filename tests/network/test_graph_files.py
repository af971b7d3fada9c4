"""GraphML, GEXF, GML, Pajek and MatrixMarket, in the dialects of the programs that write them."""

import pytest

from pypyip_jax import InputError
from tests.network.support import links_of

MIXED = {
    "GraphML": """<graphml><key id="n" for="node" attr.name="name"/><key id="p" for="node" attr.type="vector_float"/>
        <key id="w" for="edge" attr.name="weight"><default>1</default></key><graph edgedefault="directed">
        <node id="n0"><data key="n">a</data></node><node id="n1"><data key="n">b</data></node>
        <node id="n2"><data key="p">1, 2</data><data key="n">c</data></node>
        <edge source="n0" target="n1"><data key="w">2</data></edge><edge source="n1" target="n2" directed="false"/>
        </graph></graphml>""",
    "yEd": """<graphml xmlns:y="y"><key id="w" for="edge" attr.name="Weight"/><graph edgedefault="undirected">
        <node id="n0"><data key="g"><y:ShapeNode><y:NodeLabel>a</y:NodeLabel></y:ShapeNode></data><graph>
        <node id="n0::n0"><data key="g"><y:NodeLabel>b</y:NodeLabel></data></node></graph></node>
        <node id="n1"><data key="g"><y:NodeLabel>c</y:NodeLabel></data></node>
        <edge source="n0" target="n0::n0" directed="true"><data key="w">2</data></edge>
        <edge source="n1" target="n0::n0"><data key="w">1</data></edge></graph></graphml>""",
    "GEXF": """<?xml version="1.0"?><gexf xmlns="http://www.gephi.org/gexf"><graph><nodes><node id="7" label="a"/>
        <node id="8" label="b"/><node id="c"/></nodes><edges><edge source="7" target="8" type="directed" weight="2"/>
        <edge source="8" target="c"/></edges></graph></gexf>""",
    "GML": """Creator "x"\ngraph [ directed 1\nnode [ id 5 label "a"\n_pos "1, 2" ] node [ id 6 label "b" ]
        node [ id 7 label "c" ] edge [ source 5 target 6 value 1 ] edge [ source 5 target 6 value 1 ]
        edge [ source 6 target 7 value 1 ] edge [ source 7 target 6 value 1 ] ]""",
    "Pajek": '% note\n*Network x\n*Vertices 3\n1 "a" 0.1 0.2\n3 c\n2 "b"\n*Arcs\n1 2 2 c Red\n*Edges\n2 3 c Blue\n',
    "Pajek lists": "*Partition p\n*Vertices 3\n1\n1\n2\n*Vertices 3\n1 a\n2 b\n3 c\n*Arcslist\n1 2 2\n*Edgeslist\n3 2",
    "Pajek matrix": "*vertices 3\n1 a\n2 b\n3 c\n*matrix\n0 2 0\n0 0 1\n0 1 0\n",
    "Gephi": "Source,Target,Type,Weight\na,b,Directed,2\nb,c,Undirected,1\n",
}


@pytest.mark.parametrize("text", MIXED.values(), ids=MIXED)
def test_an_edge_among_arcs_runs_both_ways(read, text):
    assert links_of(read(text, "graph.txt", weight=True)) == {("a", "b"): 2, ("b", "c"): 1, ("c", "b"): 1}


@pytest.mark.parametrize(
    "text",
    [
        '*Vertices 3\n1 "a"\n2 "a"\n*Edges\n1 2\n',
        'graph [ node [ id 1 label "a" ] node [ id 2 label "a" ] node [ id 3 ] edge [ source 1 target 2 ] ]',
        '<gexf><graph><node id="1" label="a"/><node id="2" label="a"/><node id="3"/><edge source="1" target="2"/>'
        "</graph></gexf>",
    ],
)
def test_vertices_that_are_numbered_apart_stay_apart(read, text):
    assert list(read(text).names) == ["3", "a (1)", "a (2)"]


@pytest.mark.parametrize(
    "text",
    [
        "*Vertices 3 2\n*Edges\n1 3\n2 3\n",
        "*Vertices 3 2\n*Matrix\n1\n1\n",
        "%%MatrixMarket matrix coordinate pattern general\n2 1 2\n1 1\n2 1\n",
        "%MatrixMarket matrix array integer general\n2 1\n1\n1",
    ],
)
def test_two_mode_files(read, text):
    network = read(text)
    assert (list(network.second_side), network.facts["edges"], network.directed) == ([False, False, True], 2, False)


def test_pajek_relations_are_layers(read):
    text = '*Vertices 3\n*Arcs :1 "likes"\n1 2\n*Arcs :2\n2 3\n*Arcs\n3: 1 3\n'
    assert list(read(text, layer="relation").layers) == ["2", "3", "likes"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("*Vertices 2\n*Edges\n1 2\n1 3\n", "Line 4 .* from 1 to 2"),
        ("*Vertices 2\n0 a\n*Edges\n1 2\n", "Line 2 .* from 1 to 2"),
        ("*Vertices 2\n*Matrix\n0 1 1\n", "3 values, but 2 × 2"),
        ("*Vertices 2\n*Edges\n1 2\n" * 2, "2 networks"),
        ("<graphml>\n<graph>\n</graphml>", "mismatched tag: line 3"),
        ("<?xml version='1.0'?><svg/>", "not one graph"),
        ("<graphml><graph><hyperedge/></graph></graphml>", "hyperedges"),
        ("graph [\nnode [ id 1 ]\nedge [ source 1 target 2 ] ]", "undefined target 2"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 3 1\n", "Line 3"),
    ],
)
def test_a_bad_file_names_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
