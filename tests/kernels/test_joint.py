"""Geweke's idea with independent replicates: a step from a draw of the joint model is again such a draw."""

import dataclasses
import functools

import arviz
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpyro.infer import HMC, MCMC, NUTS
from scipy import stats

from pypyip_jax import kernels, model
from pypyip_jax.kernels import PartitionGibbs, Sequential, Slice, chromatic_blocks
from tests import oracle

REPLICATES, STEPS, VERTICES = 8000, 6, 6
HEADS = np.repeat(np.arange(VERTICES), [1, 2, 2, 3, 3, 4])
KERNELS = {
    "slice": Slice,
    "hmc": functools.partial(HMC, step_size=0.3, trajectory_length=1.5),
    "nuts": functools.partial(NUTS, step_size=0.4, max_tree_depth=4),
}


def stacked(matrices, most_arcs, total_bound, power=1.0):
    """The matrices as arcs of one shape."""

    def one_shape(matrix):
        bounds = {"weight_bits": int(matrices.max()).bit_length(), "count_bits": 16, "total_bound": total_bound}
        arcs = dataclasses.replace(model.Arcs.from_matrix(matrix, pad=True, power=power), **bounds)
        lengths = {256: VERTICES, 257: VERTICES + 1, 2048: most_arcs}
        return jax.tree.map(
            lambda part: np.array(part)[: lengths[len(part)]].copy() if part.ndim else np.array(part), arcs
        )

    with jax.default_device(jax.devices("cpu")[0]):
        return jax.tree.map(lambda *parts: np.stack(parts), *map(one_shape, matrices))


@pytest.fixture(scope="module")
def simulated():
    """Parameters, the matrices that they gave, and those as arcs of one shape."""

    def simulate(key):
        keys = jax.random.split(key, 3)
        hyperparameters = model.Paper().priors().sample(keys[0])
        labels = model.simulate_labels(keys[1], VERTICES, hyperparameters.alpha, hyperparameters.theta)
        tails = model.simulate_tails(keys[2], labels, HEADS, VERTICES, hyperparameters)
        matrix = jnp.zeros((VERTICES, VERTICES), int).at[HEADS, tails].add(1)
        return {"labels": labels, **hyperparameters.by_name()}, matrix

    with jax.enable_x64(True):
        parameters, matrices = jax.device_get(
            jax.jit(jax.vmap(simulate))(jax.random.split(jax.random.key(0), REPLICATES))
        )
    return parameters, matrices, stacked(matrices, len(HEADS), len(HEADS))


def features(parameters, matrices):
    """Functions that tie each hyperparameter to the labels, and the labels to the data."""
    members = np.eye(VERTICES)[parameters["labels"]]
    communities = members.any(axis=1).sum(axis=1)
    if "mu" in parameters:
        own, data, usual = parameters["mu"], np.einsum("rvj,rvs,rsj->r", members, matrices, members), 6
    else:
        cells = np.einsum("rvj,rvs->rjs", members, matrices) > 0
        own, data, usual = 1 - np.exp(-parameters["beta"]), cells.sum(axis=(1, 2)), 9
    uniform = [1 - np.exp(-parameters["alpha"]), parameters["theta"], own]
    centred = [value - 0.5 for value in uniform]
    ties = [centred[0] * (communities - 3.5), centred[1] * (communities - 3.5), centred[2] * (data - usual)]
    return np.array([*uniform, communities, data, *ties, *np.square(centred)])


def assert_invariant(chain, before, matrices, arcs):
    after = jax.device_get(jax.jit(jax.vmap(chain))(jax.random.split(jax.random.key(1), REPLICATES), before, arcs))
    old, new = features(before, matrices), features(after, matrices)
    p_values = [
        *stats.ttest_rel(old, new, axis=1).pvalue,
        *(stats.kstest(values, "uniform").pvalue for values in new[:3]),
    ]
    assert min(p_values) > oracle.FALSE_ALARM / len(p_values)
    assert all(np.corrcoef(old[row], new[row])[0, 1] < 0.8 for row in range(4)), (
        "a kernel that stays put proves nothing"
    )


def gibbs_chain(name, key, start, arcs, **options):
    kernel = PartitionGibbs(KERNELS[name], capacity=16, split_merges=int(name == "slice"), **options)
    state = kernel.init(key, 0, start, (arcs, Sequential()))
    return jax.lax.fori_loop(0, STEPS, lambda _, state: kernel.sample(state, (arcs, Sequential())), state).z


