"""Settings and fixtures for the whole suite."""

import gc
import importlib.util
from pathlib import Path

import pytest
from hypothesis import settings

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
gc.set_threshold(20_000)  # With so many libraries loaded, each full collection is slow.


@pytest.fixture(scope="session")
def shared():
    """The folder of public data beside the checkout. Tests that need it skip without it."""
    if not (SHARED / "judge.py").exists():
        pytest.skip("needs the public data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def judge(shared):
    """The independent yardsticks."""
    spec = importlib.util.spec_from_file_location("judge", shared / "judge.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def client(tmp_path_factory):
    """A client of a real cluster of two worker processes, on loopback."""
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        local_directory=tmp_path_factory.mktemp("workers"),
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client
