"""From a path to bytes, and from bytes to text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pyarrow as pa

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.limits import check_expansion

DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda stream: pa.CompressedInputStream(stream, "zstd"),
}
_PACKAGING = re.compile(r"(^|/)(\.[^/.]|__MACOSX|readme|licen[cs]e|meta\.|ent\.)", re.IGNORECASE)
_GRAPH_FILE = re.compile(r"(^|/)out\.|\.(gml|graphml|gexf|net|paj|mtx)$", re.IGNORECASE)


class Content(NamedTuple):
    """A file, out of its compression and its archive."""

    name: str
    data: bytes
    stored_bytes: int  # on the disk


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """A context that turns whatever a library raises on a damaged file into an `InputError`."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(f"It cannot be read as {kind} ({cause}). Mend it, or save it again.") from None


def unpack(path: Path) -> Content:
    """The content of a file, decompressed and out of its archive. A workbook and NumPy's .npz stay packed."""
    name, data = path.name, path.read_bytes()
    stored_bytes = len(data)
    with parsing("a compressed file"):
        for magic, decompressor in DECOMPRESSORS.items():
            if re.match(magic, data):
                packed, unpacked = io.BytesIO(data), io.BytesIO()
                with decompressor(packed) as stream:
                    while unpacked.write(stream.read(2**20)):
                        check_expansion(unpacked.tell(), packed.tell())
                name, data = path.stem, unpacked.getvalue()
                break
        if data.startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                sizes = {member.filename: member.file_size for member in archive.infolist() if not member.is_dir()}
                check_expansion(sum(sizes.values()), stored_bytes)
                if "[Content_Types].xml" not in sizes and not (sizes and all(file.endswith(".npy") for file in sizes)):
                    name = _network_among(list(sizes))
                    data = archive.open(name).read(sizes[name])
        elif data[257:263] in (b"ustar\0", b"ustar "):
            with tarfile.open(fileobj=io.BytesIO(data)) as tar:
                name = _network_among([member.name for member in tar if member.isfile()])
                check_expansion(tar.getmember(name).size, stored_bytes)
                data = tar.extractfile(name).read()  # type: ignore[union-attr]
    return Content(PurePosixPath(name).name, data, stored_bytes)


def as_utf8(content: Content, encoding: str | None) -> tuple[Content, tuple[str, ...]]:
    """A file's content as UTF-8 with plain line ends, and a note if it was in another encoding."""
    from bs4 import UnicodeDammit

    data, remedy = content.data, "Name its encoding with `encoding` (--encoding), or save it as CSV in UTF-8."
    if encoding is None and data:
        ordinary = ["utf-8", "windows-1252"]  # tried in turn, unless there is a byte-order mark
        decoded = UnicodeDammit(data, user_encodings=ordinary)
        text, encoding = decoded.unicode_markup, decoded.original_encoding
        stated = (*ordinary, decoded.detector.sniffed_encoding)
        if text is None or decoded.contains_replacement_characters or encoding not in stated:
            raise InputError(f"It is not text in UTF-8, UTF-16 or Windows-1252, nor in a format that is read. {remedy}")
    else:
        try:
            text = data.decode(encoding or "utf-8").removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise InputError(f"It cannot be read as {encoding!r} ({error}). {remedy}") from None
    data = data.removeprefix(codecs.BOM_UTF8) if encoding == "utf-8" else text.encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if (place := data.find(b"\0")) >= 0:
        raise InputError(f"Line {len(data[: place + 1].splitlines())} holds a NUL byte, so this is not text. {remedy}")
    note = f"The text is read as {encoding}. If names look wrong, give `encoding` (--encoding)."
    return content._replace(data=data), (note,) * (encoding not in (None, "utf-8"))


def numbered_lines(text: str, comment: str, first: int = 1) -> Iterator[tuple[int, str]]:
    """Each line that is neither empty nor starts with the pattern `comment`, stripped and with its number."""
    is_skipped = re.compile(f"$|{comment}").match
    return (pair for pair in enumerate(map(str.strip, text.split("\n")), first) if not is_skipped(pair[1]))


def _network_among(names: list[str]) -> str:
    """The one member of an archive that can be the network."""
    names = [name for name in names if not _PACKAGING.search(name)]
    names = [name for name in names if _GRAPH_FILE.search(name)] or names
    if len(names) != 1:
        raise InputError(
            f"It is an archive of {len(names)} files ({', '.join(names[:5])}). Unpack it and give one of them, "
            "or, if it is a spreadsheet, save it as .xlsx or CSV."
        )
    return names[0]
