"""`fit` and its result."""

import functools
import hashlib
import html
import numbers
import os
import sys
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import jax
import numpy as np
import pandas as pd

from pypyip_jax import __version__
from pypyip_jax.display import results, summary
from pypyip_jax.display.progress import progress_bar
from pypyip_jax.errors import InputError
from pypyip_jax.inference.chains import Draws
from pypyip_jax.inference.run import INNER_KERNELS, Run, Settings, run
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.network.columns import Direction, Evidence, WeightAs, build_evidence
from pypyip_jax.network.network import Network
from pypyip_jax.network.read import read_network
from pypyip_jax.posterior import diagnostics, estimates

MOST_CHAINS = 10_000
MOST_RECORDED_DRAWS = 100_000_000
MOST_COMMUNITIES_IN_FLOWS = 15_000


def fit(
    network: Any,
    *,
    seed: int = 0,
    chains: int | None = None,
    draws: int | None = None,
    warmup: int | None = None,
    model: Literal["paper"] = "paper",
    start: Literal["search", "random"] = "search",
    hyperparameter_kernel: Literal["slice", "nuts", "hmc"] = "slice",
    device: Literal["cpu", "gpu"] | None = None,
    direction: Direction = "both",
    weight_as: WeightAs = "classes",
    out: str | os.PathLike | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **read_options: Any,
) -> "Fit":
    """Find the communities of a network, and how sure each vertex's place is.

    Args:
        network: Anything that `read_network` takes.
        seed: One seed, version and device give the same labels and draws.
        chains: By default 4 to 8, by the network's size and the device.
        draws: Of each chain; by default 200 to 1,000. With 0, a quicker search gives the best partition alone.
        warmup: Sweeps before the first draw; by default half of `draws`.
        model: "paper" is PYP-IP as published.
        start: Each chain starts from a search of its own, or at "random" as in the paper.
        hyperparameter_kernel: What updates α, θ and β.
        device: By default a GPU if there is one, unless the fit is small enough for the CPU to be quicker.
        direction: Whether a directed network's evidence is whom a vertex sends to, receives from, or both.
        weight_as: Weights are sorted into "classes", or are "counts" of repeated arcs.
        out: A folder for `communities.csv` and `summary.json`.
        overwrite: Replace the results of a different fit in that folder.
        progress: Say how the network was read, and show progress bars, on standard error.
        **read_options: `directed`, `weight`, `layer` and the other options of `read_network`.

    >>> fit("lesmis", draws=0, progress=False).labels.nunique()
    7
    """
    began = time.perf_counter()
    settings = Settings(seed, chains, draws, warmup, start, hyperparameter_kernel, device)
    _check(settings, model)
    network = read_network(network, **read_options)
    evidence = build_evidence(network, direction, weight_as)
    fingerprint = _fingerprint(network, evidence, settings)
    if out is not None:
        results.check_folder(Path(out), fingerprint, overwrite=overwrite)
    if progress:
        print(f"Read {network}", file=sys.stderr)
    arcs = Arcs.from_matrix(evidence.matrix, pad=True)
    seconds = {"read": time.perf_counter() - began}
    found = run(arcs, settings, functools.partial(progress_bar, show=progress))
    result = Fit(network, evidence, found, seconds | found.seconds, fingerprint)
    if out is not None:
        result.write(out, overwrite=overwrite)
    return result


