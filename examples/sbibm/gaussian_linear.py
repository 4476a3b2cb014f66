"""Gaussian linear, from the sbibm benchmark: ten means, each observed once with Gaussian noise."""

import numpy as np

prior = {"theta": {"normal": [0, np.sqrt(0.1)], "count": 10}}

# A small network and few examples: 30 epochs over the simulations would overfit their noise.
recipe = {
    "network": {"encoder_width": 32, "encoder_blocks": 1, "velocity_width": 32, "steps": 1},
    "budgets": {"cpu": {"examples": 600_000}},
}


def simulate(parameters, rng):
    return rng.normal(parameters, np.sqrt(0.1))
