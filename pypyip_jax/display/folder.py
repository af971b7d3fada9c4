"""An output folder. It always describes one fit, and nothing in it that a user made or changed is lost."""

import hashlib
import io
import json
import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pypyip_jax.display import export, summary, tables
from pypyip_jax.errors import InputError
from pypyip_jax.files import check_writable, drafting, flush, locked, replacing, writing
from pypyip_jax.inference import storage
from pypyip_jax.inference.record import Record
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.paths import as_path
from pypyip_jax.posterior.estimates import Estimates
from pypyip_jax.signals import uninterrupted

FIT = "fit.nc"
COMMUNITIES, SUMMARY, REPORT = DERIVED = "communities.csv", "summary.json", "report.html"
OVERWRITE = "give `overwrite=True` (--overwrite)"
CHECKSUM_LINE = b"<!-- sha256 %s -->\n"
# A release may word these differently, and ArviZ may compute them differently.
UNSTABLE_IN_SUMMARY = "verdict", "diagnostics", "grades", "trusted_communities", "communities_in_draws"


class Folder:
    """Writes result files. Unless `overwrite`, it refuses to replace those of another fit, and edited ones."""

    def __init__(self, path: Path, *, overwrite: bool = False) -> None:
        self.path, self.overwrite = path, overwrite

    def check(self, fingerprint: str, likelihood: Likelihood) -> list[Path]:
        """Refuse a folder that this fit may not be written to. Returns the files that may or may not be edited."""
        for name in FIT, *DERIVED:
            check_writable(self.path / name)
        if self.overwrite:
            return []
        saved, present = self.path / FIT, [path for name in DERIVED if (path := self.path / name).exists()]
        if not saved.exists() and not present:
            return []
        if (header := storage.header_of(saved)).fingerprint != fingerprint:
            raise InputError(f"{self.path} holds other results. Choose another folder, or {OVERWRITE}.")
        verdicts = {path: _is_unchanged(path, saved, header, likelihood) for path in present}
        if changed := [path for path, unchanged in verdicts.items() if unchanged is False]:
            raise _changed(changed[0])
        return [path for path, unchanged in verdicts.items() if unchanged is None]

    def save_checkpoint(self, record: Record) -> None:
        """Replace fit.nc, and set aside the other files, which would describe something else."""
        self._replace(record, {})

    def write(self, fit: Estimates) -> None:
        """Replace all the files, or none."""
        facts = json.dumps(summary.facts(fit), indent=2, allow_nan=False) + "\n"
        self._replace(fit.record, {COMMUNITIES: _labels_csv(fit), SUMMARY: facts.encode(), REPORT: _report(fit)})

    def _replace(self, record: Record, derived: dict[str, bytes]) -> None:
        saved, checksums = self.path / FIT, {name: checksum(content) for name, content in derived.items()}
        contents = {FIT: storage.to_bytes(record, checksums), **derived}
        with ExitStack() as stack:
            drafts = {}
            for name, content in contents.items():
                path = self.path / name
                # A file that is set aside keeps its permissions, or stays a link, until its successor takes them over.
                place = path if name == FIT or path.exists() else _aside(path)
                drafts[name] = stack.enter_context(drafting(place, like=saved))
                with writing(path):
                    drafts[name].write_bytes(content)
                    flush(drafts[name])
            for doubtful in self.check(record.fingerprint, record.problem.model):
                _keep_a_copy(doubtful)
            with uninterrupted(), writing(self.path):
                for path in (self.path / name for name in DERIVED):
                    if path.exists():
                        path.replace(_aside(path))
                drafts[FIT].replace(saved.resolve())
                for name in derived:
                    drafts[name].replace(_aside(self.path / name).resolve())
                    _aside(self.path / name).replace(self.path / name)


def folder_around(saved: Path) -> Path | None:
    """The output folder whose fit this file is, if there is one."""
    for path in saved, saved.resolve():
        if path.name == FIT and (fingerprint := storage.header_of(path).fingerprint):
            facts = path.with_name(SUMMARY)
            if _aside(facts).exists() or (facts.is_file() and fingerprint.encode() in facts.read_bytes()):
                return path.parent
    return None


