import igraph
import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.escape import unescape

import pypyip_jax as pp
from pypyip_jax.display import export
from pypyip_jax.display.tables import TABLES
from pypyip_jax.display.text import visible
from tests.network.support import links_of

READERS = {"csv": pd.read_csv, "parquet": pd.read_parquet, "xlsx": pd.read_excel}
GRAPH_READERS = {"graphml": nx.read_graphml, "gexf": nx.read_gexf}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("suffix", READERS)
def test_every_table_reads_back(layered, suffix, table, tmp_path):
    layered = layered.with_attributes(pd.Series(["a", "b"] * 17, name="team"))
    layered.export(path := tmp_path / f"table.{suffix}", table)
    found, expected = READERS[suffix](path), TABLES[table](layered)
    assert found.columns.tolist() == expected.columns.tolist()
    numbers = expected.select_dtypes("number").astype(float)
    np.testing.assert_allclose(found[numbers.columns].astype(float), numbers)


def test_flows_go_by_layer_and_direction(layered, tmp_path):
    layered.export(tmp_path / "flows.parquet", "flows")
    flows = pd.read_parquet(tmp_path / "flows.parquet").fillna({"layer": ""}).groupby(["layer", "direction"])
    assert len(flows) == 2 * (1 + len(layered.layers))
    for (layer, direction), rows in flows:
        np.testing.assert_allclose(rows.iloc[:, 3:], layered.flows_in(layer or None, direction))


def test_odd_names_stay_text_in_tables(odd, tmp_path):
    names = list(map(str, odd.labels.index))
    for suffix in READERS:
        odd.export(tmp_path / f"fit.{suffix}")
    written = pd.read_csv(tmp_path / "fit.csv", dtype=str, keep_default_na=False)
    assert written["vertex"].tolist() == ["'=1+1" if name == "=1+1" else name for name in names]
    assert written.iloc[names.index("alone")].tolist() == ["alone", "", ""]
    assert pd.read_parquet(tmp_path / "fit.parquet")["vertex"].tolist() == names
    workbook = openpyxl.load_workbook(tmp_path / "fit.xlsx")
    assert workbook.sheetnames == [
        "labels",
        "communities",
        "partners",
        "missing_links",
        "flows",
        "diagnostics",
        "about",
    ]
    assert [unescape(cell.value) for cell in workbook["labels"]["A"][1:]] == names
    assert {cell.data_type for sheet in workbook for row in sheet for cell in row} == {"s", "n"}


AWKWARD = ["# 5 Main St", "+44 20", "=1+1", "'=1+1", "'t Hooft", "% x", "a\x01b", "_x0041_", "NA", "007", "source"]


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("kind", ["plain", "directed", "two-mode"])
def test_the_edges_read_back_as_the_same_network(kind, suffix, tmp_path):
    table = pd.DataFrame({"source": AWKWARD, "target": AWKWARD[1:] + AWKWARD[:1], "layer": "=a", "weight": 0.1})
    if kind == "two-mode":
        table["target"] = ["x", "y"] * 5 + ["z"]
    options = {"layer": "layer", "weight": "weight"}
    fit = pp.fit(table, directed=kind == "directed", two_mode=kind == "two-mode", draws=0, progress=False, **options)
    fit.export(path := tmp_path / f"edges.{suffix}", "edges")
    network = pp.read_network(path, **options)
    assert (links_of(network), list(network.layers)) == (links_of(fit.network), ["=a"])
    assert network.directed == fit.network.directed
    np.testing.assert_array_equal(network.second_side, fit.network.second_side)


def test_a_layer_is_no_formula(layered, tmp_path):
    for table in "edges", "partners":
        layered.export(tmp_path / "table.csv", table)
        assert pd.read_csv(tmp_path / "table.csv")["layer"].str.startswith("'=1+1").any()


@pytest.mark.parametrize("suffix", GRAPH_READERS)
def test_a_graph_holds_names_and_communities(odd, suffix, tmp_path):
    odd.export(path := tmp_path / f"fit.{suffix}")
    graph = GRAPH_READERS[suffix](path)
    assert list(graph) == list(map(visible, odd.labels.index))
    assert [label for _, label in graph.nodes("community", -1)] == odd.labels.fillna(-1).tolist()
    assert nx.is_isomorphic(graph.subgraph(set(graph) - {"alone"}), nx.karate_club_graph())


@pytest.mark.parametrize("suffix", GRAPH_READERS)
def test_a_graph_holds_direction_layers_and_weights(layered, arcs, suffix, tmp_path):
    layered.export(path := tmp_path / f"fit.{suffix}")
    links = GRAPH_READERS[suffix](path).edges(data=True)
    found = [(int(source), int(target), link["layer"], link["weight"]) for source, target, link in links]
    assert sorted(found) == sorted(arcs.itertuples(index=False, name=None))


def test_names_that_read_alike_stay_apart(tmp_path):
    pp.fit([(1, "1"), (1, "a")], draws=0).export(tmp_path / "fit.graphml")
    assert sorted(igraph.read(str(tmp_path / "fit.graphml")).vs["label"]) == ["1", "1", "a"]


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        ("fit.txt", None, "gives no format"),
        ("fit.csv", "members", "'labels' or 'communities'"),
        ("fit.gexf", "flows", "not a table"),
        ("fit.xlsx", "edges", "Write it as .csv or .parquet"),
    ],
)
def test_a_mistake_leaves_the_file_alone(odd, name, table, message, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "SHEET_ROWS", 50)
    (tmp_path / name).write_text("mine")
    with pytest.raises(pp.InputError, match=message):
        odd.export(tmp_path / name, table)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
