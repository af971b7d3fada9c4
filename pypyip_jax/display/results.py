"""The files of an output folder."""

import json
import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.files import check_writable, replacing
from pypyip_jax.inference.storage import fingerprint_of

if TYPE_CHECKING:
    from pypyip_jax.result import Fit

COMMUNITIES, SUMMARY, FIT = "communities.csv", "summary.json", "fit.nc"
_FORMULA_START = re.compile(r"\s*[=+@-]|[\t\r]")
_HARMLESS = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|@[\w.]+")


def check_folder(folder: Path, fingerprint: str, *, overwrite: bool) -> None:
    """Refuse a folder that cannot be written, or that holds the results of a different fit."""
    check_writable(folder)
    if overwrite:
        return
    summary = folder / SUMMARY
    is_ours = fingerprint.encode() in summary.read_bytes() if summary.is_file() else not (folder / COMMUNITIES).exists()
    if (folder / FIT).exists():
        is_ours = fingerprint_of(folder / FIT) == fingerprint and (is_ours or not summary.is_file())
    if not is_ours:
        raise InputError(
            f"{folder} holds other results. Choose another folder, or give `overwrite=True` (--overwrite)."
        )


def write_folder(fit: "Fit", folder: Path, *, overwrite: bool) -> None:
    """Save the fit first, because everything else can be rebuilt from it."""
    check_folder(folder, fit.record.fingerprint, overwrite=overwrite)
    fit.save(folder / FIT)
    names = [spreadsheet_safe(str(name)) for name in fit.labels.index]
    table = pd.DataFrame({"vertex": names, "community": fit.labels.array, "confidence": fit.confidence.round(4).array})
    with ExitStack() as drafts:
        table.to_csv(drafts.enter_context(replacing(folder / COMMUNITIES)), index=False, lineterminator="\n")
        text = json.dumps(fit.summary(), indent=2, allow_nan=False) + "\n"
        drafts.enter_context(replacing(folder / SUMMARY)).write_text(text, encoding="utf-8")


def spreadsheet_safe(name: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would run as a formula.

    >>> [spreadsheet_safe(name) for name in ("=1+1", "@alice", "-1")]
    ["'=1+1", '@alice', '-1']
    """
    return f"'{name}" if _FORMULA_START.match(name) and not _HARMLESS.fullmatch(name) else name
