"""The code in the manual and the notebooks runs."""

import re
from pathlib import Path

import nbformat
import pytest
from matplotlib import pyplot
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
SMALL = f"CHAINS, DRAWS, GROUP_SIZE, RESULTS = 2, 20, 12, {str(ROOT / 'docs/paper')!r}"


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    names = {}
    for example in examples(page):
        exec(example, names)
    pyplot.close("all")
    assert "pp" in names


def test_notebooks_run_at_a_small_size(tmp_path):
    # One kernel runs them all, so that the sampler compiles once.
    together = nbformat.v4.new_notebook()
    for path in NOTEBOOKS:
        notebook, sources = nbformat.read(path, as_version=4), ["%reset -f"]
        nbformat.validate(notebook)
        for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
            assert not cell.outputs
            tags = cell.metadata.get("tags", [])
            sources += [re.sub("%pip.*", "", cell.source)] + [SMALL] * ("parameters" in tags)
        together.cells += map(nbformat.v4.new_code_cell, sources)
    NotebookClient(together, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in together.cells for output in cell.outputs]
    assert sum("image/png" in data for data in shown) >= 10
    assert all((tmp_path / name).exists() for name in ("results/report.html", "change/report.html", "cells.h5ad"))
