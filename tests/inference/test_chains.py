import jax
import networkx as nx
import numpy as np
import pytest

from pypyip_jax import InputError
from pypyip_jax.inference import backend as backends
from pypyip_jax.inference import chains, memory
from pypyip_jax.model import Arcs


def draws_from(capacity, *, parallel):
    """Chains that start in one community, and drift towards one for each vertex."""
    arcs = Arcs.from_matrix(nx.to_scipy_sparse_array(nx.cycle_graph(120)))
    backend = backends.Backend(arcs, jax.devices("cpu")[0] if not parallel else jax.devices()[0], parallel=parallel)
    batch = range(2 if parallel else 1)
    start = {"labels": np.zeros((len(batch), 120), np.int32)}
    start |= {name: np.full(len(batch), value) for name, value in (("alpha", 1.0), ("theta", 0.5), ("beta", 1.0))}
    sampling = chains.Sampling(warmup=0, draws=100, keep_every=1, sweep_dtype=np.float64)
    schedule = backend.exact_schedule(len(batch))
    return backend.run(
        lambda batch: chains.sample(backend, schedule, batch, 0, start, capacity, sampling, id), [batch], 64
    )[0]


@pytest.mark.parametrize(
    ("parallel", "wide_tables", "ample"),
    [(True, True, 256), (False, True, 256), (False, False, 64)],
    ids=["blocks", "tables", "lists"],
)
def test_a_tiny_and_an_ample_capacity_give_the_same_draws(monkeypatch, parallel, wide_tables, ample):
    monkeypatch.setattr(chains, "LONGEST_CHUNK", 3)
    if wide_tables:
        monkeypatch.setattr(backends, "WORK_FOR_WIDE_TABLES", 0)
    tiny, roomy = draws_from(2, parallel=parallel), draws_from(ample, parallel=parallel)
    assert tiny.traces["communities"].max() > 64
    np.testing.assert_array_equal(tiny.labels, roomy.labels)
    np.testing.assert_allclose(tiny.traces["beta"], roomy.traces["beta"], rtol=1e-9)


def test_the_chunk_that_moves_to_cell_lists_replays_the_same_noise(monkeypatch):
    monkeypatch.setattr(chains, "LONGEST_CHUNK", 100)
    np.testing.assert_array_equal(draws_from(64, parallel=False).labels, draws_from(256, parallel=False).labels)


def test_chains_run_in_batches_and_what_cannot_fit_is_refused(monkeypatch, lesmis):
    backend = backends.Backend(Arcs.from_matrix(lesmis), jax.devices()[0], parallel=True)
    monkeypatch.setattr(memory, "available", lambda device: memory.needed(backend.arcs, device, 64, 7))
    assert backend.batches(8, 64) == [range(3), range(3, 6), range(6, 8)]
    monkeypatch.setattr(memory, "available", lambda device: 1000)
    with pytest.raises(InputError, match=r"needs about .* GB"):
        backend.batches(8, 64)