def write_folder(fit: Estimates, path: Path, *, overwrite: bool) -> None:
    """Write the result files. Unless `overwrite`, a longer run of the same chains stays too."""
    folder, record = Folder(path, overwrite=overwrite), fit.record
    with locked(path / FIT):
        folder.check(record.fingerprint, record.problem.model)
        there = None if overwrite or not (path / FIT).exists() else storage.load(path / FIT, record.problem.model)
        if there and there.run.progress > record.run.progress:
            raise InputError(f"{path} holds a longer run of this fit. Choose another folder, or {OVERWRITE}.")
        folder.write(fit)


def write_report(fit: Estimates, path: Path, truth: Any, *, overwrite: bool | None) -> None:
    """Write the report. By default any web page is replaced; with `overwrite=False`, only this fit's unedited one."""
    source = getattr(truth, "source", truth)
    if isinstance(source, str | os.PathLike) and as_path(source).resolve() == path.resolve():
        raise InputError(f"{path} holds the labels, which a report must not replace. Choose another name.")
    check_writable(path)
    unchanged: bool | None = True
    if path.exists() and (content := path.read_bytes()):
        if content.startswith(storage.HDF5_SIGNATURE):
            raise InputError(f"{path} is a saved fit, which a report must not replace. Choose another name.")
        if overwrite is False:
            unchanged = _is_unchanged_report(content, fit.record.fingerprint)
        elif overwrite is None:
            unchanged = path.suffix.lower() in (".html", ".htm") or content.lower().startswith(b"<!doctype html")
    if unchanged is False:
        raise _changed(path)
    content = _report(fit, truth)
    with replacing(path) as draft:
        draft.write_bytes(content)
        if unchanged is None:
            _keep_a_copy(path)


def _report(fit: Estimates, truth: Any = None) -> bytes:
    """The report, with its own checksum on the last line: it can be written again without the fit."""
    from pypyip_jax.display.report import report_html

    page = report_html(fit, truth).encode() + b"\n"
    return page + CHECKSUM_LINE % checksum(page).encode()


def _labels_csv(fit: Estimates) -> bytes:
    export.write_csv(tables.labels(fit), stream := io.BytesIO())
    return stream.getvalue()


def _is_unchanged(path: Path, saved: Path, header: storage.Header, likelihood: Likelihood) -> bool | None:
    """Whether a result file is as it was written for the saved fit; None if there is no telling."""
    content = path.read_bytes()
    if path.name == REPORT:
        return _is_unchanged_report(content, str(header.fingerprint))
    if path.name in header.checksums:
        return header.checksums[path.name] == checksum(content)
    # Format version 1 has no checksums, and nor has a fit that was saved by itself.
    fit = Estimates(storage.load(saved, likelihood))
    if path.name == COMMUNITIES:
        return content == _labels_csv(fit)
    try:
        written, expected = json.loads(content), json.loads(json.dumps(summary.facts(fit)))
        differing = [key for key, value in written.items() if value != expected[key]]
    except ValueError, LookupError, AttributeError:
        return False
    return None if differing and set(differing) <= set(UNSTABLE_IN_SUMMARY) else not differing


def _is_unchanged_report(content: bytes, fingerprint: str) -> bool | None:
    """Whether a report is this fit's and unedited; None for a whole one with no checksum, as in format version 1."""
    if fingerprint.encode() not in content:
        return False
    if content.endswith((b"</html>", b"</html>\n", b"</html>\r\n")):
        return None
    page = content[: content.rfind(b"\n", 0, -1) + 1]
    return content == page + CHECKSUM_LINE % checksum(page).encode()


def _keep_a_copy(path: Path) -> None:
    copy = path.with_stem(f"{path.stem}.previous-{checksum(path.read_bytes())[:6]}")
    with writing(copy):
        shutil.copy2(path, copy)
    print(f"{path} has no checksum to show that it is unedited, so a copy is kept as {copy.name}.", file=sys.stderr)


def _changed(path: Path) -> InputError:
    return InputError(f"{path} has been changed, or was not written for this fit. Move it away, or {OVERWRITE}.")


def _aside(path: Path) -> Path:
    """The hidden path at which a result file waits while it is being replaced."""
    return path.with_name(f".old-{path.name}")


def checksum(content: bytes) -> str:
    """The hash by which a result file is known to be unedited."""
    return hashlib.sha256(content).hexdigest()
