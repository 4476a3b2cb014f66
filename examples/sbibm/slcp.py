"""SLCP, from the sbibm benchmark: a 2-D Gaussian's five parameters, from four of its points."""

import numpy as np

prior = {"theta": {"uniform": [-3, 3], "count": 5}}
exchangeable = True  # the order of the four points is arbitrary


def simulate(parameters, rng):
    """(sample, parameter) -> (sample, point, coordinate)"""
    mean_x, mean_y, root_x, root_y, tilt = parameters.T[..., None]
    first, second = rng.standard_normal((2, len(parameters), 4))
    x = mean_x + root_x**2 * first
    y = mean_y + root_y**2 * (np.tanh(tilt) * first + second / np.cosh(tilt))
    return np.stack([x, y], axis=2)
