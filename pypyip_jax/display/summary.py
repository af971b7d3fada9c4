"""A fit in plain words."""

import pandas as pd

from pypyip_jax.posterior.diagnostics import LEAST_ESS, MOST_R_HAT

COMMUNITIES_SHOWN = 10
MEMBERS_SHOWN = 4
LONGEST_NAME = 24


def finding(labels: pd.Series, log_posterior: float, *, structure: bool) -> str:
    """The first line."""
    if not structure:
        return (
            f"1 community: no structure found (log posterior {log_posterior:,.1f}). "
            "No partition beats both one community for all and one for each vertex."
        )
    return f"{labels.nunique():,} communities (log posterior {log_posterior:,.1f})"


def verdict(diagnostics: pd.DataFrame, chains: int, draws: int, *, converged: bool) -> str:
    """Whether the chains can be trusted, and what to do if not."""
    run = f"{chains} chain{'s' * (chains > 1)} of {draws:,} draw{'s' * (draws > 1)}"
    if diagnostics.isna().any(axis=None):
        return f"Too little to judge convergence: {run}. Run at least 2 chains of a few hundred draws."
    figures = (
        f"{run}; largest R-hat {diagnostics['r_hat'].max():.2f}, smallest ESS {diagnostics['ess_bulk'].min():,.0f}"
    )
    if converged:
        return f"Converged: {figures}."
    return (
        f"Not converged: {figures} (wanted: {MOST_R_HAT} or less, and {LEAST_ESS} or more). "
        "The best partition stands, but read its confidence as rough. More draws may help."
    )


def community_table(labels: pd.Series, confidence: pd.Series, degrees: pd.Series) -> str:
    """The largest communities, each with its best-linked members."""
    lines = ["community     size  confidence  best-linked members"]
    for community in range(min(labels.nunique(), COMMUNITIES_SHOWN)):
        members = (labels == community).fillna(False).to_numpy(bool)
        names = ", ".join(_printable(name) for name in degrees[members].nlargest(MEMBERS_SHOWN).index)
        sureness = "" if confidence[members].isna().all() else f"{confidence[members].mean():.2f}"
        lines.append(f"{community:>9} {members.sum():>8,} {sureness:>11}  {names}")
    if (more := labels.nunique() - COMMUNITIES_SHOWN) > 0:
        lines.append(f"... and {more:,} more")
    return "\n".join(lines)


def _printable(name: object) -> str:
    """A name cannot steer the terminal."""
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(name))
    return text if len(text) <= LONGEST_NAME else text[: LONGEST_NAME - 3] + "..."
