"""The files of an output folder."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from pypyip_jax.errors import InputError

COMMUNITIES, SUMMARY = "communities.csv", "summary.json"
_FORMULA_START = re.compile(r"\s*[=+@-]|[\t\r]")
_HARMLESS = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|@[\w.]+")


def check_folder(folder: Path, fingerprint: str, *, overwrite: bool) -> None:
    """Refuse a folder that cannot be written, or that holds the results of a different fit."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Results cannot be written to {folder}, because {nearest} is not a writable folder.")
    if overwrite or not any((folder / name).exists() for name in (COMMUNITIES, SUMMARY)):
        return
    if not (folder / SUMMARY).is_file() or fingerprint.encode() not in (folder / SUMMARY).read_bytes():
        raise InputError(
            f"{folder} holds other results. Choose another folder, or give `overwrite=True` (--overwrite)."
        )


def write_results(folder: Path, labels: pd.Series, confidence: pd.Series, summary: dict[str, Any]) -> None:
    """Write both files in full before either takes its name."""
    names = [spreadsheet_safe(str(name)) for name in labels.index]
    table = pd.DataFrame({"vertex": names, "community": labels.array, "confidence": confidence.round(4).array})
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as draft:
            table.to_csv(Path(draft, COMMUNITIES), index=False, lineterminator="\n")
            Path(draft, SUMMARY).write_text(json.dumps(summary, indent=2, allow_nan=False) + "\n", encoding="utf-8")
            for name in COMMUNITIES, SUMMARY:
                Path(draft, name).replace(folder / name)
    except OSError as error:
        raise InputError(f"Results cannot be written to {folder}: {error.strerror}.") from None


def spreadsheet_safe(name: str) -> str:
    """Put an apostrophe before a name that a spreadsheet would run as a formula.

    >>> [spreadsheet_safe(name) for name in ("=1+1", "@alice", "-1")]
    ["'=1+1", '@alice', '-1']
    """
    return f"'{name}" if _FORMULA_START.match(name) and not _HARMLESS.fullmatch(name) else name
