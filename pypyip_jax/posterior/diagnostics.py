"""Whether the chains agree, in their traces and in their partitions."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd

MOST_R_HAT = 1.05
LEAST_ESS = 100
FEWEST_DRAWS = 4  # ArviZ's own limit
TAILS = 0.05, 0.95
ROUNDING = 1e-11  # relative; the order of a sum depends on how communities are numbered
DISPUTED_GAP = 0.5
FALSE_ALARM = 1e-3
LABELS_AT_ONCE = 4_000_000
FEWEST_TO_BE_STUCK = 100  # draws; in fewer, even chains that mix may not move
STRETCHES = 4  # of a chain, between which its wandering is measured
STUCK_RATIO = 20  # on real networks, chains that went on to mix mostly had under 17, and stuck ones over 28


class Convergence(NamedTuple):
    """The diagnostics on which a verdict about convergence rests."""

    table: pd.DataFrame  # R-hat and ESS by quantity; the last row is the partition's
    disputed: np.ndarray  # the heads whose confidence differs between two chains by more than `DISPUTED_GAP`
    beyond_chance: bool  # whether any such gap is too wide for the number of draws
    stuck: tuple[str, ...] = ()  # the `failing` rows in which the chains keep apart, by `keep_apart`

    @property
    def judged(self) -> bool:
        """Whether there are enough chains and draws to judge convergence."""
        return bool(self.table["r_hat"].notna().all())

    @property
    def partitions_agree(self) -> bool:
        """Whether the chains are in the same mode, or cross between the same modes."""
        return bool(self.table.at["partition", "r_hat"] <= MOST_R_HAT) and not self.beyond_chance

    @property
    def differing(self) -> list[str]:
        """The rows of `table` whose R-hat is too high. Others fail only for want of draws."""
        return self.table.index[self.table["r_hat"] > MOST_R_HAT].tolist()

    @property
    def failing(self) -> list[str]:
        """The rows of `table` that do not pass. A figure that cannot be computed does not pass."""
        passed = (self.table["r_hat"] <= MOST_R_HAT) & (self.table["ess_bulk"] >= LEAST_ESS)
        passed["partition"] = self.partitions_agree
        return self.table.index[~passed].tolist()

    @property
    def converged(self) -> bool:
        """Whether the partitions agree and every trace passes."""
        return not self.failing

    @property
    def improving(self) -> bool:
        """Whether more draws can be expected to mend whatever fails: the chains are `stuck` in nothing."""
        return not self.stuck


def judge(traces: dict[str, np.ndarray], matched: np.ndarray, best: np.ndarray) -> Convergence:
    """Diagnose the traces and the partitions. `matched` is chains × draws × heads, in the numbering of `best`."""
    first = "total_log_likelihood"
    table = diagnose({first: traces[first]} | {name: values for name, values in traces.items() if name != "lp"})
    table.loc["partition", "r_hat"] = partition_r_hat(matched)
    chains, draws, heads = matched.shape
    gaps = np.ptp([(chain == best).mean(axis=0) for chain in matched], axis=0)
    by_chance = np.sqrt(np.log(chains**2 * heads / FALSE_ALARM) / draws)  # Hoeffding's bound, over pairs of chains
    found = Convergence(table, gaps > DISPUTED_GAP, bool(gaps.max() > max(DISPUTED_GAP, by_chance)))
    if not found.judged or traces[first].shape[1] < FEWEST_TO_BE_STUCK:
        return found

    stuck = [name for name in found.differing if name in traces and _is_stuck(traces[name])]
    if not found.partitions_agree:
        at_home = matched == best
        # A few vertices that are stuck would be drowned among many that move.
        if keep_apart(at_home[..., found.disputed] if found.beyond_chance else at_home):
            stuck.append("partition")
    return found._replace(stuck=tuple(stuck))


def keep_apart(values: np.ndarray) -> bool:
    """Whether chains lie further apart than their own wandering explains. `values` is chains × draws, or more axes.

    The measure is the F ratio of the means of each chain's quarters: their variance between chains, over that within
    one. It stays small for chains that are only slow, and grows with the draws for chains in different modes.
    """
    means = np.stack([part.mean(axis=1) for part in np.array_split(values, STRETCHES, axis=1)])
    between = STRETCHES * means.mean(axis=0).var(axis=0, ddof=1).sum()
    return bool(between > STUCK_RATIO * means.var(axis=0, ddof=1).mean(axis=0).sum())


def _is_stuck(trace: np.ndarray) -> bool:
    """Whether the chains keep apart in a trace's level or in its spread, the two things that R-hat compares."""
    return keep_apart(trace) or keep_apart(np.abs(trace - np.median(trace)))


def diagnose(traces: dict[str, np.ndarray]) -> pd.DataFrame:
    """Rank-normalised R-hat and bulk and tail ESS. A quantity that never changes has nothing to converge."""
    from arviz_stats.base import array_stats as arviz  # ArviZ's formulas alone, which import in a fifth of the time

    chains, draws = next(iter(traces.values())).shape
    table = pd.DataFrame(np.nan, list(traces), ["r_hat", "ess_bulk", "ess_tail"])
    for name, values in traces.items() if draws >= FEWEST_DRAWS else ():
        values = values.astype(float)
        steps = np.round((values - values[0, 0]) / (ROUNDING * np.abs(values).max() or 1))
        figures = [1.0, steps.size, steps.size]
        if steps.any():
            with np.errstate(all="ignore"), warnings.catch_warnings():
                warnings.simplefilter("ignore", RuntimeWarning)  # a chain that never moves has no variance
                # The folded part is 0 / 0 for a quantity that takes two values equally often.
                parts = [float(arviz.rhat(steps, method=part)) for part in ("z_scale", "rank") if chains > 1]
                sizes = [float(arviz.ess(steps, method="bulk")), float(arviz.ess(steps, method="tail", prob=TAILS))]
            figures = [max(filter(np.isfinite, parts), default=np.inf), *sizes]
        table.loc[name] = figures
    return table if chains > 1 else table.assign(r_hat=np.nan)


def partition_r_hat(matched: np.ndarray) -> float:
    """An R-hat for partitions, from matched labels of chains × draws × heads.

    It is √((B + 1) / (W + 1)), where two draws differ in B vertices between halves of chains, and in W within one.
    """
    chains, draws, heads = matched.shape
    if chains < 2 or draws < FEWEST_DRAWS:
        return np.nan
    groups, length = 2 * chains, draws // 2
    within = everywhere = 0
    step = max(LABELS_AT_ONCE // (chains * draws), 1)
    for first in range(0, heads, step):
        by_head = np.moveaxis(matched[:, -2 * length :, first : first + step], 2, 0).copy()
        within += _equal_pairs(by_head.reshape(-1, length))
        everywhere += _equal_pairs(by_head.reshape(len(by_head), -1))
    differ_within = heads - within / (groups * length * (length - 1))
    differ_between = heads - (everywhere - within) / (groups * (groups - 1) * length**2)
    return float(np.sqrt((differ_between + 1) / (differ_within + 1)))


def _equal_pairs(rows: np.ndarray) -> int:
    """The number of ordered pairs of equal entries within rows."""
    rows = np.sort(rows, axis=1)
    starts = np.ones(rows.shape, bool)
    starts[:, 1:] = rows[:, 1:] != rows[:, :-1]
    runs = np.diff(np.flatnonzero(starts), append=rows.size)
    return int(runs @ (runs - 1))
