import pytest

import eitflow
from eitflow.eit.breathing.phantom import breathing_chest


@pytest.fixture(scope="package")
def lungs16():
    return eitflow.load("lungs16")


@pytest.fixture(scope="package")
def breathing():
    """Four breaths of 20 frames."""
    return breathing_chest(breaths=4, period=20)
