"""The move of whole clusters, apart from its exactness."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pypyip_jax.kernels import Sequential, chromatic_blocks, swendsen_wang
from pypyip_jax.kernels.bonds import clusters_at_once, clusters_in_turn, draw_bonds
from pypyip_jax.model import Arcs, Assortative, Hyperparameters, Paper

VALUES = Hyperparameters(alpha=20.0, theta=0.5, mu=0.9).astype(jnp.float32)
ARCS = Arcs.from_matrix(nx.to_scipy_sparse_array(nx.gnm_random_graph(300, 700, seed=0)), power=0.5)


@pytest.mark.parametrize("find", [clusters_in_turn, clusters_at_once])
def test_clusters_are_the_components_of_bonds_inside_communities(find):
    labels = np.arange(300) // 200
    for rate in 0.0, 0.1, 0.3, 5.0:
        bonds = np.asarray(draw_bonds(jnp.uint32([1, 2]), jnp.array(labels), ARCS, jnp.float32(rate)))
        heads, tails = np.asarray(ARCS.heads)[bonds], np.asarray(ARCS.tail_of_each)[bonds]
        components = connected_components(sparse.coo_array((bonds[bonds], (heads, tails)), (300, 300)), False)[1]

        assert (labels[heads] == labels[tails]).all()
        np.testing.assert_array_equal(jax.jit(find)(bonds, ARCS), np.unique(components, True)[1][components])


@pytest.mark.parametrize("parallel", [False, True], ids=["in turn", "blocks"])
def test_a_move_that_overflows_is_replayed_alike_with_any_larger_capacity(parallel):
    schedule = chromatic_blocks(ARCS, 2, likelihood=Assortative()) if parallel else Sequential()

    def move(capacity):
        options = {"capacity": capacity, "likelihood": Assortative()}
        return jax.jit(lambda key: swendsen_wang(key, jnp.arange(300) % 3, ARCS, schedule, VALUES, **options))(
            jax.random.key(0)
        )

    (_, tight), (labels, enough), (roomy, _) = move(3), move(100), move(200)

    assert (tight.overflow, enough.overflow) == (True, False)
    np.testing.assert_array_equal(labels, roomy)


def test_a_model_without_sums_is_refused():
    with pytest.raises(ValueError, match="SumsLikelihood"):
        swendsen_wang(
            jax.random.key(0), jnp.zeros(300, int), ARCS, Sequential(), VALUES, capacity=8, likelihood=Paper()
        )
