"""Run a call of `fit` or `extend`: resume what was saved, sample, and write the results."""

import functools
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pypyip_jax.display.folder import FIT, Folder, folder_around
from pypyip_jax.display.progress import progress_bar
from pypyip_jax.errors import InputError, WriteError
from pypyip_jax.files import locked
from pypyip_jax.inference import hosts, storage
from pypyip_jax.inference.checkpoints import Checkpointer, RunPolicy, deadline_after, fingerprint
from pypyip_jax.inference.problem import Problem, digest
from pypyip_jax.inference.record import Record
from pypyip_jax.inference.run import Monitor, Runner
from pypyip_jax.inference.settings import Settings
from pypyip_jax.options import whole_number
from pypyip_jax.paths import as_path
from pypyip_jax.posterior.diagnostics import Convergence
from pypyip_jax.posterior.ensemble import Ensemble
from pypyip_jax.posterior.estimates import Estimates
from pypyip_jax.signals import stopping_at_sigterm
from pypyip_jax.workflows.choosing import choose
from pypyip_jax.workflows.cutting import with_cut


class Interrupted(KeyboardInterrupt):
    """The `KeyboardInterrupt` that Ctrl-C raises in a script. Its `fit` holds the run so far."""

    def __init__(self, fit: Any) -> None:
        super().__init__("the run so far is this exception's `fit`")
        self.fit = fit


class Job[Result: Estimates]:
    """One call of `fit` or `extend`: where its results go, and when it ends. `present` turns a record into a result."""

    def __init__(
        self,
        present: Callable[[Record], Result],
        out: Any,
        checkpoint: Any,
        overwrite: bool,
        time_budget: float | None,
        until_converged: bool,
        progress: bool,
    ) -> None:
        if out is not None and checkpoint is not None:
            raise InputError("`out` keeps its own checkpoint, fit.nc. Give either `out` or `checkpoint`.")
        self.present, self.overwrite, self.until_converged = present, overwrite, until_converged
        self.began, self.progress = time.perf_counter(), progress and hosts.is_leader()
        self.monitor = Monitor(
            functools.partial(progress_bar, show=self.progress), deadline=deadline_after(time_budget)
        )
        self.folder = None if out is None else Folder(as_path(out), overwrite=overwrite)
        self.path = self.folder.path / FIT if self.folder else None if checkpoint is None else as_path(checkpoint)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the job's output against other runs, and let SIGTERM save the run, for the length of the block."""
        with stopping_at_sigterm(), ExitStack() as stack:
            if path := self.path:
                hosts.from_leader(lambda: stack.enter_context(locked(path)))
                if not self.folder and (around := hosts.from_leader(lambda: str(folder_around(path) or ""))):
                    self.folder = Folder(Path(around), overwrite=self.overwrite)
            yield

    def fit(self, problem: Problem, settings: Settings, *, choosing: bool) -> Result:
        """Fit the problem, or choose among the models beginning with it. An earlier run of the same fit is resumed."""
        problem.check_cut(settings.communities)
        checkpointer, place, earlier = self._find_earlier(fingerprint(problem, settings, choosing=choosing), problem)
        self._say(f"Read {problem.network}" + f"\nResuming from {place}" * bool(earlier))
        seconds = {"read": time.perf_counter() - self.began}
        if earlier is None:
            runner = Runner(problem, settings)
            runner.choosing = choosing
        else:
            problem = problem.under(earlier.problem.model)
            runner = _resumed(
                earlier._replace(problem=problem), earlier.run.settings if earlier.run.chains else settings
            )
        runner.seconds = seconds | runner.seconds
        self._say(f"Needs about {runner.bytes_needed() / 1e9:.1f} GB on {runner.backend.description}")
        return self._conclude(checkpointer, runner)

    def extend(self, record: Record, draws: int | None) -> Result:
        """Add this many draws to each chain; by default finish an unfinished run, and double a finished one."""
        run, settings = record.run, record.run.settings._replace(device=None)
        if draws is not None:
            settings = settings._replace(draws=run.drawn + whole_number("draws", draws, 1), most_draws=None)
        elif run.finished and not (self.until_converged and run.draws and _judge(record).converged):
            settings = settings._replace(draws=2 * run.drawn or None, most_draws=None)
        if not run.settings.draws:
            settings = settings._replace(warmup=None)
        cache_name = digest(record.fingerprint, settings)
        checkpointer, _, earlier = self._find_earlier(record.fingerprint, record.problem, cache_name)
        if earlier and earlier.run.progress > run.progress:
            record, run = earlier._replace(problem=record.problem.under(earlier.problem.model)), earlier.run
            adapting = run.settings if settings.may_grow else settings  # it may have looked at its draws since
            draws = max(adapting.draws or 0, run.drawn) or None
            settings = settings._replace(draws=draws, most_draws=adapting.most_draws)
            settings = settings._replace(warmup=run.settings.warmup) if run.chains else settings
        return self._conclude(checkpointer, _resumed(record, settings.checked()))

    def _find_earlier(
        self, identity: str, problem: Problem, cache_name: str | None = None
    ) -> tuple[Checkpointer, Path | None, Record | None]:
        policy = RunPolicy(self.path, self._save, self.monitor, _judge, self.until_converged, choose)
        checkpointer = Checkpointer(identity, policy, cache_name)
        place, earlier = checkpointer.find_earlier(problem, overwrite=self.overwrite) or (None, None)
        hosts.from_leader(lambda: self.folder and bool(self.folder.check(identity, problem.model)))
        return checkpointer, place, earlier

    def _conclude(self, checkpointer: Checkpointer, runner: Runner) -> Result:
        """Run, and write the results. After Ctrl-C or a failed write, a notebook gets the fit, and a script stops."""
        interactive = "ipykernel" in sys.modules or hasattr(sys, "ps1")
        try:
            outcome = checkpointer.carry_out(runner, self._finish)
        except WriteError as error:
            if not interactive:
                raise
            print(f"The results are not written. {error}", file=sys.stderr)
            return error.fit
        if not isinstance(outcome, Record):
            return outcome
        if interactive:
            return self.present(with_cut(outcome))
        raise Interrupted(self.present(with_cut(outcome)))

    def _finish(self, record: Record) -> Result:
        result = self.present(with_cut(record))
        try:
            if self.path and hosts.is_leader():
                self.folder.write(result) if self.folder else self._save(result.record)
        except InputError as error:
            raise WriteError(str(error), result) from None
        return result

    def _save(self, record: Record) -> None:
        if self.folder:
            self.folder.save_checkpoint(record)
        elif self.path:
            storage.save(record, self.path)

    def _say(self, message: str) -> None:
        if self.progress:
            print(message, file=sys.stderr)


def _resumed(record: Record, settings: Settings) -> Runner:
    runner = Runner(record.problem, settings, record.run)
    runner.choosing, runner.choice = record.run.choosing, record.choice
    return runner


def _judge(record: Record) -> Convergence:
    return Ensemble(record).convergence
