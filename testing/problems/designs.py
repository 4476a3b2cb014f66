"""Test cases for `seir` and `darcy`, whose requests choose where to observe.

The error is the second paper's: the relative distance of the whole solution from the true one,
averaged over posterior samples.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from scipy.optimize import least_squares
from scipy.stats import qmc

from eitflow import ProblemModel
from eitflow.inference.mcmc.smc import sample_tempered_smc
from eitflow.problems.request_validation import build_request
from eitflow.runtime.arrays import Array

SEIR_TRUTH = (0.4, 0.3, 0.3, 0.1, 0.15, 0.6)
DARCY_BOUNDARY = (0.9, 0.1)
SCORED_QUANTITIES = {"seir": "SEIR", "darcy": "u"}
_SAMPLE_COUNT = 256


def build_design(name: str, row_count: int) -> Array:
    """Return `row_count` evenly spaced times for `seir`, or Halton points for `darcy`."""
    if name == "seir":
        return np.linspace(1, 3, row_count)[:, None]
    points = qmc.Halton(2, scramble=False).random(row_count + 1)[1:]
    return np.hstack([points, np.tile(DARCY_BOUNDARY, (row_count, 1))])


def get_seir_truth(model: ProblemModel) -> Array:
    """Return the latents of the paper's true parameters."""
    return least_squares(lambda x: model.problem.to_parameters(x[None])[0] - SEIR_TRUTH, [0] * 6).x


@dataclass
class DesignCase:
    model: ProblemModel
    truth: Array
    design: Array
    request: dict[str, Any]
    rng: Generator

    @classmethod
    def from_truth(
        cls, model: ProblemModel, truth: Array, row_count: int, noise: float, rng: Generator
    ) -> Self:
        """Simulate `row_count` observations of the latents `truth`, with sd `noise`."""
        design = build_design(model.manifest.name, row_count)
        values = rng.normal(model.problem.simulate(truth[None, None], design[None])[0, 0], noise)
        request = build_request(model.problem.spec, values, design, noise)
        return cls(model, truth, design, request, rng)

    def compute_mean_error(self, samples: Array) -> float:
        """Return the mean relative error of the solutions of `samples`, (sample, parameter)."""
        problem = self.model.problem
        parameters = np.vstack([problem.to_parameters(self.truth[None]), samples])
        designs = np.tile(self.design, (len(parameters), 1, 1))
        _, quantities = problem.simulator.predict(parameters, designs, self.rng)
        names = SCORED_QUANTITIES[problem.spec.simulator]
        solutions = np.hstack([quantities[name].reshape(len(designs), -1) for name in names])
        distances = np.linalg.norm(solutions[1:] - solutions[0], axis=1)
        return float((distances / np.linalg.norm(solutions[0])).mean())

    def compute_model_error(self) -> float:
        return self.compute_mean_error(self.model.posterior(**self.request).samples[:_SAMPLE_COUNT])

    def compute_exact_error(self, particle_count: int) -> float:
        log_likelihood = self.model.create_target(**self.request).log_likelihood
        latents = sample_tempered_smc(self.rng, log_likelihood, len(self.truth), particle_count)
        return self.compute_mean_error(self.model.problem.to_parameters(latents))
