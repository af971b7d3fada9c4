"""The warm-up's excursions, and the routes that they learn."""

import jax
import numpy as np
import pytest

import pypyip_jax as pp
from pypyip_jax.inference import scouting
from pypyip_jax.inference.backend import Backend
from pypyip_jax.inference.chains import Sampler, Sampling
from pypyip_jax.inference.chunks import Mix
from pypyip_jax.inference.routes import MOST_ROUTES, Atlas, routes_between, shares_of
from pypyip_jax.kernels.jump import _propose
from pypyip_jax.model import Arcs, Paper
from tests import networks, oracle
from tests.inference.test_checkpoints import assert_same, before_round, press_ctrl_c

LINKS, TRUTH = networks.planted(0.02 + 0.28 * np.eye(3), size=70)
ARCS = Arcs.from_matrix(LINKS)


def routes_of(first, second):
    return list(routes_between(*(shares_of(np.tile(each, (3, 1))) for each in (first, second)), np.ones(len(first))))


@pytest.mark.parametrize(
    "changes",
    [{3: np.r_[0:20, 70:75]}, {1: np.r_[0:3]}, {1: np.r_[0:3, 140:141]}],
    ids=["a new community", "a group that shifts", "one that takes a vertex along"],
)
def test_a_route_leads_from_either_mode_to_about_the_other(changes):
    [(label, vertices)], other = changes.items(), TRUTH.copy()
    other[vertices] = label
    [route] = routes_of(TRUTH, other)
    propose = jax.jit(jax.vmap(_propose, (0, None, None, None)))

    for start, end in (TRUTH, other), (other, TRUTH):
        ends, log_hastings = propose(jax.random.split(jax.random.key(0), 200), start.astype("int32"), ARCS, route)
        assert oracle.same_partition(np.median(ends, axis=0), end)
        assert np.isfinite(log_hastings).mean() > 0.9


def test_modes_that_differ_only_in_numbering_or_one_vertex_need_no_route():
    assert not routes_of(TRUTH, np.append(0, 2 - TRUTH[1:]))


def test_an_atlas_keeps_the_best_route_for_each_group():
    atlas = jax.tree.map(lambda part: part[0], Atlas.empty(1, len(TRUTH)))
    routes = [routes_of(TRUTH, np.where(np.arange(210) // 5 == group, 3, TRUTH))[0] for group in range(MOST_ROUTES + 1)]
    for route, score in (routes[0], -3), (routes[1], -2), (routes[0], -1), (routes[1], -4), (routes[2], -50):
        atlas = atlas.offered(route, score)
    assert atlas.scores[:3].tolist() == [-1, -2, -np.inf]
    np.testing.assert_array_equal(atlas.routes.ends[0], routes[0].ends)

    for route in routes[2:]:
        atlas = atlas.offered(route, -0.5)
    assert atlas.scores.tolist() == [-0.5] * (MOST_ROUTES - 1) + [-1]


@pytest.mark.parametrize("parallel", [False, True], ids=["threads", "vmap"])
def test_chains_find_the_heavier_mode_that_single_vertices_cannot(parallel):
    """One chain starts with two groups joined, and the other with one group halved and the other two joined."""
    backend = Backend(ARCS, jax.devices(None if parallel else "cpu")[:1], Paper(), parallel=parallel)
    labels = np.stack([TRUTH // 2, np.where(TRUTH == 0, np.arange(210) % 2, 2)]).astype(np.int32)
    starts = {"labels": labels, "alpha": np.ones(2), "theta": np.full(2, 0.1), "beta": np.full(2, 0.3)}

    def effective_communities(rounds):
        sampler = Sampler(backend, Sampling(warmup=20, scouting=rounds), 2, 16)
        sampler.mix = Mix(None, None, 3)
        return sampler.advance(sampler.start(0, starts), 30, id).draws.traces["effective_communities"].mean(axis=1)

    assert (effective_communities(0) < 2.5).all()
    np.testing.assert_allclose(effective_communities(8), 3, atol=0.2)


def test_a_fit_that_is_stopped_while_it_scouts_goes_on_to_the_same_end(monkeypatch, tmp_path):
    monkeypatch.setattr(scouting, "FEWEST_ROUNDS", 3)
    options = {"model": "assortative", "chains": 2, "draws": 20, "warmup": 30, "progress": False}
    network = np.nonzero(np.triu(LINKS, 1))
    unbroken = pp.fit(network, **options)
    before_round(monkeypatch, 3, press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        pp.fit(network, checkpoint=tmp_path / "fit.nc", **options)

    assert pp.load(tmp_path / "fit.nc").record.run.sweeps == 2
    assert_same(pp.load(tmp_path / "fit.nc").extend(progress=False), unbroken)
    assert "jumps between modes" in unbroken.methods
    assert "jumps between modes" not in pp.fit(network, split_merge=False, **options).methods
