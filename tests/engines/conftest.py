import pytest

from eitflow.runtime.gpu import find_gpu
from testing.gpu_fixture import get_fake_gpu_fixture, get_real_gpu_fixture


@pytest.fixture(scope="session")
def fake_gpu():
    return get_fake_gpu_fixture().gpu


@pytest.fixture(scope="session")
def gpu_fixture():
    """The machine's GPU if it has one, or else the fake GPU."""
    return get_real_gpu_fixture() if find_gpu() else get_fake_gpu_fixture()
