"""The second paper's test point for `nonlinear`: m = 0.2, e = 0.1 and a noise sd of 1e-4."""

import numpy as np

from eitflow import ProblemModel

TRUTH, DESIGN, NOISE = 0.2, 0.1, 1e-4


def compute_mean_error(model: ProblemModel, repeat_count: int) -> float:
    """Return the mean absolute error of posterior samples over `repeat_count` observations."""
    rng = np.random.default_rng(1)
    clean = model.problem.simulator(np.array([[TRUTH]]), np.array([[[DESIGN]]]), rng)[0]
    samples = [
        model.posterior(rng.normal(clean, NOISE), design=[[DESIGN]], noise=NOISE, seed=seed).samples
        for seed in range(repeat_count)
    ]
    return float(np.abs(np.array(samples) - TRUTH).mean())
