"""Imports point one way inside the package of networks."""

import grimp
import pytest

ROOT = "pypyip_jax.network"


@pytest.fixture(scope="module")
def imports():
    """Who imports whom, by their names within the package."""
    graph = grimp.build_graph("pypyip_jax", cache_dir=None)
    inside = graph.find_descendants(ROOT)
    return [
        (module.removeprefix(f"{ROOT}."), other.removeprefix(f"{ROOT}."))
        for module in inside
        for other in graph.find_modules_directly_imported_by(module) & inside
    ]


def test_the_core_imports_no_reader(imports):
    folders = "readers", "labels", "attributes", "datasets"
    assert not [(module, other) for module, other in imports if other.startswith(folders) > module.startswith(folders)]


@pytest.mark.parametrize("folder", ["readers.common", "readers.tables", "readers.graphs"])
def test_readers_of_tables_and_of_graphs_share_only_their_base(imports, folder):
    reached = {other for module, other in imports if module.startswith(folder) and "." in other}
    assert not [other for other in reached if not other.startswith((folder, "readers.common", "readers.unpack"))]


def test_no_graph_format_imports_another(imports):
    reached = {other for module, other in imports if module.startswith("readers.graphs")}
    assert {other for other in reached if other.startswith("readers.graphs")} == {"readers.graphs.graph"}
