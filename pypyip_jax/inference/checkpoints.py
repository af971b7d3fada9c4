"""Carry a run out so that it can be interrupted or killed at any moment, and resumed."""

import contextlib
import functools
import inspect
import math
import numbers
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
import platformdirs

from pypyip_jax.errors import InputError, WriteError
from pypyip_jax.inference import hosts, storage
from pypyip_jax.inference.encoding import encode_prior
from pypyip_jax.inference.length import Judgement, adapted
from pypyip_jax.inference.problem import Problem, digest
from pypyip_jax.inference.record import Record
from pypyip_jax.inference.run import Monitor, Runner
from pypyip_jax.inference.settings import MOST_RECORDED_DRAWS, Settings
from pypyip_jax.model.catalogue import MODELS
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.signals import Terminated, check_not_terminated, uninterrupted
from pypyip_jax.version import __version__

SECONDS_BETWEEN_CHECKPOINTS = 30.0
LEAST_WORK_PER_WRITING = 20  # in time
MOST_DRAWS_UNTIL_CONVERGED = 32_000  # of each chain, without a time budget
DAYS_IN_CACHE = 7


class RunPolicy(NamedTuple):
    """Where a run is kept, and when it ends."""

    path: Path | None  # by default a file in the user's cache, for as long as the run is unfinished
    save: Callable[[Record], None]  # writes a checkpoint to `path`
    monitor: Monitor
    judge: Callable[[Record], Judgement]
    until_converged: bool
    choose: Callable[[Runner, Monitor, Callable[[Runner], None]], Runner]  # settles a run that is `choosing`


def deadline_after(time_budget: float | None) -> float:
    """The moment, by `time.monotonic`, at which a time budget runs out."""
    if time_budget is not None and not (isinstance(time_budget, numbers.Real) and time_budget > 0):
        raise InputError(f"`time_budget` is a number of seconds above 0, not {time_budget!r}.")
    return time.monotonic() + (time_budget or math.inf)


def fingerprint(problem: Problem, settings: Settings, *, choosing: bool = False) -> str:
    """A hash that two fits share only if they would give the same result. A fit may be `choosing` among the models."""
    parts: list[Any] = [problem.network_digest, settings, choosing, _versions(), jax.default_backend()]
    parts += [list(map(encode_prior, problem.given.by_name().values())), *_identity(problem.model)]
    parts += sorted(map(str, jax.tree.leaves(problem.given)))
    parts += [getattr(problem, name) for name in (*storage.PROBLEM_OPTIONS, "held", "held_names", "start")]
    return digest(*parts)


def _identity(likelihood: Likelihood) -> list[Any]:
    """What tells a model from others. A user's own may be edited between two runs, so its code counts too."""
    parts = [likelihood.name, *map(np.asarray, jax.tree.leaves(likelihood))]
    with contextlib.suppress(OSError, TypeError):  # a console keeps no source
        parts += [] if likelihood.name in MODELS else [inspect.getsource(type(likelihood))]
    return parts


