"""The files of an output folder."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from pypyip_jax.errors import InputError
from pypyip_jax.files import check_writable, replacing
from pypyip_jax.inference.storage import fingerprint_of

if TYPE_CHECKING:
    from pypyip_jax.result import Fit

COMMUNITIES, SUMMARY, FIT, REPORT = "communities.csv", "summary.json", "fit.nc", "report.html"


def check_folder(folder: Path, fingerprint: str, *, overwrite: bool) -> None:
    """Refuse a folder that cannot be written, or that holds the results of a different fit."""
    check_writable(folder)
    if overwrite:
        return
    ours = [
        fingerprint.encode() in path.read_bytes() for name in (SUMMARY, REPORT) if (path := folder / name).is_file()
    ]
    if (folder / FIT).exists():
        ours.append(fingerprint_of(folder / FIT) == fingerprint)
    # The CSV file has no room for a fingerprint, so the others vouch for it.
    if not all(ours) or (not ours and (folder / COMMUNITIES).exists()):
        raise InputError(
            f"{folder} holds other results. Choose another folder, or give `overwrite=True` (--overwrite)."
        )


def write_folder(fit: "Fit", folder: Path, *, overwrite: bool) -> None:
    """Save the fit first, because everything else can be rebuilt from it."""
    check_folder(folder, fit.record.fingerprint, overwrite=overwrite)
    fit.save(folder / FIT)
    for name in COMMUNITIES, SUMMARY, REPORT:  # so that an interruption leaves no mixture of two fits
        (folder / name).unlink(missing_ok=True)
    fit.export(folder / COMMUNITIES)
    with replacing(folder / SUMMARY) as draft:
        draft.write_text(json.dumps(fit.summary(), indent=2, allow_nan=False) + "\n", encoding="utf-8")
    fit.report(folder / REPORT)
