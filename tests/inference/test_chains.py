import jax
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pypyip_jax import InputError
from pypyip_jax.inference import backend as backends
from pypyip_jax.inference import chains, memory
from pypyip_jax.inference.draws import Draws
from pypyip_jax.model import Arcs, Paper


def draws_from(capacity, *, parallel, rounds=(60,)):
    """Chains that start in one community, and drift towards one for each vertex."""
    arcs = Arcs.from_matrix(nx.to_scipy_sparse_array(nx.cycle_graph(120)))
    backend = backends.Backend(arcs, jax.devices(None if parallel else "cpu")[:1], Paper(), parallel=parallel)
    count = 2 if parallel else 1
    start = {"labels": np.zeros((count, 120), np.int32)}
    start |= {name: np.full(count, value) for name, value in (("alpha", 1.0), ("theta", 0.5), ("beta", 1.0))}
    sampler = chains.Sampler(backend, chains.Sampling(warmup=0, sweep_dtype=np.float64), count, capacity)
    running = sampler.start(0, start)
    for sweeps in rounds:
        running = sampler.advance(running, sweeps, id)
    return running.draws


@pytest.mark.parametrize("parallel", [True, False], ids=["blocks", "tables"])
def test_a_tiny_and_an_ample_capacity_give_the_same_draws(monkeypatch, parallel):
    monkeypatch.setattr(backends, "WORK_FOR_WIDE_TABLES", 0)
    monkeypatch.setattr(backends, "SMALLEST_CAPACITY", 256)
    tiny, roomy = draws_from(8, parallel=parallel), draws_from(256, parallel=parallel)
    assert tiny.traces["communities"].max() > 64
    np.testing.assert_array_equal(tiny.labels, roomy.labels)
    np.testing.assert_allclose(tiny.traces["beta"], roomy.traces["beta"], rtol=1e-9)


def test_the_sweep_that_moves_to_cell_lists_replays_the_same_noise_wherever_rounds_end(monkeypatch):
    whole = draws_from(64, parallel=False)
    assert whole.traces["communities"].max() > 64
    np.testing.assert_array_equal(draws_from(64, parallel=False, rounds=[1] * 60).labels, whole.labels)
    monkeypatch.setattr(backends, "SMALLEST_CAPACITY", 256)
    through = np.argmax(whole.traces["communities"] > 64) // 2
    np.testing.assert_array_equal(draws_from(256, parallel=False).labels[:, :through], whole.labels[:, :through])


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6))
def test_kept_labels_are_bounded_and_evenly_spaced_however_they_arrive(lengths):
    draws = Draws.none(1, 1)._replace(room=8)
    for numbers in np.split(np.arange(sum(lengths)), np.cumsum(lengths)[:-1]):
        draws = draws.extended({"labels": numbers[None, :, None], "lp": -np.abs(numbers[None] - 20.0)})
    assert min(sum(lengths), 4) <= len(draws.kept) <= 8
    assert draws.labels.ravel().tolist() == draws.kept.tolist()
    assert draws.best_labels.item() == min(sum(lengths) - 1, 20)


def test_chains_run_in_batches_and_what_cannot_fit_is_refused(monkeypatch, lesmis):
    backend = backends.Backend(Arcs.from_matrix(lesmis), jax.devices()[:1], Paper(), parallel=True)
    monkeypatch.setattr(memory.Memory, "available", lambda self: self.needed(64, 7))
    assert backend.batches(8, 64) == [range(3), range(3, 6), range(6, 8)]
    monkeypatch.setattr(memory.Memory, "available", lambda self: 1000)
    with pytest.raises(InputError, match=r"needs about .* GB"):
        backend.batches(8, 64)
