import gc
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import settings

import eitflow
from eitflow.runtime import disk_cache

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
# On a busy machine, torch's threads spin-wait for each other and run 20 times slower.
torch.set_num_threads(1)
# Tracing and compiling create millions of long-lived objects, which each full collection scans.
gc.set_threshold(50_000)

ROOT = Path(__file__).parents[1]
DATASET_DIRECTORY = Path(os.environ.get("EITFLOW_TEST_DATA", ROOT.parent / "shared" / "data"))
SLOW_DIRECTORIES = (
    *("golden", "training", "service", "viewer", "problems", "body", "client", "geometry"),
    *("absolute", "tank", "benchmarks", "gaussian"),
)
"""The slowest first, so that no process starts a long one when the others have finished."""


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Run each directory in one xdist process, which then creates its fixtures only once."""
    ranks = {name: rank for rank, name in enumerate(SLOW_DIRECTORIES)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


@pytest.fixture(scope="session", autouse=True)
def isolate_disk_cache(tmp_path_factory):
    """Keep meshes that earlier code generated out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk_cache, "get_cache_root", tmp_path_factory.getbasetemp)
        yield


@pytest.fixture(scope="session")
def skip_or_fail():
    """Return a function that skips a test whose data or program is missing, or fails it in CI."""
    return pytest.fail if os.environ.get("CI") == "true" else pytest.skip


@pytest.fixture(scope="session")
def get_dataset_path(skip_or_fail):
    """Return a function that locates a file of the public data sets, outside the repository."""

    def get_path(name):
        if not (path := DATASET_DIRECTORY / name).exists():
            skip_or_fail(
                f"{path} is missing; set EITFLOW_TEST_DATA to the directory of the data sets"
            )
        return path

    return get_path


@pytest.fixture(scope="session")
def benchmark_data():
    """The simulated frames and their reference posteriors, by file name."""
    return {
        path.stem: dict(np.load(path)) for path in (ROOT / "tests/data/benchmark").glob("*.npz")
    }


@pytest.fixture(scope="session")
def star():
    return eitflow.load("star")


@pytest.fixture(scope="session")
def tank16():
    return eitflow.load("tank16")
