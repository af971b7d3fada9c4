"""One measurement in a process of its own, so that compilation and peak memory are its own too.

The peers need only NumPy and themselves, so another environment's Python can run this file.
"""

import functools
import importlib
import json
import operator
import os
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from paper.methods import METHODS, Method, Task

# As the baseline has them.
VALUES = {"alpha": 1.0, "theta": 0.1, "beta": 0.05, "beta_in": 1.0, "mu": 0.4}
WARM_SWEEPS, TIMED_SWEEPS = 30, 5
PEERS = {"graph_tool": Method("graph-tool", "peers", "flat_sbm", "graph_tool.all")}
PEERS |= {name: METHODS[name] for name in ("leiden", "infomap")}
PEERS["igraph"] = Method("igraph's Leiden", "peers", "igraph_leiden", "igraph")
PEERS["networkit"] = Method("NetworKit", "peers", "networkit_louvain", "networkit")
MOST_REPEATS, SECONDS_OF_REPEATS = 5, 10


def timed(function: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = function()
    return time.perf_counter() - began, result


def typical(function: Callable[[int], Any]) -> tuple[float, Any]:
    """The median time of `function(seed)` over the seeds from 1 that fit in a few seconds, and the first result."""
    runs: list[tuple[float, Any]] = []
    while len(runs) < MOST_REPEATS and sum(seconds for seconds, _ in runs) < SECONDS_OF_REPEATS:
        runs.append(timed(functools.partial(function, len(runs) + 1)))
    return statistics.median(seconds for seconds, _ in runs), runs[0][1]


def use_one_core() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def baseline(edges: np.ndarray, path: str, folder: str, capacity: int) -> dict[str, Any]:
    use_one_core()
    np.savetxt(Path(folder, "edges.tsv.gz"), edges, "%d", "\t", header="source\ttarget", comments="")
    sys.path.insert(0, str(Path(path).parent))
    module = importlib.import_module(Path(path).stem)
    return {"ms_per_sweep": 1e3 * module.seconds_per_sweep(Path(folder), capacity, VALUES["beta"])}


def sweep(edges: np.ndarray, capacity: int, chains: int, on_cpu: bool, model: str) -> dict[str, Any]:
    """Exact sweeps from a start that fills three quarters of the slots: one chain on one core, or many on a GPU."""
    if on_cpu:
        use_one_core()
        os.environ["JAX_PLATFORMS"] = "cpu"
    import jax

    import pypyip_jax as pp
    from pypyip_jax.inference.backend import Backend
    from pypyip_jax.inference.batches import Streams, across_chains, as_key
    from pypyip_jax.model.catalogue import MODELS
    from pypyip_jax.network.columns import build_evidence

    evidence = build_evidence(pp.read_network((edges[:, 0], edges[:, 1])))
    likelihood = jax.device_put(MODELS[model].for_evidence(evidence))
    arcs = pp.model.Arcs.from_matrix(evidence.matrix, power=0.5)
    preparation, schedule = timed(lambda: Backend(arcs, jax.devices()[:1], likelihood).exact_schedule(chains))
    hyperparameters = pp.model.Hyperparameters(**{name: VALUES[name] for name in likelihood.declared}).astype(float)
    labels = jax.device_put(np.random.default_rng(0).integers(capacity * 3 // 4, size=(chains, len(arcs.degrees))))
    streams, seconds = Streams(0, 0, range(chains)), []

    @across_chains
    def step(own: tuple, *shared: Any) -> Any:
        return pp.kernels.gibbs_sweep(as_key(own[0]), own[1], *shared, capacity=capacity, likelihood=likelihood)

    for _ in range(WARM_SWEEPS + TIMED_SWEEPS):
        own, began = (streams.next(), labels), time.perf_counter()
        labels, info = jax.block_until_ready(step(own, arcs, schedule, hyperparameters))
        seconds.append(time.perf_counter() - began)
    median = statistics.median(seconds[WARM_SWEEPS:])
    result = {"ms_per_sweep": 1e3 * median / chains, "compile_s": seconds[0] - median, "prepare_s": preparation}
    if not on_cpu:
        # A sweep must read one row of the count table for each arc. A large copy shows what the memory can do.
        copy, block = jax.jit(lambda values: values + 1), jax.numpy.ones(2**28)
        bandwidth = 2 * block.nbytes / min(timed(lambda: copy(block).block_until_ready())[0] for _ in range(5))
        result["bandwidth_share"] = 4 * len(arcs.heads) * capacity * chains / median / bandwidth
        result["passes_per_block"] = float(info.passes.mean()) / len(schedule.members)  # type: ignore[union-attr]
    return result | {"model": model, "device": jax.devices()[0].device_kind}


def _fit(edges: np.ndarray, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    import pypyip_jax as pp

    result = pp.fit((edges[:, 0], edges[:, 1]), progress=False, **options)
    return result, result.summary()


def _facts(result: Any, summary: dict[str, Any]) -> dict[str, Any]:
    from pypyip_jax.inference.run import Runner

    facts = {name: summary[name] for name in ("model", "log_posterior", "chains", "draws", "converged", "device")}
    facts["estimate_gb"] = Runner(result.record.problem, result.record.run.settings).bytes_needed() / 1e9
    if not summary["device"].endswith("cpu"):
        facts["device_peak_gb"] = sys.modules["jax"].devices()[0].memory_stats()["peak_bytes_in_use"] / 1e9
    return facts | {"labels": result.labels.to_numpy()}


def fit(edges: np.ndarray, twice: bool = True, **options: Any) -> dict[str, Any]:
    """From arrays to labels and their summary; `twice` with one seed, so that the difference is compilation."""
    importlib.import_module("pypyip_jax.api")  # imports stay out of the time, as the peers' do
    runs = [timed(lambda: _fit(edges, options)) for _ in range(1 + twice)]
    seconds, found = runs[-1]
    return {"seconds": seconds} | ({"compile_s": runs[0][0] - seconds} if twice else {}) | _facts(*found)


def search(edges: np.ndarray, named: bool, model: str) -> dict[str, Any]:
    """`draws=0` with new seeds, once compiled: from a table of names, or else from arrays, to labels."""
    import pandas as pd

    from pypyip_jax.api import fit

    table = pd.DataFrame(edges, columns=["source", "target"]).map("v{}".format) if named else tuple(edges.T)

    def with_seed(seed: int) -> tuple[Any, Any]:
        result = fit(table, model=model, seed=seed, draws=0, progress=False)
        return result, result.labels

    cold, (seconds, (result, _)) = timed(lambda: with_seed(0))[0], typical(with_seed)
    return {"seconds": seconds, "compile_s": cold - seconds} | _facts(result, result.summary())


def gain(edges: np.ndarray, path: str) -> dict[str, Any]:
    """The assortative model's log posterior of a saved partition."""
    from pypyip_jax.inference.problem import pose
    from pypyip_jax.inference.scoring import score
    from pypyip_jax.model import Assortative

    [problem], labels = pose(tuple(edges.T), [Assortative()]), np.unique(np.load(path), return_inverse=True)[1]
    return {"log_posterior": score(problem.arcs(), problem.likelihood, problem.priors, labels).log_posterior}


def mixing(edges: np.ndarray, rerun: bool = False, **options: Any) -> dict[str, Any]:
    """A default fit, imports and compilation included. For ESS a second, `rerun` its chains, now compiled."""
    cold, (result, summary) = timed(lambda: _fit(edges, options))
    table = result.diagnostics
    ess = table.at["total_log_likelihood", "ess_bulk"]
    measured = {"seconds": cold, "r_hat": table["r_hat"].max(), "disputed": len(result.disputed), "ess": ess}
    if rerun:
        measured["ess_per_s"] = ess / _fit(edges, options)[1]["timings"]["sampling"]
    return options | _facts(result, summary) | measured


def links(edges: np.ndarray, model: str) -> dict[str, Any]:
    import pypyip_jax as pp

    return {"auc": pp.evaluate_links((edges[:, 0], edges[:, 1]), model=model, progress=False)["auc"].mean()}


def features(edges: np.ndarray, model: str) -> dict[str, Any]:
    """The seconds that each feature takes on a default fit, loaded afresh each time."""
    import tempfile

    import pypyip_jax as pp

    result, folder = pp.fit((edges[:, 0], edges[:, 1]), model=model, progress=False), tempfile.TemporaryDirectory()
    path, pairs = Path(folder.name, "fit.nc"), np.random.default_rng(0).integers(edges.max(), size=(1_000_000, 2))
    uses: dict[str, Callable[[Any], Any]] = {
        name: operator.attrgetter(name)
        for name in ("confidence", "verdict", "communities", "kind", "flows", "consensus", "modes", "hierarchy")
    }
    for name in (
        "probabilities",
        "label_draws",
        "patterns",
        "partners",
        "flow_intervals",
        "top_links",
        "predictive_check",
    ):
        uses[name] = operator.methodcaller(name)
    uses |= {
        "predict_links": lambda fit: fit.predict_links(pairs),
        "co_membership": lambda fit: fit.co_membership(pairs=pairs),
        "score": lambda fit: fit.score(result.labels),
        "cut": lambda fit: fit.cut(max(result.labels.nunique() // 10, 2)),
        "place": lambda fit: fit.place((-1 - pairs[:1000, 0] % 100, pairs[:1000, 1])),
        "report": lambda fit: fit.report(path.with_suffix(".html")),
        "workbook": lambda fit: fit.export(path.with_suffix(".xlsx")),
        "graphml": lambda fit: fit.export(path.with_suffix(".graphml")),
    }
    with folder:
        seconds = {"save": timed(lambda: result.save(path))[0], "load": timed(lambda: pp.load(path))[0]}
        return seconds | {name: timed(functools.partial(use, pp.load(path)))[0] for name, use in uses.items()}


def peer(edges: np.ndarray, method: str) -> dict[str, Any]:
    function = PEERS[method].load()
    seconds, found = typical(lambda seed: function(Task(edges, seed=seed)))
    return {"method": method, "seconds": seconds, "labels": found.labels}


MEASUREMENTS: dict[str, Callable[..., dict[str, Any]]] = {
    function.__name__: function for function in (baseline, sweep, fit, search, gain, mixing, links, features, peer)
}

if __name__ == "__main__":
    name, scratch, arguments = sys.argv[1], Path(sys.argv[2]), json.loads(sys.argv[3])
    try:
        measured = MEASUREMENTS[name](np.load(scratch / "edges.npy"), **arguments)
    except ModuleNotFoundError as error:
        measured = arguments | {"not_run": f"{error.name} is not installed"}
    if "labels" in measured:
        np.save(scratch / "labels.npy", measured.pop("labels"))
    measured["peak_gb"] = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
    (scratch / "result.json").write_text(json.dumps(measured))