def composed_chain(key, start, arcs):
    step = kernels.compose(
        kernels.sweep_kernel(arcs, Sequential(), capacity=16), kernels.hyperparameter_kernel(arcs, capacity=16)
    )
    state = kernels.State(start.pop("labels"), model.Hyperparameters(**start))
    end, _ = jax.lax.scan(lambda state, key: step(key, state), state, jax.random.split(key, STEPS))
    return {"labels": end.labels, **end.hyperparameters.by_name()}


@pytest.mark.parametrize("name", [*KERNELS, "composed"])
def test_labels_and_hyperparameters_keep_their_joint_distribution(on_cpu, float64, simulated, name):
    assert_invariant(composed_chain if name == "composed" else functools.partial(gibbs_chain, name), *simulated)


@pytest.mark.parametrize(("name", "undirected"), [("slice", True), ("hmc", False)])
def test_the_assortative_model_keeps_its_joint_distribution(on_cpu, float64, name, undirected):
    def from_prior(key):
        keys = jax.random.split(key)
        values = model.Assortative().priors().sample(keys[0])
        return {"labels": model.simulate_labels(keys[1], VERTICES, values.alpha, values.theta), **values.by_name()}

    before = jax.device_get(jax.jit(jax.vmap(from_prior))(jax.random.split(jax.random.key(0), REPLICATES)))
    generator, sent = np.random.default_rng(0), np.bincount(HEADS)
    received, matrices = sent if undirected else np.roll(sent, 2), np.zeros((REPLICATES, VERTICES, VERTICES), int)
    for matrix, labels, mixing in zip(matrices, before["labels"], before["mu"], strict=True):
        ends = model.simulate_arcs(generator, labels, sent, received, mixing, undirected=undirected)
        np.add.at(matrix, tuple(ends), 1)
    matrices = matrices + undirected * matrices.swapaxes(1, 2)
    bound = int(max(matrices.sum(axis=(1, 2)).max(), sent.sum()))
    arcs = stacked(matrices, VERTICES**2, bound, 0.5 if undirected else 1.0)
    # The likelihood is conditional on the degrees that set the rates, which are not those that were drawn.
    likelihood = model.Assortative().replace(degrees=jnp.stack([sent, received], axis=1)[:, None])
    assert_invariant(functools.partial(gibbs_chain, name, likelihood=likelihood), before, matrices, arcs)


@pytest.mark.filterwarnings("ignore:Some donated buffers")  # NumPyro's own, under vmap
@pytest.mark.parametrize(
    ("inner", "chain_method", "parallel"),
    [(Slice, "vectorized", True), (Slice, jax.vmap, False), (NUTS, "sequential", False)],
)
def test_numpyro_runs_the_kernel(lesmis, inner, chain_method, parallel, request):
    if not parallel:
        request.getfixturevalue("on_cpu")
    arcs = model.Arcs.from_matrix(lesmis)
    kernel = PartitionGibbs(inner, capacity=40 if parallel else None, split_merges=int(parallel))
    mcmc = MCMC(kernel, num_warmup=100, num_samples=40, num_chains=2, chain_method=chain_method, progress_bar=False)
    mcmc.run(
        jax.random.key(0), arcs, chromatic_blocks(arcs, 2) if parallel else Sequential(), extra_fields=["statistics.lp"]
    )

    draws, extra = mcmc.get_samples(group_by_chain=True), mcmc.get_extra_fields(group_by_chain=True)
    assert draws["labels"].shape == (2, 40, 77)
    assert not extra["overflow"].any()
    labels, (alpha, theta, beta) = (
        np.array(draws["labels"][1, -1]),
        (float(draws[name][1, -1]) for name in model.Paper().priors().free),
    )
    expected = (
        oracle.log_prior(labels, alpha, theta) + oracle.log_likelihood(lesmis.toarray(), labels, beta) - alpha - beta
    )
    assert extra["statistics.lp"][1, -1] == pytest.approx(expected, abs=0.05)
    assert extra["statistics.lp"].mean() > -2100  # one community has about −2,170
    np.testing.assert_array_equal(arviz.from_numpyro(mcmc).posterior["beta"], draws["beta"])
