"""`fit`, `load` and `simulate`."""

import inspect
import os
import sys
import time
from typing import Any, Literal

import numpy as np

from pypyip_jax.display import results
from pypyip_jax.errors import InputError, check_option_names
from pypyip_jax.inference import checkpoints, hosts, storage
from pypyip_jax.inference.checkpoints import Keeper
from pypyip_jax.inference.problem import MODELS, choose_priors, pose
from pypyip_jax.inference.run import Runner
from pypyip_jax.inference.settings import Settings, check_choice, whole_number
from pypyip_jax.network.columns import Direction, WeightAs
from pypyip_jax.network.network import ReadOptions
from pypyip_jax.paths import as_path
from pypyip_jax.posterior import checks
from pypyip_jax.posterior.choice import choose_model
from pypyip_jax.result import Fit, conclude, planned


def fit(
    network: Any,
    *,
    seed: int = 0,
    chains: int | None = None,
    draws: int | None = None,
    warmup: int | None = None,
    until_converged: bool = False,
    time_budget: float | None = None,
    model: Literal["paper", "affinity", "auto"] = "paper",
    communities: int | None = None,
    known: Any = None,
    sides_apart: bool = False,
    alpha: Any = None,
    theta: Any = None,
    beta: Any = None,
    beta_in: Any = None,
    direction: Direction = "both",
    weight_as: WeightAs = "classes",
    start: Any = "search",
    split_merge: bool = True,
    hyperparameter_kernel: Literal["slice", "nuts", "hmc"] = "slice",
    device: Literal["cpu", "gpu"] | None = None,
    out: str | os.PathLike | None = None,
    checkpoint: str | os.PathLike | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **read_options: Any,
) -> Fit:
    """Find the communities of a network, and how sure each vertex's place is.

    A run that was interrupted or killed resumes when the same call is repeated.

    Args:
        network: Anything that `read_network` takes.
        seed: One seed, version and device give the same labels and draws.
        chains: By default 4 to 8, by the network's size and the device.
        draws: Of each chain; by default 200 to 1,000. With 0, a quicker search gives the best partition alone.
        warmup: Sweeps before the first draw; by default half of `draws`.
        until_converged: Double the draws until the chains converge, up to 32,000 or the time budget.
        time_budget: Seconds after which the run stops, with the first draws of the same chains.
        model: "paper" is PYP-IP as published, "affinity" also weighs whether a link stays inside its community,
            and "auto" chooses between them on held-out links.
        communities: Report this many, by cutting the hierarchy.
        known: A dict or Series of labels by vertex name. Each label is held in a community of its own.
        sides_apart: Let no community mix the two sides of two-mode data.
        alpha: A NumPyro distribution or a fixed value; by default Gamma(1, 1).
        theta: Likewise; by default Beta(1, 1). 0 gives the Chinese restaurant process.
        beta: Likewise; by default Gamma(1, 1).
        beta_in: Likewise, for the affinity model.
        direction: Whether a directed network's evidence is whom a vertex sends to, receives from, or both.
        weight_as: Weights are sorted into "classes", or are "counts" of repeated arcs.
        start: Each chain starts from a "search" of its own, or at "random" as in the paper.
            Given labels, as for `known`, the searches start from them.
        split_merge: False leaves the chains with single-vertex moves.
        hyperparameter_kernel: What updates α, θ and β.
        device: By default a GPU if there is one, unless the fit is small enough for the CPU to be quicker.
        out: A folder for the result files. Its `fit.nc` is also the checkpoint.
        checkpoint: Without `out`, a file that holds the run as it goes, and the fit at the end.
        overwrite: Replace a different fit in that folder or file, and result files that were edited.
        progress: Say how the network was read, and show progress bars, on standard error.
        **read_options: `directed`, `weight`, `layer` and the other options of `read_network`.

    >>> fit("lesmis", draws=0, progress=False).labels.nunique()
    7
    """
    began, deadline = time.perf_counter(), checkpoints.deadline_after(time_budget)
    check_option_names(read_options, {*inspect.signature(fit).parameters, *vars(ReadOptions())} - {"read_options"})
    is_word = isinstance(start, str) and (
        start in ("search", "random") or (start.isalpha() and not as_path(start).exists())
    )
    start, given = (start, None) if is_word else ("search", start)
    settings = Settings(
        seed, chains, draws, warmup, start, hyperparameter_kernel, split_merge, device, communities
    ).checked()
    check_choice("model", model, [*MODELS, "auto"])
    if until_converged and (draws == 0 or chains == 1):
        raise InputError("`until_converged` needs draws from at least 2 chains. Leave `draws` and `chains` out.")
    with planned(out, checkpoint, overwrite, deadline, until_converged, progress) as (course, folder):
        problems = pose(
            network,
            MODELS if model == "auto" else [model],
            known=known,
            start=given,
            sides_apart=sides_apart,
            direction=direction,
            weight_as=weight_as,
            **{"alpha": alpha, "theta": theta, "beta": beta, "beta_in": beta_in},
            **read_options,
        )
        problems[0].check_cut(communities)
        keeper = Keeper(checkpoints.fingerprint(problems, settings), course)
        progress = progress and hosts.is_leader()
        place, earlier = keeper.find_earlier(problems[0], overwrite=overwrite) or (None, None)
        if folder is not None:
            hosts.from_leader(lambda: bool(folder.check(keeper.fingerprint)))
        if progress:
            print(f"Read {problems[0].network}" + f"\nResuming from {place}" * bool(earlier), file=sys.stderr)
        seconds = {"read": time.perf_counter() - began}
        if earlier is not None:
            model, choice = earlier.problem.model, earlier.choice
            settings = earlier.run.settings if earlier.run.chains else settings
        else:
            model, choice = (
                choose_model(problems, settings, course.watch.progress) if model == "auto" else (model, None)
            )
            seconds |= {"choosing": time.perf_counter() - began - seconds["read"]} if choice else {}
        [problem] = (problem for problem in problems if problem.model == model)
        runner = Runner(problem, settings, earlier.run if earlier else None)
        runner.seconds = seconds | runner.seconds
        if progress:
            print(f"Needs about {runner.bytes_needed() / 1e9:.1f} GB on {runner.backend.description}", file=sys.stderr)
        return conclude(keeper, runner, choice, folder)


def load(path: str | os.PathLike) -> Fit:
    """Open a saved fit, or the one in an output folder."""
    path = as_path(path)
    return Fit(storage.load(path / results.FIT if path.is_dir() else path))


def simulate(
    degrees: Any, *, alpha: Any = None, theta: Any = None, beta: Any = None, seed: int = 0
) -> checks.Simulation:
    """Draw hyperparameters, a partition and arcs from the paper's model, given the arcs that each vertex sends.

    Fit the result's `edges` with `directed=True, direction="out", weight=True, weight_as="counts"`.

    >>> int(simulate([5] * 40, beta=0.1).edges["weight"].sum())
    200
    """
    degrees = np.asarray(degrees)
    if (
        degrees.ndim != 1
        or degrees.dtype.kind not in "iu"
        or (degrees < 0).any()
        or not 0 < degrees.sum(dtype=float) < 2**31
    ):
        raise InputError("`degrees` holds a whole number of arcs for each vertex, such as [10] * 200.")
    priors = choose_priors("paper", {"alpha": alpha, "theta": theta, "beta": beta})
    return checks.simulate(degrees, priors, whole_number("seed", seed, 0))
