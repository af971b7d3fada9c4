"""`model="auto"`: which model to fit, and why. It is settled by searches alone.

1. The assortative model, if it finds structure that gains at least half the block gain of the paper's first partition,
   and of each of that partition's broader levels; unless that partition owes much of its gain to outward groups.
2. Or else the affinity model, if its partition has a positive block gain.
3. Or else the paper's, if its partition has one, or stands out from what it finds in rewired copies.
4. Or else there is no structure beyond the degrees, and the assortative model says so.
"""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np
import scipy  # which loads the slow `stats` only when it is used

from pypyip_jax.errors import InputError
from pypyip_jax.inference.block_gain import BlockModel
from pypyip_jax.inference.record import Partition, Run
from pypyip_jax.inference.run import WORK_OF_A_LONG_STEP, Monitor, Runner
from pypyip_jax.inference.settings import Settings
from pypyip_jax.model.catalogue import MODELS, as_likelihood
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.network.rewiring import rewired
from pypyip_jax.posterior.linkage import MOST_COMMUNITIES, Linkage, Wiring, grouped

ASSORTATIVE, AFFINITY, PAPER = (MODELS[name] for name in ("assortative", "affinity", "paper"))
SHARE_OF_BLOCK_GAIN, SHARE_WITHOUT_OUTWARD = 0.5, 0.85
HOPELESS_SHARE = 0.3  # below which the assortative search is not worth finishing
WORK_OF_A_SHORT_GLANCE = 100_000  # arcs in a sweep, from which the first partitions get one climb, not two
LEVELS = 2, 3, 4, 8, 16, 32
COPIES, STANDARD_DEVIATIONS = 19, 3.0
STAGE = 3

INWARD = "The assortative model was chosen, because groups that link inward explain the links well."
BY_PARTNERS = "was chosen, because groups with the same partners explain the links better than groups that link inward."
FAINT = (
    "The paper's model was chosen, because it alone finds structure, and more than in rewired copies of the network."
)
SIMPLEST = "The assortative model was chosen as the simplest, because no model finds structure beyond the degrees"
UNDECIDED = "The run stopped before a model was chosen, so another may suit the network better."


def first_model(model: Any, options: Mapping[str, Any], *, at_random: bool = False) -> tuple[Likelihood, bool]:
    """The model that a user's `model` and `options` ask for, and whether it only opens a choice among all.

    Under "auto", an option that belongs to one model selects that model, so that none is ignored.
    """
    given = {name for each in MODELS.values() for name in each.hyperparameters if options.get(name) is not None}
    if not (isinstance(model, str) and model == "auto"):
        first = as_likelihood(model, "auto")
    elif given or at_random:
        first = max((PAPER, AFFINITY, ASSORTATIVE), key=lambda each: len(given & each.hyperparameters.keys()))
    else:
        return ASSORTATIVE, True
    if options.get("sides_apart") and first.name == ASSORTATIVE.name:
        raise InputError(
            "With `sides_apart` no link can stay inside a community, so the assortative model can find none. "
            "Leave out `sides_apart`, or `model` and `mu`."
        )
    return first, False


class _LateError(Exception):
    """The time budget ran out before a model was chosen."""


def choose(first: Runner, monitor: Monitor, follow: Callable[[Runner], None] = lambda _: None) -> Runner:
    """The runner of the chosen model, with its search done. If time runs out, one that is still `choosing`.

    `follow` is told of each runner whose search should be saved. A run that was saved with a later model than the
    assortative one goes on from that step of the rule.
    """
    contest = _Contest(first, monitor, follow)
    try:
        chosen, reason = contest.decide()
    except _LateError:
        return contest.latest
    follow(chosen)
    chosen.choice, chosen.choosing = reason, False
    others = sum(runner.seconds.get("search", 0) for runner in contest.runners.values() if runner is not chosen)
    chosen.seconds = {name: first.seconds[name] for name in {"read"} & first.seconds.keys()} | chosen.seconds
    chosen.seconds["choosing"] = others
    return chosen


