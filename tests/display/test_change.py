import base64
import html
import io
import json
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup

import pypyip_jax as pp
from pypyip_jax.display.text import visible
from tests.timelines import change_of, fit_of, groups

TIMES = "<b>$x^$", "=1+1"


@pytest.fixture(scope="module")
def change(odd_names):
    """All the odd names move, and a community splits."""
    names = [*odd_names, *(f"v{vertex}" for vertex in range(len(odd_names), 130))]
    sizes = len(odd_names), 50, 40, 40 - len(odd_names)
    partitions = groups(*sizes, labels=[0, 0, 1, 1]), groups(*sizes, labels=[1, 0, 1, 2])
    staff = pd.DataFrame({"team": np.where(partitions[0], "<u>red", "blue")}, pd.Index(names, tupleize_cols=False))
    return pp.track([fit_of(labels, names=names) for labels in partitions], times=TIMES, attributes=staff)


def test_ribbons_are_as_wide_as_their_vertices_and_fill_their_blocks(ax):
    change_of(groups(30, 20), groups(25, 25)).plot.alluvial(ax)
    heights = [bar.get_height() for bar in ax.patches]
    assert heights == [30, 20, 25, 25]
    outlines = [path.vertices[:-1, 1] for path in ax.collections[0].get_paths()]
    left = sorted((outline[0], outline[-1]) for outline in outlines)
    assert [bottom - top for top, bottom in left] == pytest.approx([25, 5, 20])
    assert [top for top, _ in left] == pytest.approx([0, 25, ax.patches[1].get_y()])


def test_small_communities_are_drawn_as_one(ax):
    change_of(*[groups(30, 20, 5, 4)] * 2).plot.alluvial(ax, communities=2)
    assert [bar.get_height() for bar in ax.patches] == [30, 20, 9] * 2


@pytest.mark.parametrize("form", ["png", "pdf", "svg"])
def test_the_plot_names_events_and_draws_times_as_text(change, ax, form):
    change.plot.alluvial(ax).figure.savefig(io.BytesIO(), format=form)
    assert tuple(label.get_text() for label in ax.get_xticklabels()) == TIMES
    assert "split" in [text.get_text() for text in ax.texts]


def test_names_stay_text_in_pages(change, odd_names, tmp_path):
    change.report(tmp_path / "report.html")
    page = BeautifulSoup((tmp_path / "report.html").read_text(encoding="utf-8"), "html.parser")
    assert {*map(visible, odd_names), *TIMES} <= {name.text for name in page("bdi")}
    assert "<u>red" in page.text
    assert not page(["script", "u"])
    picture = base64.b64decode(page.img["src"].split(",")[1]).decode()
    assert set(TIMES) <= set(map(html.unescape, re.findall(r">([^<]+)</text>", picture)))
    notebook = BeautifulSoup(change._repr_html_(), "html.parser")
    assert "=1+1" in notebook.text
    assert not notebook("script")
    assert "\x01" not in repr(change)


def test_names_stay_text_in_tables(change, tmp_path):
    change.export(tmp_path / "change.xlsx")
    workbook = openpyxl.load_workbook(tmp_path / "change.xlsx")
    assert not [cell for sheet in workbook for row in sheet for cell in row if cell.data_type == "f"]
    assert list(workbook["events"].values)[1] == ("=1+1", "split", 0, 2, 27, 1)
    change.export(tmp_path / "moves.csv", "moves")
    assert "'=1+1,'=1+1,1,0,1.0" in (tmp_path / "moves.csv").read_text(encoding="utf-8")
    change.export(tmp_path / "labels.parquet")
    labels = pd.read_parquet(tmp_path / "labels.parquet")
    assert labels["community"].tolist() == change.labels.to_numpy().T.ravel().tolist()


def test_no_structure_at_any_time_is_reported(tmp_path):
    days = pd.to_datetime(["2024-01-01", "2024-01-02"])
    pp.track([fit_of(groups(20), structure=False)] * 2, times=days, out=tmp_path)
    facts = json.loads((tmp_path / "summary.json").read_text())
    assert [each["time"] for each in facts["times"]] == ["2024-01-01", "2024-01-02"]
    assert "No structure was found at any time" in facts["verdict"]
    assert (tmp_path / "moves.csv").read_text() == "vertex,time,source,target,probability\n"


def test_nothing_in_a_folder_is_lost(change, tmp_path):
    change.write(tmp_path)
    change.write(tmp_path)
    with pytest.raises(pp.InputError, match="holds other results"):
        change_of(groups(12, 8), groups(11, 9)).write(tmp_path)
    (tmp_path / "moves.csv").write_text("my notes")
    with pytest.raises(pp.InputError, match=r"moves\.csv has been changed"):
        change.write(tmp_path)
    with pytest.raises(pp.InputError, match="no web page"):
        change.report(tmp_path / "moves.csv")
    assert (tmp_path / "moves.csv").read_text() == "my notes"
    change.write(tmp_path, overwrite=True)
    assert (tmp_path / "moves.csv").read_text(encoding="utf-8").startswith("vertex,")
