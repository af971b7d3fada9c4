"""What the site needs beyond mkdocs.yml: the files that lie outside docs/, a style sheet, and doctests as code."""

import re
import textwrap
from pathlib import Path

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from pygments.formatters import HtmlFormatter

ROOT = Path(__file__).parents[1]
PAGES = {"index.md": "README.md", "changelog.md": "CHANGELOG.md"}
STYLE = """
.wy-nav-content { max-width: 1000px; }
.rst-content table.docutils td { white-space: normal; vertical-align: top; }
.rst-content code { white-space: pre-wrap; }
.rst-content pre code { white-space: pre; }
.rst-content div.highlight > pre > code { border: 0; padding: 8px; }
.doc-object { margin-bottom: 1.5em; }
"""


class BareExamples(griffe.Extension):
    """Puts a doctest that ends a docstring under "Examples:". Markdown would read its `>>>` as a quotation."""

    def on_instance(self, *, obj: griffe.Object, **_: object) -> None:
        if obj.docstring and (found := re.search("^>>> ", text := obj.docstring.value, re.MULTILINE)):
            example = textwrap.indent(text[found.start() :], "    ")
            obj.docstring.value = f"{text[: found.start()]}Examples:\n{example}"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add those files and a style sheet. Links into docs/ lose that folder, as it is the root of the site."""
    for page, source in PAGES.items():
        text = (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "](").replace('src="docs/', 'src="')
        files.append(File.generated(config, page, content=text))
    for notebook in sorted(ROOT.glob("notebooks/*.ipynb")):
        files.append(File.generated(config, f"notebooks/{notebook.name}", abs_src_path=str(notebook)))
    files.append(File.generated(config, "extra.css", content=HtmlFormatter().get_style_defs(".highlight") + STYLE))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """Point links from docs/ to the notebooks at their place in the site."""
    return markdown.replace("](../notebooks/", "](notebooks/")