class _Contest:
    """The searches of one network under each model, made as the rule comes to need them."""

    def __init__(self, first: Runner, monitor: Monitor, follow: Callable[[Runner], None]) -> None:
        self.first = self.latest = first
        self.runners, self.monitor, self.follow = {first.problem.model.name: first}, monitor, follow
        first.choice = UNDECIDED
        # The assortative model's classes of weight are the finest, so all partitions are judged on those.
        self.evidence = first.problem.under(ASSORTATIVE).evidence

    def decide(self) -> tuple[Runner, str]:
        step = self.first.problem.model.name
        if step == ASSORTATIVE.name and self._links_inward():
            return self.first, INWARD
        if step != PAPER.name and self._has_blocks(self._searched(AFFINITY)):
            return self._runner(AFFINITY), f"The affinity model {BY_PARTNERS}"
        found = self._searched(PAPER)
        if self._has_blocks(found):
            return self._runner(PAPER), f"The paper's model {BY_PARTNERS}"
        if found.structure and self._beats_rewired_copies():
            return self._runner(PAPER), FAINT
        if self._searched(ASSORTATIVE).structure:
            return self._runner(ASSORTATIVE), INWARD
        return self._runner(ASSORTATIVE), SIMPLEST + " and the sides" * self.first.problem.network.two_mode + "."

    def _links_inward(self) -> bool:
        work = self.first.backend.work
        climbs, is_large = 1 if work > WORK_OF_A_SHORT_GLANCE else 2, work > WORK_OF_A_LONG_STEP
        early, rival = self._glances(climbs, 0 if is_large else climbs)
        blocks, whole, inward = self._blocks(rival)
        # Sweeps from a random start bring out the strongest structure first. If it is inward, a climb adds little.
        if is_large and not (0 < HOPELESS_SHARE * early.log_posterior < whole <= inward / SHARE_WITHOUT_OUTWARD):
            rival = self._glances(climbs, climbs)[1]
            blocks, whole, inward = self._blocks(rival)
        if max(inward, early.log_posterior, 0) < HOPELESS_SHARE * whole:
            return False
        if not (found := self._searched(ASSORTATIVE)).structure:
            return False
        # Bounds settle most large networks, on which the rest would take longer than a GPU's searches.
        own = self.first.gain()
        if max(inward, own) >= SHARE_WITHOUT_OUTWARD * whole and own >= SHARE_OF_BLOCK_GAIN * blocks.ceiling():
            return True
        # The block gain also counts links that avoid communities, such as the weak ones of a full matrix.
        own = max(own, BlockModel(self.evidence, found.best.labels).gain())
        if max(inward, own) < SHARE_WITHOUT_OUTWARD * whole:
            return False
        return all(own >= SHARE_OF_BLOCK_GAIN * blocks.gain(groups) for groups in self._levels(rival.labels))

    def _blocks(self, rival: Partition) -> tuple[BlockModel, float, float]:
        """A partition's block model and block gain, and that gain once its outward groups are joined."""
        blocks = BlockModel(self.evidence, rival.labels)
        whole, groups = blocks.gain(), blocks.inward_groups()
        # Two groups that link to each other would pass for one that links inward, as two-mode data's modules should.
        joins_any = groups.max() + 1 < blocks.count and not self.first.problem.network.two_mode
        return blocks, whole, blocks.gain(groups) if joins_any else whole

    def _glances(self, climbs: int, rival_climbs: int) -> tuple[Partition, Partition]:
        """The assortative and the paper's first partitions. Each takes one core, and so they run side by side."""
        rival = self._runner(PAPER)
        if jax.process_count() > 1:  # whose messages must keep one order
            early, other = self.first.glance(self.monitor, climbs), rival.glance(self.monitor, rival_climbs)
        else:
            with rival.glancing(self.monitor, rival_climbs) as wait:
                early, other = self.first.glance(self.monitor, climbs), wait()
        if early is None or other is None:
            raise _LateError
        return early, other

    def _levels(self, labels: np.ndarray) -> list[np.ndarray]:
        """The groups of a partition's communities at a few levels. A fine partition spends its gain on its prior."""
        count = int(labels.max()) + 1
        merges = Linkage(Wiring(self._runner(PAPER).problem), labels).merges if count <= MOST_COMMUNITIES else []
        return [grouped(count, merges[:made]) for made in {max(count - left, 0) for left in (*LEVELS, count)}]

    def _has_blocks(self, found: Run) -> bool:
        return found.structure and BlockModel(self.evidence, found.best.labels).gain() > 0

    def _beats_rewired_copies(self) -> bool:
        """Whether the paper's model finds more than the same search does in copies with the same degrees.

        Its partition must have more block evidence than every copy's, which parting hubs from the rest does not bring.
        Noise manages that once in 20 times at most, so its gain must also stand out from the copies' usual ones.
        """
        problem, asked = self._runner(PAPER).problem, self.first.asked
        generator, gains, evidences = np.random.default_rng([STAGE, asked.seed]), [], []
        for copy in range(COPIES + 1):
            own = problem.on(rewired(problem.network, problem.evidence.boundaries, generator)) if copy else problem
            runner = Runner(own, Settings(asked.seed, draws=0, device=asked.device))
            evidences.append(BlockModel(own.evidence, self._search(runner).best.labels).evidence())
            gains.append(runner.gain())
            if copy and (evidences[-1] >= evidences[0] or np.sum(np.array(gains[1:]) >= gains[0]) > COPIES // 4):
                return False
        spread = scipy.stats.median_abs_deviation(gains[1:], scale="normal")
        return bool(gains[0] > np.median(gains[1:]) + STANDARD_DEVIATIONS * spread)

    def _runner(self, model: Likelihood) -> Runner:
        if model.name not in self.runners:
            self.runners[model.name] = self.first.under(model)
        return self.runners[model.name]

    def _searched(self, model: Likelihood) -> Run:
        self.latest = self._runner(model)
        self.follow(self.latest)
        return self._search(self.latest)

    def _search(self, runner: Runner) -> Run:
        runner.search(self.monitor)
        if not runner.searched or (run := runner.so_far()) is None:
            raise _LateError
        return run
