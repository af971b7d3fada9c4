import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linear_sum_assignment

from pypyip_jax import read_network
from pypyip_jax.network.columns import build_evidence
from pypyip_jax.posterior import diagnostics, estimates

LABELS = arrays(int, 20, elements=st.integers(0, 5))


@given(LABELS, LABELS)
def test_matching_is_one_to_one_and_agrees_as_much_as_can_be(labels, reference):
    overlap = np.eye(6)[labels].T @ np.eye(6)[reference]
    matched = estimates.match(labels, reference)
    assert (matched == reference).sum() == overlap[linear_sum_assignment(overlap, maximize=True)].sum()
    assert len({*labels[matched >= 0]}) == len({*matched[matched >= 0]})


def test_confidence_ignores_numbering():
    draws = np.array([[1, 1, 1, 0, 0], [0, 0, 1, 1, 1], [2, 2, 2, 0, 0], [0, 0, 1, 2, 2]])
    assert estimates.confidence(np.array([0, 0, 0, 1, 1]), draws).tolist() == [1, 1, 0.5, 1, 1]


@pytest.mark.parametrize("direction", ["both", "out"])
def test_flows_sum_the_patterns_of_one_direction(direction):
    arcs = np.array([[0, 1, 1, 1], [0, 0, 1, 0], [1, 0, 0, 1], [0, 0, 0, 0]])
    evidence = build_evidence(read_network(arcs), direction)
    labels = np.array([0, 0, 1, 1])[evidence.heads]
    patterns = np.array([[0.5, 1.5, 2.5, 1.5], [1.5, 0.5, 0.5, 1.5]]) / [[6], [4]]
    flows = estimates.flows(evidence, labels, beta=0.5)
    assert list(flows.columns) == [0, 1, "unassigned"][: 2 if direction == "both" else 3]
    np.testing.assert_allclose(
        flows, patterns @ np.eye(3)[[0, 0, 1, 1 if direction == "both" else 2], : flows.shape[1]]
    )


@pytest.mark.parametrize(
    ("chains", "draws", "offset", "expected"),
    [(4, 500, 0, True), (4, 500, 3, False), (1, 500, 0, False), (4, 2, 0, False)],
)
def test_convergence_needs_several_chains_that_agree(chains, draws, offset, expected):
    generator = np.random.default_rng(0)
    traces = {name: generator.normal(size=(chains, draws)) for name in ("lp", *diagnostics.DIAGNOSED)}
    traces["total_log_likelihood"][0] += offset
    assert diagnostics.converged(diagnostics.diagnose(traces)) is expected
