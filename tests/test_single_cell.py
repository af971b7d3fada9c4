import gzip
import json
import sys
from pathlib import Path

import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.neighbors import kneighbors_graph

import pypyip_jax as pp
from tests.commands import pypyip

QUICK = {"model": "assortative", "chains": 2, "draws": 20, "progress": False}


def populations(*sizes):
    population = np.repeat([0, 1, 2], sizes)
    adata = anndata.AnnData(np.random.default_rng(0).normal(10 * np.eye(3)[population]))
    adata.obs["population"] = population
    neighbours = kneighbors_graph(adata.X, 12)
    adata.obsp["connectivities"] = neighbours.maximum(neighbours.T)
    return adata


@pytest.fixture(scope="module")
def clustered():
    """Three populations, one of them 2% of the cells."""
    adata = populations(450, 285, 15)
    assert pp.fit_anndata(adata, **QUICK) is None
    return adata


@pytest.fixture
def cells(tmp_path, monkeypatch):
    """Four cliques of cells whose names are out of order, and a last cell without neighbours."""
    monkeypatch.chdir(tmp_path)
    graph = nx.ring_of_cliques(4, 10)
    graph.add_node(40)
    obs = pd.DataFrame({"clique": np.arange(41) // 10}, pd.Index([f"cell{7 * n % 41}" for n in range(41)], object))
    return anndata.AnnData(obs=obs, obsp={"connectivities": sparse.csr_matrix(nx.adjacency_matrix(graph, range(41)))})


def finds_the_cliques(adata, key="pypyip"):
    return pp.metrics.ami(adata.obs["clique"][:40], adata.obs[key].cat.codes[:40]) == pytest.approx(1)


def test_a_level_holds_the_three_populations(clustered):
    obs, record = clustered.obs, clustered.uns["pypyip"]
    assert "pypyip_level_3" in record["clear_levels"]
    assert pp.metrics.ami(obs["population"], obs["pypyip_level_3"].cat.codes) >= 0.99
    assert list(obs) == ["population", "pypyip", "pypyip_confidence", *record["levels"]]
    assert obs["pypyip"].cat.categories.tolist() == [str(label) for label in range(obs["pypyip"].nunique())]
    assert obs["pypyip_confidence"].between(0, 1).all()


@pytest.mark.parametrize("stray_links", [0, 2])
def test_a_rarer_population_stays_apart_at_every_level(stray_links):
    adata = populations(450, 287, 13)
    graph = adata.obsp["connectivities"].tolil()
    graph[:stray_links, -1] = graph[-1, :stray_links] = 1
    adata.obsp["connectivities"] = graph.tocsr()
    pp.fit_anndata(adata, **QUICK)
    assert pp.metrics.ami(adata.obs["population"], adata.obs["pypyip_level_3"].cat.codes) >= 0.99
    for level in adata.uns["pypyip"]["levels"]:
        assert (adata.obs[level] == adata.obs[level].iloc[-1]).sum() == 13


def test_the_results_survive_a_file(clustered, tmp_path):
    clustered.write_h5ad(tmp_path / "cells.h5ad")
    saved = anndata.read_h5ad(tmp_path / "cells.h5ad")
    pd.testing.assert_frame_equal(saved.obs.astype(object), clustered.obs.astype(object), check_index_type=False)
    assert saved.obs["pypyip"].cat.categories.tolist() == clustered.obs["pypyip"].cat.categories.tolist()
    assert saved.uns["pypyip"]["params"] == clustered.uns["pypyip"]["params"]
    pp.fit_anndata(saved, levels=[2], **QUICK)
    assert list(saved.obs) == ["population", "pypyip", "pypyip_confidence", "pypyip_level_2"]


@pytest.mark.filterwarnings("ignore")
def test_scanpy_colours_by_the_clusters(clustered):
    scanpy, adata = pytest.importorskip("scanpy"), clustered.copy()
    adata.obsm["X_umap"] = adata.X[:, :2]
    ax = scanpy.pl.umap(adata, color="pypyip_level_3", show=False)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["0", "1", "2"]


def test_a_copy_leaves_the_original_alone(cells):
    copied = pp.fit_anndata(cells, key_added="mine", copy=True, **QUICK)
    assert (list(cells.obs), dict(cells.uns)) == (["clique"], {})
    assert finds_the_cliques(copied, "mine")
    assert copied.obs[["mine", "mine_confidence"]].isna().sum().tolist() == [1, 1]


@pytest.mark.parametrize("option", [{"obsp": "other_connectivities"}, {"neighbors_key": "other"}])
def test_another_graph_can_be_named(cells, option):
    cells.obsp["other_connectivities"] = cells.obsp.pop("connectivities")
    cells.uns["other"] = {"connectivities_key": "other_connectivities"}
    with pytest.raises(pp.InputError, match="as `obsp`: other_connectivities"):
        pp.fit_anndata(cells)
    pp.fit_anndata(cells, **option, **QUICK)
    assert finds_the_cliques(cells)
    assert cells.uns["pypyip"]["params"]["obsp"] == "other_connectivities"


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
def test_cells_that_share_a_name_stay_apart(cells):
    cells.obs_names = names = [f"cell{number % 20}" for number in range(41)]
    pp.fit_anndata(cells, **QUICK)
    assert finds_the_cliques(cells)
    assert cells.obs_names.tolist() == names


def test_a_users_own_column_is_kept_unless_told(cells):
    cells.obs["types"] = "mine"
    with pytest.raises(pp.InputError, match=r"obs\['types'\]` exists"):
        pp.fit_anndata(cells, key_added="types")
    assert (cells.obs["types"] == "mine").all()
    cells.uns["types_colors"] = ["red"]
    pp.fit_anndata(cells, key_added="types", overwrite=True, **QUICK)
    assert finds_the_cliques(cells, "types")
    assert "types_colors" not in cells.uns


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"obsp": "a", "neighbors_key": "b"}, "only one"),
        ({"neighbors_key": "b"}, "no neighbours under 'b'"),
        ({"levels": 3}, "lists numbers"),
        ({"levels": [41]}, "up to 40"),
        ({"key_added": "a/b"}, "without a slash"),
        ({"resolution": 1}, "no option `resolution`"),
    ],
)
def test_mistakes_are_named(cells, options, cause):
    with pytest.raises(pp.InputError, match=cause):
        pp.fit_anndata(cells, **options)


