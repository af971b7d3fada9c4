from pathlib import Path

import networkx as nx
import pytest
from hypothesis import settings

from pypyip_jax.inference.backend import wide_types

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def float64():
    with wide_types(True):
        yield


@pytest.fixture(scope="session")
def lesmis():
    return nx.to_scipy_sparse_array(nx.les_miserables_graph(), weight=None)


@pytest.fixture(scope="session")
def shared():
    """Labelled networks and reference figures, which are kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no reference data beside the checkout")
    return folder
