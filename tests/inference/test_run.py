import contextlib

import networkx as nx
import numpy as np
import pytest

from pypyip_jax.inference import cycles
from pypyip_jax.inference.problem import pose
from pypyip_jax.inference.run import Monitor, Runner
from pypyip_jax.inference.settings import Settings
from pypyip_jax.model import Paper
from tests import oracle

LESMIS_BEST = -1973.83


def run_quietly(matrix, *, parallel=None, advance=id, **settings):
    runner = Runner(pose(matrix, [Paper()])[0], Settings(**settings), parallel=parallel)
    runner.go(Monitor(lambda stage, total: contextlib.nullcontext(advance)))
    return runner.so_far()


def test_the_parallel_schedule_searches_and_samples(lesmis):
    found = run_quietly(lesmis, parallel=True, chains=2, draws=40)
    assert found.best.log_posterior > LESMIS_BEST - 2
    assert found.draws.labels.shape == (2, 40, 77)
    assert len({labels.tobytes() for labels in found.draws.labels[:, -1]}) == 2


def test_a_search_that_outgrows_the_parallel_table_starts_again_on_the_cpu(monkeypatch):
    monkeypatch.setattr(cycles, "WIDEST_PARALLEL_TABLE", 64)
    found = run_quietly(nx.to_scipy_sparse_array(nx.ring_of_cliques(120, 6)), parallel=True, draws=0, chains=1)
    assert oracle.same_partition(found.best.labels, np.arange(720) // 6)


@pytest.mark.parametrize("parallel", [False, True])
def test_communities_too_small_for_splits_to_find(parallel):
    triangles = nx.to_scipy_sparse_array(nx.disjoint_union_all([nx.complete_graph(3)] * 240))
    found = run_quietly(triangles, parallel=parallel, draws=0, chains=1)
    assert oracle.same_partition(found.best.labels, np.arange(720) // 3)


def test_a_random_start_reports_its_best_draw(lesmis):
    found = run_quietly(lesmis, start="random", draws=200, hyperparameter_kernel="nuts")
    assert "search" not in found.seconds
    assert found.draws.traces["lp"].max() <= found.best.log_posterior < LESMIS_BEST + 0.01


def test_an_interruption_ends_every_chain(lesmis):
    calls = []

    def interrupt(amount):
        calls.append(amount)
        if len(calls) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_quietly(lesmis, advance=interrupt, chains=500)
    assert sum(calls) < 100
