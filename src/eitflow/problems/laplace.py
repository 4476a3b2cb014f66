"""A Laplace approximation of the posterior, which the flow corrects. Recipes call it the anchor.

Precise data make the posterior a thousand times narrower than the prior, and a small network cannot
locate it that accurately. Gauss–Newton can; the flow learns the remainder in whitened coordinates.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtri

from eitflow.problems.gauss_newton import (
    Linearization,
    clip_step,
    compute_residuals,
    find_best_modes,
)
from eitflow.problems.observations import ObservationBatch
from eitflow.problems.problem import InverseProblem
from eitflow.problems.quadratic_correction import QuadraticCorrection, fit_quadratic_correction
from eitflow.runtime.arrays import Array, Mask

_FALSE_ALARM_RATE = 1e-4
_PROBE_COUNT = 32


class LaplaceApproximations(NamedTuple):
    """N(mean, (LLᵀ)⁻¹) for each case, followed by an optional quadratic correction."""

    mean: Array
    factor: Array
    """(case, latent, latent): L, lower triangular."""
    misfit: Array
    """(case,): the smallest χ² of data and prior found, divided by its 99.99th percentile."""
    correction: QuadraticCorrection | None
    has_rival: Mask
    """(case,): whether a distant mode, or a ridge's far end, also explains the data."""

    @property
    def fits_data(self) -> Mask:
        return self.misfit < 1

    @property
    def features(self) -> Array:
        """(case, feature): the network's inputs that describe the approximation."""
        log_precisions = np.log(np.diagonal(self.factor, axis1=1, axis2=2))
        return np.column_stack([self.mean.clip(-4, 4), log_precisions / 2, self.misfit.clip(0, 1)])

    def whiten(self, latents: Array) -> Array:
        """Map `latents`, (case, latent), to each case's whitened coordinates."""
        latents = latents - _compute_shift(self.correction, latents[:, None])[:, 0]
        whitened: Array = np.einsum("cd,cde->ce", latents - self.mean, self.factor)
        return whitened

    def unwhiten(self, samples: Array) -> Array:
        """Map the first case's whitened `samples`, (sample, latent), to latents."""
        inverse = solve_triangular(self.factor[0], np.eye(samples.shape[1]), lower=True)
        latents: Array = samples @ inverse.astype(np.float32) + self.mean[0].astype(np.float32)
        latents += _compute_shift(self.correction, latents[None])[0]
        return latents


def fit_laplace_approximations(
    problem: InverseProblem, batch: ObservationBatch, start_count: int = 1
) -> LaplaceApproximations:
    """Approximate each posterior of `batch` at the best mode found from `start_count` starts."""
    mode, has_rival = find_best_modes(problem, batch, start_count)
    misfit = mode.compute_chi_squared() / chdtri(batch.value_counts, _FALSE_ALARM_RATE)
    correction = None
    if problem.spec.anchor_shear:
        correction = fit_quadratic_correction(problem, batch, mode)
    step, precision = _solve_with_linearization_error(problem, batch, mode, correction)
    mean = mode.x + clip_step(step)
    return LaplaceApproximations(mean, np.linalg.cholesky(precision), misfit, correction, has_rival)


def _compute_shift(correction: QuadraticCorrection | None, latents: Array) -> Array:
    if correction is None:
        return np.zeros((1, 1, 1), np.float32)
    return correction.compute_shift(latents)


def _solve_with_linearization_error(
    problem: InverseProblem,
    batch: ObservationBatch,
    mode: Linearization,
    correction: QuadraticCorrection | None,
) -> tuple[Array, Array]:
    """Return a step and a precision that treat the linearization error at `mode` as extra noise."""
    factor = np.linalg.cholesky(mode.compute_precision())
    offsets = np.linalg.solve(factor.mT, _generate_probes(problem.dimension)).mT
    probes = mode.x[:, None] + offsets
    errors = compute_residuals(problem, batch, probes + _compute_shift(correction, probes))
    errors -= mode.residuals[:, None] + offsets @ mode.jacobian
    bias = errors.mean(axis=1)
    root = (errors - bias[:, None]) / np.sqrt(_PROBE_COUNT)
    # Apply the data precision (I + rootᵀ root)⁻¹ by the Woodbury identity.
    projected = np.linalg.solve(root @ root.mT + np.eye(_PROBE_COUNT), root @ mode.jacobian.mT)
    weighted_jacobian = mode.jacobian - projected.mT @ root
    return mode._replace(residuals=mode.residuals + bias).solve_normal_equations(weighted_jacobian)


@cache
def _generate_probes(dimension: int) -> Array:
    """Return standardized (latent, probe) samples."""
    # Trained bundles depend on these values, and only RandomState's stream is frozen.
    probes = np.random.RandomState(0).standard_normal((dimension, _PROBE_COUNT))
    probes -= probes.mean(axis=1, keepdims=True)
    standardized: Array = probes / probes.std(axis=1, keepdims=True)
    return standardized
