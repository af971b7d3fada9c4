import datetime
import uuid

import arviz
import h5netcdf
import networkx as nx
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
import xarray

import pypyip_jax as pp
from pypyip_jax.inference.encoding import decode_prior, encode_prior
from tests.fits import made_up


@pytest.fixture
def saved(lesmis_fit, tmp_path):
    lesmis_fit.save(tmp_path / "fit.nc")
    return tmp_path / "fit.nc"


def test_a_fit_comes_back_whole(lesmis_fit, saved):
    loaded = pp.load(saved)
    assert loaded.summary() == lesmis_fit.summary()
    assert repr(loaded) == repr(lesmis_fit)
    pd.testing.assert_frame_equal(loaded.label_draws(), lesmis_fit.label_draws())
    pd.testing.assert_frame_equal(loaded.top_links(), lesmis_fit.top_links())
    assert [path.name for path in saved.parent.iterdir()] == ["fit.nc"]


def test_arviz_opens_the_file(lesmis_fit, saved):
    data = arviz.from_netcdf(saved)
    np.testing.assert_array_equal(data.posterior["beta"], lesmis_fit.to_arviz().posterior["beta"])
    assert data.sample_stats["lp"].dims == ("chain", "draw")
    with xarray.open_dataset(saved, engine="h5netcdf") as root:
        assert (root.attrs["format_version"], root.attrs["seed"], root.attrs["device"]) == (4, 0, "cpu")


def test_names_layers_and_what_is_known_survive(tmp_path):
    names = ["007", 7, 2**70, 1.5, ("a", (1, None)), frozenset("ab"), b"\xff", "東京\0", uuid.UUID(int=1)]
    names += [pd.Timestamp("2020-01-02"), datetime.date(2020, 1, 3)]
    graph = nx.path_graph(names, nx.DiGraph)
    for number, (*_, data) in enumerate(graph.edges(data=True)):
        data.update(weight=number - 2.5, year=2020 + number % 2)
    options = {"weight": "weight", "layer": "year", "known": {7: ("x", 1)}, "beta_in": 2.0}
    result = made_up(graph, np.arange(11) // 6, **options)
    result.save(tmp_path / "fit.nc")
    loaded = pp.load(tmp_path)
    assert loaded.labels.index.tolist() == names
    assert (loaded.layers, loaded.model) == (result.layers, "affinity")
    pd.testing.assert_frame_equal(loaded.communities, result.communities)
    pd.testing.assert_frame_equal(loaded.flows_in("negative", "in"), result.flows_in("negative", "in"))


@pytest.mark.parametrize(
    "prior",
    [
        lambda: dist.Gamma(2.0, 3.0),
        lambda: dist.Beta(2.0, 3.0),
        lambda: dist.LogNormal(0.5, 2.0),
        lambda: dist.HalfCauchy(2.0),
        lambda: dist.TruncatedNormal(1.0, 2.0, low=0.0),
        lambda: dist.TransformedDistribution(dist.Normal(1.0, 2.0), dist.transforms.ExpTransform()),
    ],
)
def test_priors_survive(prior):
    assert decode_prior(encode_prior(prior())).log_prob(0.3) == pytest.approx(prior().log_prob(0.3))


def test_a_fit_with_a_users_own_prior_opens_and_says_how_to_go_on(tmp_path):
    class Own(dist.Exponential):
        pass

    made_up(nx.path_graph(4), [0, 0, 1, 1], alpha=Own(1.0)).save(tmp_path / "fit.nc")
    assert pp.load(tmp_path).flows.shape == (2, 2)
    with pytest.raises(pp.InputError, match="prior Own"):
        pp.load(tmp_path).extend()


def newer(path):
    with h5netcdf.File(path, "a") as file:
        file.attrs["format_version"] = 99


def flip_the_traces(path):
    data, trace = path.read_bytes(), pp.load(path).to_arviz().posterior["beta"].to_numpy()[0, :4].tobytes()
    path.write_bytes(data.replace(trace, trace[::-1]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "truncated or damaged"),
        (flip_the_traces, "truncated or damaged"),
        (lambda path: path.write_text("source,target"), "not a saved fit"),
        (lambda path: xarray.Dataset({"x": 1}).to_netcdf(path, engine="h5netcdf"), "not a saved fit"),
        (newer, "version 99.*Upgrade"),
        (lambda path: path.unlink(), "Check the path"),
    ],
)
def test_a_bad_file_gets_a_message(saved, spoil, message):
    spoil(saved)
    with pytest.raises(pp.InputError, match=message):
        pp.load(saved)


def test_a_failed_write_leaves_the_old_file(lesmis_fit, saved, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(type(saved), "write_bytes", fill_the_disk)
    with pytest.raises(pp.InputError, match="No space left"):
        lesmis_fit.save(saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]
