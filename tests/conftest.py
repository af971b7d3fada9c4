from pathlib import Path

import jax
import networkx as nx
import pytest
from hypothesis import settings

from pypyip_jax.inference.backend import wide_types

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def on_cpu():
    """For the sequential schedule. Other tests run on JAX's default device, a GPU if there is one."""
    with jax.default_device(jax.devices("cpu")[0]):
        yield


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
