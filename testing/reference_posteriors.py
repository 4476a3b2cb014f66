"""The EIT benchmark's simulated frames and reference posteriors."""

from pathlib import Path

import numpy as np

from eitflow.runtime.arrays import Arrays

DATA_DIRECTORY = Path(__file__).parents[1] / "tests/data/benchmark"


def load_reference_data(name: str) -> Arrays:
    """Load the arrays of the prior `name`. Frame 0 is the two-disk phantom."""
    return dict(np.load(DATA_DIRECTORY / f"{name}.npz"))