def test_the_command_finds_the_same_clusters_in_a_file(cells):
    cells.write_h5ad("cells.h5ad")
    options = "--model", "assortative", "--chains", 2, "--draws", 20, "--attribute", "clique", "--out", "results"
    assert pypyip("fit", "cells.h5ad", *options).exit_code == 0
    pp.fit_anndata(cells, **QUICK)
    saved = pp.load("results")
    assert saved.labels[cells.obs_names].fillna(-1).tolist() == cells.obs["pypyip"].cat.codes.tolist()
    assert saved.network.attributes["clique"][cells.obs_names].tolist() == cells.obs["clique"].tolist()


def test_a_file_may_be_compressed_or_hold_several_graphs(cells):
    cells.obsp["spatial"] = np.eye(41, k=1)
    cells.write_h5ad("cells.h5ad")
    Path("cells.h5ad.gz").write_bytes(gzip.compress(Path("cells.h5ad").read_bytes()))
    for name in "cells.h5ad", "cells.h5ad.gz":
        facts = [json.loads(pypyip("info", name, "--json", *more).stdout) for more in ([], ["--sheet", "spatial"])]
        assert [each["edges"] for each in facts] == [184, 40]


def test_a_file_that_cannot_be_read_gets_a_message(cells, monkeypatch):
    cells.write_h5ad("cells.h5ad")
    Path("short.h5ad").write_bytes(Path("cells.h5ad").read_bytes()[:2000])
    anndata.AnnData(obs=cells.obs).write_h5ad("bare.h5ad")
    assert "cannot be read as AnnData" in pypyip("info", "short.h5ad").stderr
    assert "scanpy.pp.neighbors" in pypyip("info", "bare.h5ad").stderr
    monkeypatch.setitem(sys.modules, "anndata", None)
    assert "pip install anndata" in pypyip("info", "cells.h5ad").stderr
