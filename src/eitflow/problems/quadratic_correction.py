"""A quadratic change of variables that keeps a Laplace approximation's samples on a curved ridge.

When the directions that the data leave free move, the constrained directions must follow to cancel
the simulator's curvature. Only free directions shift constrained ones, so volume is preserved.
"""

from typing import NamedTuple

import numpy as np

from eitflow.problems.gauss_newton import Linearization, compute_residuals
from eitflow.problems.observations import ObservationBatch
from eitflow.problems.problem import InverseProblem
from eitflow.runtime.arrays import Array

_MIN_CONSTRAINED_PRECISION = 20.0  # the data's precision relative to the prior's
_DIFFERENCE_STEP = 0.4  # of the second differences, in posterior standard deviations


class QuadraticCorrection(NamedTuple):
    center: Array
    """(case, latent)"""
    free_projection: Array
    """(case, latent, direction), in units of _DIFFERENCE_STEP; zero for constrained directions."""
    coefficients: Array
    """(case, pair of directions, latent)"""

    def compute_shift(self, latents: Array) -> Array:
        """Return the shift of `latents`, (case, sample, latent). Applying it does not change it."""
        free = (latents - self.center[:, None]) @ self.free_projection
        first, second = np.triu_indices(free.shape[2])
        shift: Array = (free[..., first] * free[..., second]) @ self.coefficients
        return shift


def fit_quadratic_correction(
    problem: InverseProblem, batch: ObservationBatch, mode: Linearization
) -> QuadraticCorrection:
    """Estimate the curvature at `mode` by second differences along each pair of free directions."""
    precisions, directions = np.linalg.eigh(mode.jacobian @ mode.jacobian.mT)
    is_free = (precisions < _MIN_CONSTRAINED_PRECISION)[:, None]
    variances = 1 / (1 + precisions[:, None])
    steps = (directions * is_free * _DIFFERENCE_STEP * np.sqrt(variances)).mT
    first, second = np.triu_indices(problem.dimension)
    is_diagonal = (first == second)[:, None]
    pair_steps = np.where(is_diagonal, -steps[:, first], steps[:, first] + steps[:, second])
    points = mode.x[:, None] + np.concatenate([steps, pair_steps], axis=1)
    changes = compute_residuals(problem, batch, points) - mode.residuals[:, None]
    single, pair = np.split(changes, [problem.dimension], axis=1)
    curvature = np.where(
        is_diagonal, (pair + single[:, first]) / 2, pair - single[:, first] - single[:, second]
    )
    compensation = -mode.jacobian.mT @ (directions * ~is_free * variances) @ directions.mT
    free_projection = directions * is_free / (_DIFFERENCE_STEP * np.sqrt(variances))
    return QuadraticCorrection(mode.x, free_projection, curvature @ compensation)
