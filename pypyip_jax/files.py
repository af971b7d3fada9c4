"""Write files whole or not at all."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from pypyip_jax.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write, with the same suffix. It takes the place of `path` once it is complete."""
    draft = path.with_name(f".draft-{os.getpid()}-{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        for other in path.parent.glob(f".draft-[0-9]*-{glob.escape(path.name)}"):
            writer = other.name.split("-")[1]
            if writer.isdigit() and not psutil.pid_exists(int(writer)):
                other.unlink(missing_ok=True)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from None


def check_writable(folder: Path) -> None:
    """Refuse, before any work is done, a folder that cannot be made or written to."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"Results cannot be written to {folder}, because {nearest} is not a writable folder.")
