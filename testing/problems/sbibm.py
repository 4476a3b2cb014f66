"""The sbibm example tasks, and the format of their reference data."""

from pathlib import Path

import numpy as np

from eitflow.runtime.arrays import Array

TASK_DIRECTORY = Path(__file__).parents[2] / "examples/sbibm"


def read_table(path: Path) -> Array:
    """Read the numbers of a CSV file with one header row."""
    return np.loadtxt(path, delimiter=",", skiprows=1)
