"""The output folder of change over time. Nothing in it that a user made or changed is lost."""

import io
import json
from contextlib import ExitStack
from pathlib import Path

from pypyip_jax.display.change import summary
from pypyip_jax.display.change.export import plain_table
from pypyip_jax.display.export import write_csv
from pypyip_jax.display.folder import OVERWRITE, REPORT, SUMMARY, checksum
from pypyip_jax.errors import InputError
from pypyip_jax.files import check_writable, locked, replacing
from pypyip_jax.posterior.timeline import Timeline
from pypyip_jax.signals import uninterrupted

TABLES = "labels", "moves", "events", "sizes"
FILES = *(f"{name}.csv" for name in TABLES), SUMMARY, REPORT
CHECKSUMS, FITS = ".checksums.json", "fits"


def check_folder(path: Path, fingerprint: str | None = None, *, overwrite: bool) -> None:
    """Refuse a folder whose files were edited, or are not of this `fingerprint` if that is known yet."""
    for name in FILES:
        check_writable(path / name)
    if overwrite or not (present := [name for name in FILES if (path / name).exists()]):
        return
    try:
        written = dict(json.loads((path / CHECKSUMS).read_bytes()))
    except OSError, ValueError, TypeError:
        written = {}
    if not written or fingerprint not in (None, written.get("fingerprint")):
        raise InputError(f"{path} holds other results. Choose another folder, or {OVERWRITE}.")
    for name in present:
        if written.get(name) != checksum((path / name).read_bytes()):
            raise InputError(f"{path / name} has been changed. Move it away, or {OVERWRITE}.")


def write_folder(timeline: Timeline, path: Path, *, overwrite: bool) -> None:
    """Replace all the files, or none."""
    from pypyip_jax.display.change.report import report_html

    fingerprint = summary.fingerprint(timeline)
    with locked(path / SUMMARY):
        facts = json.dumps(summary.facts(timeline), indent=2, allow_nan=False) + "\n"
        contents = {f"{name}.csv": _csv(timeline, name) for name in TABLES}
        contents |= {SUMMARY: facts.encode(), REPORT: report_html(timeline).encode()}
        checksums = {name: checksum(content) for name, content in contents.items()}
        contents[CHECKSUMS] = json.dumps(checksums | {"fingerprint": fingerprint}).encode()
        check_folder(path, fingerprint, overwrite=overwrite)
        with uninterrupted(), ExitStack() as stack:
            for name, content in contents.items():
                stack.enter_context(replacing(path / name)).write_bytes(content)


def write_report(timeline: Timeline, path: Path) -> None:
    """Write the report. A web page at `path` is replaced, but no other kind of file."""
    from pypyip_jax.display.change.report import report_html

    check_writable(path)
    if path.exists() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{path} is no web page, so a report must not replace it. Choose a name that ends in .html.")
    with replacing(path) as draft:
        draft.write_bytes(report_html(timeline).encode())


def _csv(timeline: Timeline, name: str) -> bytes:
    write_csv(plain_table(timeline, name), stream := io.BytesIO())
    return stream.getvalue()
