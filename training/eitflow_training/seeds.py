"""Independent random streams derived from a recipe's seed."""

from enum import IntEnum

import numpy as np


class TrainingStage(IntEnum):
    SIMULATE = 0
    CONSTANTS = 1
    FIT = 2
    EXPORT = 3
    EVALUATE = 4
    CALIBRATE = 5


def create_rng(seed: int, stage: TrainingStage, index: int = 0) -> np.random.Generator:
    """Create the generator for one `stage`; `index` selects a shard or a step within it."""
    return np.random.default_rng([seed, stage, index])
