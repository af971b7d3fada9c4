"""Other people's tools, with their defaults."""

import math
from typing import Any

import numpy as np

from paper.methods import Found, Task


def dcsbm(task: Task) -> Found:
    """The degree-corrected block model, by merge-split MCMC. The best draw has the shortest description."""
    gt, graph = _graph_tool(task)
    state = gt.BlockState(graph, b=graph.new_vp("int", task.random_start()), deg_corr=True)
    length, shortest, scores = 0.0, math.inf, []
    for sweep in range(task.sweeps):
        length += state.multiflip_mcmc_sweep()[0]
        if length < shortest:
            shortest, best = length, np.array(state.get_blocks().a)
        if task.is_scored(sweep):
            scores.append(block_scores(task, state.get_blocks().a))
    return Found(best, np.mean(scores, axis=0))


def flat_sbm(task: Task) -> Found:
    gt, graph = _graph_tool(task)
    return _found(task, gt.minimize_blockmodel_dl(graph).get_blocks().a)


def nested_sbm(task: Task) -> Found:
    """The lowest level of the hierarchy."""
    gt, graph = _graph_tool(task)
    return _found(task, gt.minimize_nested_blockmodel_dl(graph).get_bs()[0])


def leiden(task: Task) -> Found:
    import igraph
    import leidenalg

    found = leidenalg.find_partition(igraph.Graph(task.edges), leidenalg.ModularityVertexPartition, seed=task.seed + 1)
    return _found(task, found.membership)


def igraph_leiden(task: Task) -> Found:
    import igraph

    return _found(task, igraph.Graph(task.edges).community_leiden("modularity").membership)


def networkit_louvain(task: Task) -> Found:
    """The parallel Louvain method with refinement, which is NetworKit's default."""
    import networkit

    ends = tuple(np.ascontiguousarray(task.edges.T, np.uint64))
    finder = networkit.community.PLM(networkit.GraphFromCoo(ends, task.vertices), refine=True)
    return _found(task, finder.run().getPartition().getVector())


def infomap(task: Task) -> Found:
    from infomap import Infomap

    finder = Infomap(two_level=True, silent=True, seed=task.seed + 1)
    finder.add_links(task.edges.tolist())
    finder.run()
    modules = finder.get_modules()
    return _found(task, [modules[vertex] for vertex in range(task.vertices)])


def block_scores(task: Task, labels: np.ndarray) -> np.ndarray:
    """Link scores from a partition alone: the ends' degrees, times how far their blocks' links exceed chance."""
    if not len(task.pairs):
        return np.zeros(0)
    labels = np.unique(labels, return_inverse=True)[1]
    links = np.zeros((labels.max() + 1,) * 2)
    np.add.at(links, tuple(labels[task.edges].T), 1)
    links += links.T
    excess = (links + 1) / (np.outer(links.sum(axis=0), links.sum(axis=0)) / links.sum() + 1)
    return (task.degrees[task.pairs] + 0.5).prod(axis=1) * excess[*labels[task.pairs].T]


def _found(task: Task, labels: Any) -> Found:
    return Found(np.array(labels), block_scores(task, np.array(labels)))


def _graph_tool(task: Task) -> tuple[Any, Any]:
    import graph_tool.all as gt

    gt.seed_rng(task.seed + 1)  # 0 would take the clock
    np.random.seed(task.seed + 1)  # noqa: NPY002  (graph-tool draws from it too)
    return gt, gt.Graph(task.edges, directed=False)
