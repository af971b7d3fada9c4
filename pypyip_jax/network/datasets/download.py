"""Files at pinned commits, checked against their SHA-256 and cached."""

import os
from pathlib import Path
from urllib.parse import quote

from pypyip_jax.errors import InputError

ORIGIN = "https://raw.githubusercontent.com/"
CACHE_VARIABLE = "PYPYIP_DATA"


def fetch(dataset: str, checksums: dict[str, str]) -> list[Path]:
    """The local copy of each file, given as owner/repository/commit/path."""
    import pooch

    folder = Path(os.environ.get(CACHE_VARIABLE) or pooch.os_cache("pypyip-jax")).expanduser() / dataset
    paths = []
    for source, checksum in checksums.items():
        url, path = ORIGIN + quote(source), folder / source.rpartition("/")[2]
        try:
            paths.append(Path(pooch.retrieve(url, f"sha256:{checksum}", path.name, folder)))
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if "hash" in str(error) else type(error).__name__
            raise InputError(
                f"A file of the dataset {dataset} could not be downloaded ({cause}). Get {url} in another way and "
                f"put it at {path}, or set {CACHE_VARIABLE} to a folder that holds {dataset}/{path.name}."
            ) from None
    return paths
