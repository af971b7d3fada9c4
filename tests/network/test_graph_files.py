"""GraphML, GEXF, GML, Pajek, Infomap and MatrixMarket, in the dialects of the programs that write them."""

import pytest

from pypyip_jax import InputError
from tests.network.support import links_of

ONE_LINE = 'graph[node[id 1 label "a"]node[id 2 label "b"]node[id 3 label "c"]{}]'
MIXED = {
    "GML with directed edges": ONE_LINE.format(
        "edge[source 1 target 2 directed 1 value 2]edge[source 2 target 3 value 1]"
    ),
    "GML with undirected edges": ONE_LINE.format(
        "directed 1 edge[source 1 target 2 value 2e0]edge[source 3 target 2 directed 0 value 1.]"
    ),
    "GraphML with nested arcs": """<graphml><key id="weight" for="all"><default>1</default></key>
        <graph edgedefault="undirected"><node id="a"><graph edgedefault="directed"><node id="b"/>
        <edge source="a" target="b"><data key="weight">2</data></edge></graph></node><node id="c"/>
        <edge source="b" target="c"/></graph></graphml>""",
    "GraphML with nested edges": """\n<?xml version="1.0"?><g:graphml xmlns:g="g"><g:graph edgedefault="directed">
        <g:node id="b"><g:data key="d"><graph><edge source="x" target="y"/></graph></g:data>
        <g:graph edgedefault="undirected"><g:edge source="b" target="c" weight="1"/></g:graph></g:node>
        <g:edge source="a" target="b" weight="2"/></g:graph></g:graphml>""",
    "GEXF with mutual edges": """<gexf><graph defaultedgetype="directed"><edge source="a" target="b" weight="2"/>
        <edge source="c" target="b" type="mutual"/></graph></gexf>""",
    "Pajek lists with signs": "*Vertices 3\n1 a\n2 b\n3 c\n*Arcslist\n1 -2\n-1 2\n*Edgeslist\n3 -2",
    "Pajek with times": "*Vertices 3\n1 a\n2 b\n3 c\n*Arcs\n1 2 2 [1-3]\n*Edges\n2 3 [2-*]",
    "Gephi's JSON": """{"options": {"type": "mixed"}, "nodes": [{"key": "0", "attributes": {"label": "a"}},
        {"key": "1", "attributes": {"label": "b"}}, {"key": "2", "attributes": {"label": "c"}}], "edges": [
        {"key": "0", "source": "0", "target": "1", "attributes": {"weight": 2}},
        {"key": "1", "source": "1", "target": "2", "undirected": true, "attributes": {"weight": 1}}]}""",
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
        "*Bipartite 3\n1 3\n2 3\n",
        '*Vertices 3\n0 "a"\n1 "b"\n2 "x"\n*Bipartite 2\n0 2\n2 1\n',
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


def test_one_network_of_a_pajek_project_is_chosen_by_name(read):
    text = "*Network work\n*Vertices 2\n*Arcs\n1 2\n*Partition p\n*Vertices 2\n1\n2\n"
    text += "*Network home\n*Vertices 3\n*Arcs\n3 1"
    with pytest.raises(InputError, match=r"work, home\. Choose one with `sheet`"):
        read(text)
    assert links_of(read(text, sheet="home")) == {("3", "1"): 1}


def test_a_pajek_weight_that_is_a_word_is_not_taken_for_one(read):
    with pytest.raises(InputError, match="'nan', which is not a finite number"):
        read("*Vertices 2\n*Arcs\n1 2 nan\n", weight=True)


@pytest.mark.parametrize(
    "text",
    [
        '*Vertices 3\n1 "0"\n2 "1"\n3 "70"\n*Links\n1 2 2\n2 3\n',
        "# comment\n*Links\n# source target weight\n0 1 2\n1 70 # one\n",
        '*Vertices\n#id name weight\n0 "0" 0.5\n1 "1" 0.5\n*Arcs\n0 1 2\n1 70 1\n',
        "*Intra\n1 0 1\n2 0 1\n2 1 70\n*Inter\n1 0 2 0.5\n",
        "*Multilayer\n1 0 1 1 2\n1 1 2 1 0.5\n2 1 2 70\n",
    ],
)
def test_infomap_takes_any_numbers_and_leaves_the_direction_open(read, text):
    network = read(text, weight=True, directed=True)
    assert (list(network.names), links_of(network)) == (["0", "1", "70"], {("0", "1"): 2, ("1", "70"): 1})
    assert read(text).directed == ("*Arcs" in text)


@pytest.mark.parametrize("text", ["*Intra\n1 1 2\n5 2 3\n", "*Vertices 3\n*Multilayer\n1 1 1 2\n5 2 5 3\n1 2 5 2\n"])
def test_infomap_layers(read, text):
    assert {name: links.nnz for name, links in read(text, layer="layer").layers.items()} == {"1": 1, "5": 1}


@pytest.mark.parametrize("separator", [" ", "\t", "\n", " \r\n"])
def test_gml_takes_any_space_and_any_form_of_number(read, separator):
    weights = {"1e-05": 1e-5, "3E+2": 300, "-.5": -0.5, "+7": 7, "1.5e3": 1500}
    nodes = " ".join(f"node [ id {place} ]" for place in range(6))
    edges = " ".join(f"edge [ source 0 target {place} weight {text} ]" for place, text in enumerate(weights, 1))
    text = f'Creator "x" Version 2.2 graph [ {edges} {nodes} ]'.replace(" ", separator)
    assert list(links_of(read(text, weight=True)).values()) == list(weights.values())


def test_gml_text_holds_anything_but_a_quote(read):
    text = """# graph [
        graph [ comment "graph [ ]" node [ id 1 label "Jos&eacute; &#x26; &quot;#1&quot;" graphics [ label "no" ] ]
        node [ id 2 label "]
        _a&copy" ] node [ label "alone" ] # node [ id 3 ]
        edge [ source 1 target 2 ] ]"""
    assert set(read(text).names) == {'José & "#1"', "]\n        _a&copy", "alone"}


def gexf(title, edges, key="0"):
    return f"""<gexf><graph><attributes class="edge"><attribute id="{key}" title="{title}"/></attributes><edges>
        <edge source="a" target="b" {edges[0]}</edge><edge source="b" target="c" {edges[1]}</edge>
        </edges></graph></gexf>"""


def values(*numbers, key="0"):
    return f"><attvalues>{''.join(f'<attvalue for={key!r} value={str(number)!r}/>' for number in numbers)}</attvalues>"


@pytest.mark.parametrize(
    "text",
    [
        gexf("value", [values(5), values(3)]),
        gexf("Weight", [values(5), values(3)]),
        gexf("value", [f'weight="1.0" {values(5)}', f'weight="1.0" {values(3)}']),
        gexf("value", [f'weight="5" {values(8)}', f'weight="3" {values(9)}']),
        gexf("value", [values(1, 4), values(3)]),
        gexf("Poids", [f'weight="4" {values(1, 4, key="weight")}', values(3, key="weight")], key="weight"),
    ],
)
def test_gexf_weights_are_found_wherever_they_stand(read, text):
    assert links_of(read(text, weight=True)) == {("a", "b"): 5, ("b", "c"): 3}


def test_the_default_weight_of_gexf_hides_no_attribute(read):
    text = gexf("count", [values(2, 3), values(3)])
    with pytest.raises(InputError, match="Name one of these as `weight`: count"):
        read(text, weight=True)
    assert links_of(read(text, weight="count")) == {("a", "b"): 5, ("b", "c"): 3}
    with pytest.raises(InputError, match="from 'a' to 'b' has several values of 'count'"):
        read(text, layer="count")


def test_xml_is_read_in_the_encoding_that_it_declares(read):
    text = '<?xml version="1.0" encoding="windows-1250"?>'
    text += '<graphml><graph><edge source="Dvořák" target="b"/></graph></graphml>'
    assert "Dvořák" in read(text.encode("cp1250")).names


def test_a_graph_of_all_pairs_with_zeros_gets_a_message(read):
    text = "*Vertices 3\n*Edges\n1 2 1\n1 3 0\n2 3 1\n"
    with pytest.raises(InputError, match="weight='weight'"):
        read(text)
    assert [read(text, weight=weight).facts["edges"] for weight in ("weight", False)] == [2, 3]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("*Vertices 2\n*Edges\n1 2\n1 3\n", "Line 4 .* from 1 to 2"),
        ("*Vertices 2\n0 a\n*Edges\n1 2\n", "Line 2 .* from 1 to 2"),
        ("*Vertices 3\n*Matrix\n0 .1 .2\n.1 0 .3\n.2 .3 0", "Nearly every entry"),
        ("*Vertices 2\n*Matrix\n0 1 1\n", "3 values, but 2 × 2"),
        ("*Vertices 2\n*Edges\n1 2\n" * 2, "2 networks"),
        ("*Vertices 2\n*Edges\n1 2\n*Hyperedges\n1 2 1\n", r"\*Hyperedges cannot be read"),
        ("*States\n1 1\n2 2\n*Links\n1 2\n", r"\*States cannot be read"),
        ("*Multilayer\n1 1 1 2\n1 1 2 2\n", "Line 3 links different vertices in different layers"),
        ("*Links\n1 2\n1\n", "Line 3 does not link"),
        ("*Vertices 2\n1\n2\n", "no section of links"),
        ("graph [\nnode [ id 1 ]\nnode [ id 1 ] ]", "More than one node has the id 1"),
        ("graph [\nnode [ id 1 ]\nnode [ id ] ]", "Line 3 has ']' where GML needs a value of 'id'"),
        ('graph [\nnode [ id 1 label "a ] ]', "Line 2 has '\"'"),
        ("graph [ node [ id 1 ]", "cut short"),
        ("graph [ ] graph [ ]", "2 graphs"),
        ("<graphml><graph/><graph/></graphml>", "not one graph"),
        ("<graphml><graph><edge source='a'/></graph></graphml>", "has no target"),
        ("<graphml><graph><locator/></graph></graphml>", "in another file"),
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
