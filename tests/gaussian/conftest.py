import pytest

import eitflow
from testing.simulated_tanks import build_adjacent_rig, simulate_cases

BOWL_RECIPE = """
name = "bowl"

[problem]
kind = "body"
unit = "cm"
radius = 10
depth = 5
electrodes = 16
electrode_width = 2
angles = [0, 20, 45, 67, 90, 110, 135, 160, 180, 200, 225, 250, 270, 290, 315, 340]

[network]
kind = "gaussian"
"""


@pytest.fixture(scope="package")
def disk():
    return eitflow.load("disk")


@pytest.fixture(scope="package")
def rig():
    return build_adjacent_rig(16)


@pytest.fixture(scope="package")
def cases(rig):
    return simulate_cases(rig, 30, seed=3)


@pytest.fixture(scope="package")
def bowl_path(tmp_path_factory):
    """The recipe of a 2D body with a known size, alone in its directory."""
    path = tmp_path_factory.mktemp("models") / "bowl.toml"
    path.write_text(BOWL_RECIPE)
    return path