class Checkpointer:
    """Runs one fit, and saves it as it goes."""

    def __init__(self, fingerprint: str, policy: RunPolicy, cache_name: str | None = None) -> None:
        self.fingerprint, self.policy = fingerprint, policy
        self._runners: list[Runner] = []  # of one model after another, while the fit chooses
        self._cached = _cache_folder() / f"{cache_name or fingerprint}.nc"
        self._saved: tuple = ()  # the progress of the run in the user's own file
        self._due = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS

    def find_earlier(self, problem: Problem, *, overwrite: bool) -> tuple[Path, Record] | None:
        """The run to resume, and where it was. Any other file of the user's is refused unless `overwrite`."""
        if len(set(hosts.from_each(lambda: self.fingerprint))) > 1:
            raise InputError("The processes differ in their network, options or versions. Give all the same.")

        def read() -> list[tuple[str, np.ndarray]]:
            _expire_cache()
            return [(str(path), np.fromfile(path, np.uint8)) for path in self._own_checkpoints(problem, overwrite)]

        found = [
            (Path(path), storage.load(Path(path), problem.model, data.tobytes()))
            for path, data in hosts.from_leader(read)
        ]
        self._saved = next((record.run.progress for path, record in found if path == self.policy.path), ())
        return max(found, key=lambda each: each[1].run.progress, default=None)

    def _own_checkpoints(self, problem: Problem, overwrite: bool) -> list[Path]:
        path = self.policy.path
        own = [
            each for each in (path, self._cached) if each and storage.header_of(each).fingerprint == self.fingerprint
        ]
        if path is None or path in own or overwrite or not path.exists():
            return own
        remedy = "Choose another place, or give `overwrite=True` (--overwrite)"
        if storage.load(path, problem.model).problem.network_digest != problem.network_digest:
            raise InputError(f"{path} holds a fit of a different network, so it cannot be resumed. {remedy}.")
        raise InputError(
            f"{path} holds a fit of this network with other settings or versions. {remedy}, "
            "or go on with that fit: `pp.load(path).extend()` (pypyip extend)."
        )

    def carry_out[Result](self, runner: Runner, finish: Callable[[Record], Result]) -> Result | Record:
        """Run, and `finish`. Whatever stops either, the run is saved. Ctrl-C gives its record, if there is one yet."""
        self._runners = [runner]
        try:
            result = finish(self._run(runner))
        except WriteError as error:
            # The cache may be on another disk, and saving there leaves the folder's earlier results whole.
            if path := self._rescue(in_place=False)[1]:
                error.args = (f"{error} The fit is kept in {path}: remove the cause, and repeat the call.",)
            raise
        except (KeyboardInterrupt, Exception) as stop:
            record, path = self._rescue()
            if path:
                print(f"Stopped. The run so far is in {path}; repeat the call to resume.", file=sys.stderr)
            elif record is None and isinstance(stop, KeyboardInterrupt) and hosts.is_leader():
                print("Stopped before there was a partition to keep.", file=sys.stderr)
            if record is None or isinstance(stop, Terminated | Exception):
                raise
            return record
        if hosts.is_leader():
            with contextlib.suppress(OSError):
                self._cached.unlink()
        return result

    def _rescue(self, *, in_place: bool = True) -> tuple[Record | None, Path | None]:
        """Save the run after it was stopped, and return its record and where it went."""
        with uninterrupted():
            record = self._record()
            if record is None or not hosts.is_leader():
                return record, None
            return record, self._save(record) if in_place else self._save_in_cache(record)

    def _run(self, runner: Runner) -> Record:
        monitor = self.policy.monitor._replace(milestone=self._if_due)
        if runner.choosing:
            runner = self.policy.choose(runner, monitor, self._runners.append)
        if not runner.choosing:
            self._runners = [runner]
        while True:
            if not runner.choosing:
                runner.go(monitor)
            record = self._record()
            assert record is not None
            if (settings := self._next_settings(record)).draws == runner.settings.draws:
                runner.settings = settings
                return record._replace(run=record.run._replace(settings=settings))
            runner.settings = settings

    def _next_settings(self, record: Record) -> Settings:
        """The settings with which a run goes on, once it has the draws that it was after. It ends if those stay."""
        run, settings, until_converged = record.run, record.run.settings, self.policy.until_converged
        if not (run.draws and run.drawn == settings.draws and (settings.may_grow or until_converged)):
            return settings
        judgement = self.policy.judge(record)
        settings = adapted(settings, judgement) if settings.may_grow else settings
        if settings.draws != run.drawn or judgement.converged or not until_converged:
            return settings
        most = MOST_DRAWS_UNTIL_CONVERGED if self.policy.monitor.deadline == math.inf else math.inf
        may_double = 2 * run.drawn <= min(most, MOST_RECORDED_DRAWS / (settings.chains or 1))
        return settings._replace(draws=2 * run.drawn) if may_double else settings

    def _record(self) -> Record | None:
        """The record of the latest runner that has a partition to show."""
        for runner in reversed(self._runners):
            if run := runner.so_far():
                return Record(runner.problem, run, self.fingerprint, _versions(), choice=runner.choice)
        return None

    def _if_due(self) -> None:
        check_not_terminated()
        if hosts.is_leader() and (began := time.monotonic()) >= self._due and (record := self._record()):
            self._save(record)
            ended = time.monotonic()
            self._due = ended + max(SECONDS_BETWEEN_CHECKPOINTS, LEAST_WORK_PER_WRITING * (ended - began))

    def _save(self, record: Record) -> Path | None:
        """Save a checkpoint, and return where it went. One that cannot be written must not end the run."""
        cause = f"{self._cached.parent} cannot be written."
        if self.policy.path is not None:
            try:
                if record.run.progress != self._saved:
                    self.policy.save(record)
                    self._saved = record.run.progress
                return self.policy.path
            except InputError as error:
                cause = str(error)
        if (path := self._save_in_cache(record)) is None:
            print(f"No checkpoint was saved. {cause}", file=sys.stderr)
        return path

    def _save_in_cache(self, record: Record) -> Path | None:
        with contextlib.suppress(InputError, OSError):
            self._cached.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the user's network
            storage.save(record, self._cached)
            return self._cached
        return None


def _cache_folder() -> Path:
    return platformdirs.user_cache_path("pypyip-jax") / "checkpoints"


def _expire_cache() -> None:
    """Delete the checkpoints of abandoned runs, and any half-written ones."""
    with contextlib.suppress(OSError):
        for path in _cache_folder().glob("*.nc"):
            with contextlib.suppress(OSError):
                if time.time() - path.stat().st_mtime > DAYS_IN_CACHE * 24 * 3600:
                    path.unlink()


@functools.cache
def _versions() -> dict[str, str]:
    return {"pypyip-jax": __version__, "jax": jax.__version__} | {
        name: version(name) for name in ("numpyro", "optax", "numpy")
    }
