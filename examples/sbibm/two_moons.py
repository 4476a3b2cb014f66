"""Two moons, from the sbibm benchmark: two parameters whose posterior is a pair of crescents."""

import numpy as np

prior = {"theta": {"uniform": [-1, 1], "count": 2}}


def simulate(parameters, rng):
    """(sample, parameter) -> (sample, value)"""
    first, second = parameters.T
    angle = rng.uniform(-np.pi / 2, np.pi / 2, len(parameters))
    radius = rng.normal(0.1, 0.01, len(parameters))
    x = radius * np.cos(angle) + 0.25 - np.abs(first + second) / np.sqrt(2)
    y = radius * np.sin(angle) + (second - first) / np.sqrt(2)
    return np.column_stack([x, y])