@dataclass(frozen=True, repr=False, eq=False)
class Fit:
    """The best partition of a network, and the draws that say how sure it is."""

    network: Network
    _evidence: Evidence
    _run: Run
    _seconds: dict[str, float]
    _fingerprint: str

    @functools.cached_property
    def labels(self) -> pd.Series:
        """Each vertex's community; 0 is the largest. A vertex without evidence has none."""
        labels = self._by_vertex(self._best, "community")
        return labels.astype("Int64" if labels.hasnans else "int64")

    @functools.cached_property
    def confidence(self) -> pd.Series:
        """The share of the draws that put each vertex in its community; NaN without draws."""
        draws = self._run.draws
        shares = np.nan if draws is None else estimates.confidence(self._best, np.concatenate(draws.labels))
        return self._by_vertex(shares, "confidence")

    @property
    def log_posterior(self) -> float:
        """log p(X, z, α, θ, β) of the best partition, at `hyperparameters`."""
        return self._run.log_posterior

    @property
    def hyperparameters(self) -> dict[str, float]:
        """The α, θ and β that suit the best partition best."""
        return dict(self._run.hyperparameters)

    @property
    def structure_found(self) -> bool:
        """Whether the best partition beats both one community for all and one for each vertex."""
        return self._run.structure

    @functools.cached_property
    def flows(self) -> pd.DataFrame:
        """The chance that an arc from each community (row) ends in each community (column)."""
        if self._best.max() >= MOST_COMMUNITIES_IN_FLOWS:
            raise InputError(
                f"Flows are a full table, so they are limited to {MOST_COMMUNITIES_IN_FLOWS:,} communities."
            )
        return estimates.flows(self._evidence, self._best, self.hyperparameters["beta"])

    @functools.cached_property
    def diagnostics(self) -> pd.DataFrame:
        """ArviZ's R-hat and ESS for the log-likelihood, α, θ and β."""
        return diagnostics.diagnose(self._draws().traces)

    @property
    def converged(self) -> bool | None:
        """Whether every R-hat is at most 1.05 and every bulk ESS at least 100; None without draws."""
        return None if self._run.draws is None else diagnostics.converged(self.diagnostics)

    def to_arviz(self) -> Any:
        """The chains, with the groups `posterior` and `sample_stats`."""
        return diagnostics.to_arviz(self._draws().traces)

    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        sampled, settings = self._run.draws is not None, self._run.settings
        return {
            **self.network.facts,
            "communities": int(self._best.max()) + 1,
            "log_posterior": self.log_posterior,
            "structure_found": self.structure_found,
            "converged": self.converged,
            "verdict": self._verdict(),
            "hyperparameters": self.hyperparameters,
            "diagnostics": self.diagnostics.replace([np.nan, np.inf], None).to_dict("index") if sampled else None,
            **(settings if sampled else settings._replace(draws=0, warmup=0))._asdict(),
            "timings": {stage: round(seconds, 3) for stage, seconds in self._seconds.items()},
            "device": self._run.device,
            "versions": {"pypyip-jax": __version__, "jax": jax.__version__}
            | {name: version(name) for name in ("numpyro", "optax", "numpy")},
            "fingerprint": self._fingerprint,
        }

    def write(self, folder: str | os.PathLike, *, overwrite: bool = False) -> None:
        """Write `communities.csv` and `summary.json`. The results of a different fit stay unless `overwrite`."""
        results.check_folder(Path(folder), self._fingerprint, overwrite=overwrite)
        results.write_results(Path(folder), self.labels, self.confidence, self.summary())

    def __repr__(self) -> str:
        degrees = self._by_vertex(np.diff(self._evidence.matrix.indptr), "degree")
        table = summary.community_table(self.labels, self.confidence, degrees)
        return f"{repr(self.network).splitlines()[0]}\n{self._verdict()}\n\n{table}"

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{html.escape(repr(self))}</pre>'

    @functools.cached_property
    def _best(self) -> np.ndarray:
        return estimates.by_size(self._run.labels)

    def _by_vertex(self, values: np.ndarray | float, name: str) -> pd.Series:
        everyone = np.full(len(self.network.names), np.nan)
        everyone[self._evidence.heads] = values
        return pd.Series(everyone, self.network.names, name=name)

    def _draws(self) -> Draws:
        if self._run.draws is None:
            raise InputError(f"This fit has no draws. {self._why_no_draws()}")
        return self._run.draws

    def _why_no_draws(self) -> str:
        if self._run.skipped_sampling:
            return "Sampling was skipped: chains would only drift towards one community for each vertex."
        return "Sampling was not asked for (draws=0), so there is no measure of confidence."

    def _verdict(self) -> str:
        finding = summary.finding(self.labels, self.log_posterior, structure=self.structure_found)
        if self._run.draws is None:
            return f"{finding}\n{self._why_no_draws()}"
        chains, draws = self._run.draws.traces["lp"].shape
        return f"{finding}\n{summary.verdict(self.diagnostics, chains, draws, converged=bool(self.converged))}"


def _check(settings: Settings, model: str) -> None:
    choices: dict[str, list] = {
        "model": ["paper"],
        "start": ["search", "random"],
        "hyperparameter_kernel": list(INNER_KERNELS),
        "device": [None, "cpu", "gpu"],
    }
    given = settings._asdict() | {"model": model}
    for name, allowed in choices.items():
        if given[name] not in allowed:
            raise InputError(f"`{name}` is {' or '.join(map(repr, allowed))}, not {given[name]!r}.")
    for name, least in ("seed", 0), ("chains", 1), ("draws", 0), ("warmup", 0):
        value = given[name]
        if (value is not None or name == "seed") and not (isinstance(value, numbers.Integral) and int(value) >= least):
            raise InputError(f"`{name}` must be a whole number, {least} or more, not {value!r}.")
    if (settings.chains or 1) > MOST_CHAINS or (settings.chains or 4) * (settings.draws or 0) > MOST_RECORDED_DRAWS:
        raise InputError(f"A fit is limited to {MOST_CHAINS:,} chains, and {MOST_RECORDED_DRAWS:,} draws in all.")
    if settings.start == "random" and settings.draws == 0:
        raise InputError("A random start finds its best partition among its draws, so it needs `draws` above 0.")


def _fingerprint(network: Network, evidence: Evidence, settings: Settings) -> str:
    """The same for two fits only if they would write the same communities."""
    digest = hashlib.sha256(repr((settings, __version__, jax.__version__, jax.default_backend())).encode())
    names = pd.util.hash_pandas_object(network.names, categorize=False).to_numpy()
    for part in names, evidence.heads, evidence.matrix.indptr, evidence.matrix.indices, evidence.matrix.data:
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()[:32]
