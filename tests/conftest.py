import os
from pathlib import Path

import jax
import networkx as nx
import pytest
from hypothesis import settings

import pypyip_jax as pp
from tests import commands

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

# Most of the suite's time is compilation, which these shorten. XLA aborts on a flag that it does not know.
QUICK_COMPILER = "--xla_backend_optimization_level=1 --xla_llvm_disable_expensive_passes=true"


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="run the long tests too, and compile as users do")


def pytest_configure(config):
    if not config.getoption("--thorough"):
        os.environ.setdefault("XLA_FLAGS", QUICK_COMPILER)


def pytest_runtest_setup(item):
    if item.get_closest_marker("long") and not item.config.getoption("--thorough"):
        pytest.skip("a long test: give --thorough")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Checkpoints stay out of the user's cache. Workers and the processes that tests start share compiled code."""
    base = tmp_path_factory.getbasetemp()
    compiled = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "compiled"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        for name, value in ("compilation_cache_dir", str(compiled)), ("persistent_cache_min_compile_time_secs", 0.1):
            patch.setenv(f"JAX_{name.upper()}", str(value))
            jax.config.update(f"jax_{name}", value)
        yield


@pytest.fixture(scope="module", autouse=True)
def forget_the_kernels(request):
    """These tests compile many programs of their own, each with hundreds of memory maps."""
    yield
    if request.path.parent.name == "kernels":
        jax.clear_caches()


@pytest.fixture(scope="session")
def lesmis_fit():
    return pp.fit("lesmis", model="paper", progress=False)


@pytest.fixture
def on_cpu():
    """For the sequential schedule. Other tests run on JAX's default device, a GPU if there is one."""
    with jax.default_device(jax.devices("cpu")[0]):
        yield


@pytest.fixture
def float64():
    with jax.enable_x64(True):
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


@pytest.fixture
def start():
    """Starts a process, as `tests.commands.start` does, which ends with the test."""
    started = []

    def start(*arguments, **code):
        started.append(commands.start(*arguments, **code))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()
