"""The assortative model's search, and its moves of clusters."""

import jax
import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import pypyip_jax as pp
from pypyip_jax.inference import levels, threads
from pypyip_jax.inference.problem import pose
from pypyip_jax.inference.run import Monitor, Runner
from pypyip_jax.inference.settings import Settings
from pypyip_jax.inference.spectral import spectral_parts
from pypyip_jax.kernels.clusters import LEFT_OUT, Anneal, move_clusters
from pypyip_jax.kernels.contraction import contract, first_level
from pypyip_jax.model import Assortative
from pypyip_jax.model.stores.sums import Sums
from tests import models, oracle
from tests.kernels.test_enumeration import ALPHA, TARGETS, THETA
from tests.networks import planted


def fit(network, **options):
    return pp.fit(network, **{"model": "assortative", "draws": 0, "progress": False} | options)


@jax.jit
def move(labels, clusters, arcs, values, anneal, likelihood, parent=0):
    sums = Sums.of(likelihood, arcs)
    level = contract(first_level(arcs, sums), clusters, sums)
    return move_clusters(np.uint32([1, 2]), labels, level, 0 * labels + parent, arcs, values, anneal, sums)


@pytest.mark.parametrize("target", ["assortative, repeats", "assortative, out", "assortative, signed"])
def test_contracting_twice_keeps_the_sums_and_the_links_between_clusters(float64, on_cpu, target):
    evidence, own, _ = TARGETS[target]
    arcs, vertices = models.arcs_of(evidence), len(evidence.heads)
    sums = Sums.of(models.likelihood_for(own, evidence), arcs)
    ends, others, kinds, weights = map(np.asarray, sums.links_from_both_ends(arcs))
    first, step = first_level(arcs, sums), jax.jit(contract)
    for fine in oracle.partitions(vertices).astype(np.int32):
        level = step(step(first, fine, sums), coarse := fine // 2, sums)
        count, (starts, linked, ties) = coarse.max() + 1, jax.device_get(level.links)
        expected, found = np.zeros((2, count, count, sums.kinds))
        np.add.at(expected, (coarse[ends], coarse[others], kinds), weights * (coarse[ends] != coarse[others]))
        found[np.repeat(np.arange(count), np.diff(starts[: count + 1])), linked[: starts[count]]] = ties[
            : starts[count]
        ]

        np.testing.assert_array_equal(found, expected)
        np.testing.assert_array_equal(level.own[:count], sums.by_slot(arcs, coarse, count))
        np.testing.assert_array_equal(coarse[level.members[:count]], np.arange(count))


@pytest.mark.parametrize("target", ["assortative, repeats", "assortative, out", "assortative, signed"])
def test_a_greedy_move_of_a_cluster_is_the_best_by_enumeration(float64, on_cpu, target):
    """From every partition, its first community's first two members take one turn together."""
    evidence, own, _ = TARGETS[target]
    arcs, likelihood, vertices = models.arcs_of(evidence), models.likelihood_for(own, evidence), len(evidence.heads)
    values = models.hyperparameters_of(ALPHA, THETA, own, np.float32)
    links = evidence.matrix.toarray()[:, evidence.own_columns].sum(axis=2)

    def score(labels):
        return oracle.log_prior(labels, ALPHA, THETA) + models.log_likelihood(evidence, own, labels)

    for labels in oracle.partitions(vertices).astype(np.int32):
        moving = (labels == 0) & (np.cumsum(labels == 0) <= 2)
        clusters = np.where(moving, 0, np.cumsum(~moving)).astype(np.int32)
        one_turn = Anneal(*np.float32([0, 0, 0, 1.5 / (clusters.max() + 1), 1, 0, np.inf]))
        moved = np.asarray(move(labels, clusters, arcs, values, one_turn, likelihood))
        options = [score(np.where(moving, label, labels)) for label in range(vertices + 1)]
        tried = [0, vertices, *labels[(links + links.T)[moving].any(axis=0)]]
        assert max(options[label] for label in tried) - 1e-4 < score(moved) < max(options) + 1e-4
        assert oracle.same_partition(moved[~moving], labels[~moving])


@pytest.mark.parametrize(
    ("at_home", "left_out", "moves"), [(np.inf, False, True), (0, False, False), (np.inf, True, False)]
)
def test_clusters_that_are_at_home_or_left_out_stay(float64, on_cpu, at_home, left_out, moves):
    evidence, own, _ = TARGETS["assortative, repeats"]
    arcs, likelihood = models.arcs_of(evidence), models.likelihood_for(own, evidence)
    values, anneal = models.hyperparameters_of(ALPHA, THETA, own, np.float32), Anneal(must_join=True, at_home=at_home)
    alone = np.arange(len(evidence.heads), dtype=np.int32)
    moved = move(alone, alone, arcs, values, Anneal(*np.float32(anneal)), likelihood, LEFT_OUT * left_out)
    assert oracle.same_partition(np.asarray(moved), alone) != moves


def test_the_log_posterior_is_the_gain_over_the_degrees(lesmis):
    result = fit("lesmis")
    labels, (alpha, theta, mixing) = result.labels.to_numpy(), result.hyperparameters.values()
    likelihood = oracle.assortative_log_likelihood(lesmis.toarray(), labels, mixing) / 2
    assert result.log_posterior == pytest.approx(oracle.log_prior(labels, alpha, theta) + likelihood - alpha)
    assert result.log_posterior > 84


@pytest.mark.parametrize(
    ("groups", "size", "inside", "between"),
    [(2, 120, 0.62, 0.38), (5, 50, 0.5, 0.2), (25, 10, 0.8, 0.01)],
    ids=["two dense", "five dense", "many small"],
)
def test_the_search_ends_no_worse_than_the_planted_groups(groups, size, inside, between):
    links, truth = planted(between + (inside - between) * np.eye(groups), size=size)
    network = pp.read_network(np.triu(links, 1), directed=False)
    from_truth = fit(network, start=dict(enumerate(truth)), time_budget=1e-9)
    assert fit(network).log_posterior > from_truth.log_posterior - 0.01 > 0


def huge_groups(groups, degree, mixing):
    """The ends of links among 40,000 vertices, whose group is their number's remainder."""
    generator, vertices = np.random.default_rng(0), 40_000
    sources, anywhere = generator.integers(vertices, size=(2, vertices * degree // 2))
    inside = anywhere - anywhere % groups + sources % groups
    return sources, np.where(generator.random(len(sources)) < mixing, anywhere, inside)


@pytest.mark.parametrize(("groups", "mixing"), [(2, 0.4), (8, 0.4), (100, 0.55)])
def test_huge_groups_of_vertices_with_few_links_are_found(groups, mixing):
    """Communities that grow from single vertices mix them, and then fall back on one for all."""
    network = pp.read_network(huge_groups(groups, 10, mixing))
    from_truth = fit(network, start={vertex: vertex % groups for vertex in network.names}, time_budget=1e-9)
    found = fit(network)
    assert found.labels.nunique() == groups
    assert found.log_posterior > from_truth.log_posterior > 0


def test_a_search_in_shares_finds_the_groups_whatever_the_number_of_cores(monkeypatch):
    network, counts, found = pp.read_network(huge_groups(100, 10, 0.2)), [], []
    monkeypatch.setattr(levels, "LINKS_PER_SHARE_AND_VERTEX", 0)
    monkeypatch.setattr(levels, "LINKS_PER_SHARE", 150_000)
    monkeypatch.setattr(levels, "side_by_side", lambda *given: counts.append(given[1]) or threads.side_by_side(*given))
    for cores in 1, 3:
        monkeypatch.setattr(threads, "cores", lambda cores=cores: cores)
        found.append(fit(network).labels)
    assert max(counts) == 2
    assert found[0].equals(found[1])
    assert adjusted_rand_score(found[0], found[0].index % 100) > 0.98


@pytest.mark.parametrize(
    "graph",
    [
        nx.star_graph(300),
        nx.path_graph(300),
        nx.complete_graph(300),
        nx.Graph((end, end + 1) for end in range(0, 300, 2)),
    ],
    ids=["star", "path", "complete", "pairs"],
)
def test_a_degenerate_spectrum_gives_labels_or_none(graph):
    [problem] = pose(graph, [Assortative()])
    parts = spectral_parts(problem.arcs(), np.random.default_rng(0))
    assert parts is None or np.shape(parts) == (2, len(graph))


def test_layers_that_run_against_the_groups_and_negative_links():
    truth = np.arange(60) // 20
    kinds = {"friends": 0.02 + 0.4 * np.eye(3), "trade": 0.3 - 0.3 * np.eye(3), "feuds": 0.2 - 0.2 * np.eye(3)}
    graph = nx.MultiGraph()
    for seed, (kind, rates) in enumerate(kinds.items()):
        pairs = np.argwhere(np.triu(planted(rates, seed, 20)[0], 1)).tolist()
        graph.add_edges_from(pairs, kind=kind, weight=-1 if kind == "feuds" else 1)
    result = fit(graph, layer="kind", weight="weight")
    assert oracle.same_partition(result.labels.sort_index(), truth)
    mixings = result.hyperparameters
    assert mixings["mu_trade_weak"] > 0.99
    assert max(mixings["mu_friends_weak"], mixings["mu_feuds_negative"]) < 0.3


def test_many_layers_share_one_mixing():
    links, truth = planted(0.01 + 0.3 * np.eye(2))
    sources, targets = np.nonzero(np.triu(links, 1))
    graph = nx.Graph((*pair, {"day": day % 30}) for day, pair in enumerate(zip(sources, targets, strict=True)))
    result = fit(graph, layer="day")
    assert list(result.hyperparameters) == ["alpha", "theta", "mu"]
    assert oracle.same_partition(result.labels.sort_index(), truth)


def test_the_native_loops_link_on_a_large_network(float64, on_cpu):
    """XLA compiles reads of large arrays differently."""
    pairs = np.arange(300_000, dtype=np.int32) // 2
    [problem] = pose((np.arange(0, 300_000, 2), np.arange(1, 300_000, 2)), [Assortative()])
    arcs, values = problem.arcs(), models.hyperparameters_of(1, 0.9, {"mu": 1e-4}, np.float32)
    labels = np.zeros(len(arcs.degrees), np.int32)
    labels[: len(pairs)] = pairs[problem.network.names]
    options, greedy = {"likelihood": problem.likelihood}, Anneal(*np.float32(Anneal()))
    moved = move(labels, labels, arcs, values, greedy, **options)
    sweep = jax.jit(pp.kernels.gibbs_sweep, static_argnames="capacity")
    swept, _ = sweep(jax.random.key(0), labels, arcs, pp.kernels.Sequential(), values, capacity=None, **options)
    assert min(moved.max(), swept.max()) > 100_000


def test_known_labels_hold_against_the_links():
    result = fit(nx.ring_of_cliques(6, 6), known={0: "a", 1: "b", 6: "a"})
    assert result.labels[0] == result.labels[6] != result.labels[1]
    assert oracle.same_partition(result.labels[12:], np.arange(24) // 6)


def test_chains_on_the_parallel_schedule_start_from_the_same_searches():
    [problem], settings = pose("lesmis", [Assortative()]), Settings(chains=2, draws=20)
    runners = [Runner(problem, settings, parallel=parallel) for parallel in (False, True)]
    for runner in runners:
        runner.go(Monitor())
    sequential, parallel = (runner.so_far() for runner in runners)
    assert oracle.same_partition(sequential.best.labels, parallel.best.labels)
    assert parallel.draws.traces["lp"].mean() == pytest.approx(sequential.draws.traces["lp"].mean(), abs=10)
