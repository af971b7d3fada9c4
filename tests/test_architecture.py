"""Imports point one way. Those inside functions, and those for type checking, count too."""

import re
from pathlib import Path

import grimp
import networkx as nx
import pytest

PACKAGE = Path(__file__).parents[1] / "pypyip_jax"
# Each may import those before it.
LAYERS = [
    *("version", "errors", "options", "paths", "files", "signals"),
    *("network", "model", "kernels", "inference", "posterior", "display", "workflows", "api", "estimator"),
    *("many", "tracking", "single_cell", "__init__", "cli"),
]


@pytest.fixture(scope="module")
def imports():
    graph = grimp.build_graph(PACKAGE.name, cache_dir=None)
    return nx.DiGraph({module: graph.find_modules_directly_imported_by(module) for module in graph.modules})


def layer_of(module):
    return [*module.split("."), "__init__"][1]


def test_there_is_no_cycle(imports):
    assert next(nx.simple_cycles(imports), None) is None


def test_no_module_imports_a_later_layer(imports):
    assert not [pair for pair in imports.edges if LAYERS.index(layer_of(pair[0])) < LAYERS.index(layer_of(pair[1]))]


def test_estimates_and_displays_reach_no_sampler(imports):
    readers = [module for module in imports if layer_of(module) in ("posterior", "display")]
    reached = {other for module in readers for other in nx.descendants(imports, module)}
    assert not [module for module in reached if layer_of(module) == "kernels"]


@pytest.mark.parametrize("name", ["affinity", "assortative"])
def test_only_the_catalogue_imports_a_model(imports, name):
    assert set(imports.predecessors(f"pypyip_jax.model.{name}")) == {"pypyip_jax.model", "pypyip_jax.model.catalogue"}


def test_only_its_own_files_know_a_model():
    asking = re.compile(
        r"""\.(beta_in|mu)\b|["'](beta_in|mu|affinity|paper)["']\s*(in\b|[]=!])|[=!]= ["'](affinity|paper)"""
    )
    found = {path.name for path in PACKAGE.rglob("*.py") if asking.search(path.read_text(encoding="utf-8"))}
    assert found <= {"affinity.py", "assortative.py", "choosing.py"}
