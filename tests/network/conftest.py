import pytest

from pypyip_jax.network.readers.read import read_network


@pytest.fixture
def read(tmp_path):
    """Read text or bytes as a file."""

    def read(text, name="edges.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_network(tmp_path / name, **options)

    return read
