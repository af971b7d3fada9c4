from types import SimpleNamespace

import psutil
import pytest

import pypyip_jax as pp
from pypyip_jax.inference import memory


@pytest.fixture
def limit(tmp_path, monkeypatch):
    def limit(membership, files):
        monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "cgroup")
        monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
        for name, text in (files | {"cgroup": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    memory.host_memory.cache_clear()
    yield limit
    memory.host_memory.cache_clear()


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": 10**8}),
        ("0::/job/step", {"job/memory.max": 10**8, "job/step/memory.max": "max"}),
        ("4:memory:/docker/abc\n1:cpu:/", {"memory/memory.limit_in_bytes": 10**8}),
    ],
    ids=["a container", "a scheduler's job", "version 1"],
)
def test_a_fit_past_the_limit_of_its_control_group_is_refused(limit, membership, files):
    limit(membership, files)
    with pytest.raises(pp.InputError, match=r"offers 0\.1 GB"):
        pp.fit("lesmis", progress=False)


def test_a_device_without_statistics_has_the_machines_memory(limit):
    limit("0::/", {"memory.max": "max"})
    device = SimpleNamespace(platform="gpu", memory_stats=lambda: None)
    assert memory.Memory(None, None, device, True).available() == int(0.8 * psutil.virtual_memory().total)
