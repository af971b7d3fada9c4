"""The code in the manual and the notebooks runs."""

import json
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def examples(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        return re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    cells = ["".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
    return [cell for cell in cells if "%pip" not in cell]


PAGES = [path for pattern in ("*.md", "docs/*.md", "notebooks/*.ipynb") for path in sorted(ROOT.glob(pattern))]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page):
    names = {}
    for example in examples(page):
        exec(example, names)
    assert "pp" in names
