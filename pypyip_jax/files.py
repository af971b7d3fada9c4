"""Write files whole or not at all, and one writer at a time."""

import glob
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from pypyip_jax.errors import InputError, WriteError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file with the same suffix, which replaces `path` atomically once it is complete."""
    with drafting(path) as draft:
        yield draft
        flush(draft)
        draft.replace(path.resolve())


@contextmanager
def drafting(path: Path, like: Path | None = None) -> Iterator[Path]:
    """Yield an empty draft that can be renamed to `path`, or to its target if that is a link. Otherwise it is deleted.

    The draft has the permissions of the file that it is to replace. If there is none, it has those of `like`.
    """
    check_writable(path)
    with writing(path):
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        _delete_abandoned_drafts(target)
        draft = _draft_of(target)
        try:
            template = next((each for each in (target, like) if each and each.exists()), None)
            draft.touch(0o600 if template else 0o666)
            if template:
                _copy_permissions(template, draft)
            yield draft
        finally:
            draft.unlink(missing_ok=True)


def flush(path: Path) -> None:
    """Wait until the file is on the disk."""
    with path.open("rb+") as written:
        os.fsync(written.fileno())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn any `OSError` in the block into a `WriteError` that names this file."""
    try:
        yield
    except OSError as error:
        raise WriteError(f"{path} cannot be written: {error.strerror or error}.") from None


def check_writable(path: Path) -> None:
    """Refuse, before any work is done, a path at which no file can be written."""
    with writing(path):
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()  # fails for a loop of links, or a name that is too long
        target = path.resolve()
        folder = next(parent for parent in target.parents if parent.exists()) if target.parents else target
        if path.exists() and not path.is_file():
            raise WriteError(f"{path} is {'a folder' if path.is_dir() else 'not a regular file'}. Name a file.")
        if path.exists() and not os.access(path, os.W_OK):
            raise WriteError(f"{path} is write-protected. Allow writing to it, or choose another place.")
        if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
            raise WriteError(f"{path} cannot be written, because {folder} is not a writable folder.")
        for name in *target.relative_to(folder).parts[:-1], _draft_of(target).name:
            with suppress(FileNotFoundError):
                (folder / name).stat()  # fails for a name that is too long


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock on writing this file, or refuse at once. The system releases the lock of a killed process."""
    import filelock

    check_writable(path)
    target = path.resolve()
    marker, new_folders = target.with_name(f".{target.name}.lock"), [up for up in target.parents if not up.exists()]
    lock = filelock.FileLock(marker, blocking=False)
    with writing(path):
        target.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"Another run is writing {path}. Wait for it to end, or choose another place.") from None
    except OSError:
        pass  # some network file systems have no locks
    try:
        yield
    finally:
        with suppress(OSError):
            marker.unlink()  # while it is still held, so that nobody can lock a file that is about to go
        lock.release()
        with suppress(OSError):  # at the first that is not empty
            for folder in new_folders:
                folder.rmdir()


def _draft_of(target: Path) -> Path:
    return target.with_name(f".draft-{os.getpid()}-{threading.get_native_id()}-{target.name}")


def _delete_abandoned_drafts(target: Path) -> None:
    for draft in target.parent.glob(f".draft-[0-9]*-{glob.escape(target.name)}"):
        writer = draft.name.split("-")[1]
        if writer.isdigit() and not psutil.pid_exists(int(writer)):
            draft.unlink(missing_ok=True)


def _copy_permissions(template: Path, draft: Path) -> None:
    """Give the draft another file's group, owner and mode, as far as the file system and this user's rights allow."""
    facts = template.stat()
    with suppress(OSError, AttributeError):  # Windows has no `chown`
        os.chown(draft, -1, facts.st_gid)
        os.chown(draft, facts.st_uid, -1)
    with suppress(OSError):
        shutil.copystat(template, draft)  # with any access control list
