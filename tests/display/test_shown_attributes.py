import io
import json

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.legend import Legend

import pypyip_jax as pp
from tests.fits import made_up

GRAPH = nx.karate_club_graph()
CLUBS = np.array([club == "Officer" for _, club in GRAPH.nodes("club")], int)
TITLE, VALUES = "=<b>$x^$", ["<script>$y^$", "=1+1"]
QUICK = {"model": "paper", "chains": 2, "draws": 30, "progress": False}


def table(**columns):
    return pd.DataFrame(columns, pd.RangeIndex(34, name="vertex"))


@pytest.fixture(scope="module")
def fit():
    attributes = table(**{TITLE: np.array(VALUES)[CLUBS]}, Community=np.arange(34) % 2, age=20.5 + 9 * CLUBS)
    draws = np.where(np.random.default_rng(0).random((2, 20, 34)) < 0.03, 1 - CLUBS, CLUBS)
    return made_up(GRAPH, CLUBS, draws, attributes=attributes)


def test_summaries_name_each_community(fit, tmp_path):
    expected = [f"{TITLE}: {VALUES[0]} (100%); age: lower", f"{TITLE}: {VALUES[1]} (100%); age: higher"]
    fit.write(tmp_path)
    assert fit.communities["enriched"].tolist() == expected
    assert list(json.loads((tmp_path / "summary.json").read_text())["enriched"].values()) == expected
    assert (tmp_path / "communities.csv").read_text().startswith("vertex,community,confidence\n")
    for html in (tmp_path / "report.html").read_text(encoding="utf-8"), fit._repr_html_():
        page = BeautifulSoup(html, "html.parser")
        assert not page("script")
        assert all(text in page.text and text in repr(fit) for text in expected)


def test_text_stays_text_in_tables(fit, tmp_path):
    fit.export(tmp_path / "fit.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "fit.xlsx")
    assert {cell.data_type for sheet in workbook for row in sheet for cell in row} == {"s", "n"}
    assert all({TITLE, *VALUES} <= {*sum(workbook[name].values, ())} for name in ("vertices", "enrichment"))
    fit.export(tmp_path / "vertices.csv", "vertices")
    written = pd.read_csv(tmp_path / "vertices.csv")
    assert written.columns.tolist()[-3:] == [f"'{TITLE}", "attribute_Community", "age"]
    assert set(written[f"'{TITLE}"]) == {VALUES[0], "'=1+1"}
    assert written.set_index("vertex")["community"].to_dict() == fit.labels.to_dict()


@pytest.mark.parametrize("suffix", ["graphml", "gexf"])
def test_a_graph_holds_the_attributes(fit, suffix, tmp_path):
    fit.export(path := tmp_path / f"fit.{suffix}")
    vertex = getattr(nx, f"read_{suffix}")(path).nodes["33"]
    assert [vertex[name] for name in (TITLE, "attribute_Community", "age", "community")] == ["=1+1", 1, 29.5, 1]


@pytest.mark.parametrize("plot", ["network", "graph", "matrix"])
def test_a_legend_names_the_values_as_they_are(fit, plot, ax):
    getattr(fit.plot, plot)(ax, color=TITLE)
    ax.figure.savefig(io.BytesIO())  # a name taken for TeX would fail here
    [legend] = (each for each in ax.findobj(Legend) if each.get_title().get_text() == TITLE)
    assert [text.get_text() for text in legend.get_texts()] == VALUES


def test_vertices_take_the_colours_of_their_values(fit, ax):
    fit = fit.with_attributes(table(club=np.where(np.arange(34) < 5, "few", "many")))
    faces = pd.Series(map(to_hex, fit.plot.network(ax, color="club", doubtful_below=0).collections[-1].get_facecolor()))
    keys = [to_hex(key.get_facecolor()) for key in ax.artists[0].legend_handles]
    assert faces.value_counts().to_dict() == dict(zip(keys, [5, 29], strict=True))


def test_the_plot_of_enrichment_shows_the_table(fit, ax):
    dots = fit.plot.enrichment(TITLE, ax).collections[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == VALUES
    assert (dots.get_offsets().tolist(), dots.get_array().tolist()) == ([[0.5, 0.5], [1.5, 1.5]], [2, 2])
    ax.clear()
    assert fit.plot.enrichment("age", ax).collections[1].get_offsets()[:, 1].tolist() == [-1, 1]


def test_any_column_is_saved_reported_and_exported(fit, tmp_path):
    steps = np.arange(34)
    fit = fit.with_attributes(
        table(
            blank=np.nan,
            constant=1.5,
            single=np.where(steps == 0, 7.5, np.nan),
            endless=np.where(steps < 20, np.inf, steps),
            mixed=[1, "a"] * 17,
            flag=pd.array([True, None] * 17),
            day=pd.to_datetime(CLUBS, unit="D"),
            span=pd.cut(steps, 3),
            pair=[("a", step % 2) for step in range(34)],
            self=[f"_{step}\x01" for step in steps],
            key=pd.array([None, *(2**62 + steps[1:])], "Int64"),
        )
    )
    fit.write(tmp_path)
    for name in "fit.xlsx", "fit.graphml":
        fit.export(tmp_path / name)
    for name in "vertices", "enrichment":
        fit.export(tmp_path / f"{name}.parquet", name)
    for name in fit.network.attributes:
        fit.plot.matrix(color=name, ax=(ax := Figure().subplots()))
        ax.figure.savefig(io.BytesIO(), format="svg")
    saved = pp.load(tmp_path).network.attributes
    pd.testing.assert_frame_equal(saved.drop(columns="span"), fit.network.attributes.drop(columns="span"))
    assert saved["span"].tolist() == list(map(str, fit.network.attributes["span"]))
    assert saved.at[1, "key"] == str(2**62 + 1)


def test_attributes_are_no_evidence_and_stay_with_the_fit(tmp_path):
    first = pp.fit(GRAPH, attributes=True, out=tmp_path, **QUICK)
    for later in pp.load(tmp_path), pp.load(tmp_path).extend(2, progress=False), first.cut(2):
        pd.testing.assert_frame_equal(later.network.attributes, first.network.attributes)
    again = pp.fit(GRAPH, attributes=table(age=20.5 + CLUBS), out=tmp_path, **QUICK)
    assert again.label_draws().equals(first.label_draws())
    assert pp.load(tmp_path).network.attributes.columns.tolist() == ["age"]
    assert not [path for path in tmp_path.iterdir() if b"Officer" in path.read_bytes()]
