"""A test case in the tail of the `diffusion` prior."""

import numpy as np
from numpy.random import Generator

from eitflow import ProblemModel
from eitflow.runtime.arrays import Array


def create_tail_case(model: ProblemModel, rng: Generator) -> tuple[Array, dict[str, Array]]:
    """Return the truth u = 0.9 sin 2πx, which has only the second mode, and its request."""
    problem = model.problem
    truth = np.eye(problem.dimension)[1] * 0.9 * np.pi * np.sqrt(2)
    clean = problem.simulate(truth[None, None], problem.sample_design(1, rng)).ravel()
    return truth, {"observation": rng.normal(clean, problem.spec.noise)}
