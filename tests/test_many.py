"""`fit_many`."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import pypyip_jax as pp
from pypyip_jax import many

OPTIONS = {"model": "assortative", "draws": 0, "seed": 3, "progress": False}
COHORT = {f"subject {count}": nx.planted_partition_graph(count, 15, 0.5, 0.04, seed=count) for count in range(2, 6)}


def test_each_network_gets_what_fit_gives_in_other_processes_and_in_this_one(monkeypatch, tmp_path):
    monkeypatch.setattr(many, "cores", lambda: 2)
    suits = many._suits_one_core
    monkeypatch.setattr(many, "_suits_one_core", lambda network, more: len(network.names) > 20 and suits(network, more))
    networks = {"tiny": nx.ring_of_cliques(3, 6)} | COHORT
    fits = many.fit_many(networks, out=tmp_path, **OPTIONS)

    assert list(fits) == list(networks)
    for key, graph in networks.items():
        alone = pp.fit(graph, **OPTIONS)
        for each in fits[key], pp.load(tmp_path / key):
            pd.testing.assert_series_equal(each.labels, alone.labels)
            assert each.log_posterior == alone.log_posterior


def test_a_list_gives_a_list_and_the_options_for_reading_hold():
    arcs = np.triu(nx.to_numpy_array(COHORT["subject 2"]))
    [result] = many.fit_many(iter([arcs]), directed=False, **OPTIONS)
    assert (result.labels.nunique(), result.network.directed) == (2, False)
    assert many.fit_many([], progress=False) == []


@pytest.mark.parametrize(
    ("networks", "options", "message"),
    [
        ("karate", {}, "use `fit`"),
        (COHORT["subject 2"], {}, "use `fit`"),
        (pd.DataFrame({"source": [1], "target": [2]}), {}, "use `fit`"),
        (["karate", nx.empty_graph(3)], {}, "Network 1: .* no links"),
        ({"club": "karate"}, {"checkpoint": "fit.nc"}, "Give a folder"),
        ({"../club": "karate"}, {"out": "fits"}, "names a folder"),
        ({"club": "karate", "Club": "karate"}, {"out": "fits"}, "share a folder"),
    ],
)
def test_bad_input_is_refused_before_any_fit(monkeypatch, networks, options, message):
    monkeypatch.setattr(many, "fit", None)
    with pytest.raises(pp.InputError, match=message):
        many.fit_many(networks, **options)
