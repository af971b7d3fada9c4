import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pypyip_jax import model
from pypyip_jax.model.counts import packed_cells, tabled_cells
from pypyip_jax.model.special import log_rising
from tests import oracle


@pytest.mark.parametrize(("dtype", "tolerance"), [(jnp.float32, 3e-6), (jnp.float64, 1e-12)])
def test_log_rising_and_its_slope_keep_their_digits(float64, dtype, tolerance):
    bases = jnp.array([1e-6, 0.02, 1, 2.9, 3.1, 7.9, 8.1, 1e3, 1e7, 1e12], dtype)
    for factors in 0, 1, 2, 30, 5000:
        terms = np.asarray(bases, float)[:, None] + np.arange(factors)
        values, slopes = jax.vmap(jax.value_and_grad(log_rising), (0, None))(bases, factors)
        np.testing.assert_allclose(values, [math.fsum(row) for row in np.log(terms)], rtol=tolerance, atol=tolerance)
        np.testing.assert_allclose(slopes, (1 / terms).sum(axis=1), rtol=100 * tolerance, atol=tolerance)


@jax.jit
def log_joint(arcs, labels, hyperparameters):
    return model.log_joint(model.tally(arcs, labels), hyperparameters)


@given(
    matrix=arrays(int, (7, 9), elements=st.sampled_from([0, 0, 1, 1, 100])),
    labels=arrays(np.int32, 7, elements=st.integers(0, 6)),
    values=st.tuples(st.floats(1e-3, 50), st.sampled_from([0, 1e-9, 0.3, 0.999]), st.floats(1e-4, 20)),
)
def test_log_joint_matches_the_formulas(matrix, labels, values):
    matrix[0, 0] = 100
    expected = oracle.log_prior(labels, *values[:2]) + oracle.log_likelihood(matrix, labels, values[2])
    with jax.enable_x64(True):
        arcs = model.Arcs.from_matrix(matrix, pad=True)
        found = log_joint(arcs, np.pad(labels, (0, 249)), model.Hyperparameters(*np.array(values, float)))
        assert found == pytest.approx(expected, abs=1e-8)


def test_the_prior_sums_to_one(float64):
    arcs = model.Arcs.from_matrix(np.eye(6))
    sizes = jax.vmap(lambda labels: model.tally(arcs, labels).sizes)(oracle.partitions(6).astype(np.int32))
    log_priors = jax.vmap(model.log_prior, (0, None, None))(sizes, jnp.array(0.8), jnp.array(0.4))
    assert jnp.exp(log_priors).sum() == pytest.approx(1, abs=1e-10)


def test_both_ways_of_numbering_cells_group_the_same_arcs(lesmis):
    arcs, labels = model.Arcs.from_matrix(lesmis), jnp.arange(77) % 5
    expected = np.asarray(arcs.columns * 5 + labels[arcs.heads]).tolist()
    assert oracle.same_partition(packed_cells(arcs, labels, 8).tolist(), expected)
    assert oracle.same_partition(tabled_cells(arcs, labels, 8).tolist(), expected)


@pytest.mark.parametrize("entry", [-1, 0.5, np.nan, 2**31])
def test_arcs_refuse_what_is_no_count(entry):
    with pytest.raises(ValueError, match="Arc counts"):
        model.Arcs.from_matrix([[0, entry], [1, 0]])
