"""Damped Gauss–Newton search for the posterior mode, batched over cases."""

from typing import NamedTuple

import numpy as np

from eitflow.inference.mcmc.chains import compute_half_squared_norm
from eitflow.problems.observations import ObservationBatch
from eitflow.problems.problem import InverseProblem
from eitflow.runtime.arrays import Array, Indices, Mask

_MAX_STEP = 1.0  # in prior standard deviations, along any latent
_STEP_TOLERANCE = 0.1  # in posterior standard deviations
_TEMPERING = 0.3  # the tempered noise, as a fraction of the RMS residual
_FIRST_START_BONUS = 1.0  # in χ²; the flow was trained on the modes found from the first start
_MAX_RIVAL_COST = 10.0  # in χ², which is under 1% of the best mode's mass
_MIN_RIVAL_DISTANCE = 5.0  # in the best mode's standard deviations


class Linearization(NamedTuple):
    """The forward model around `x`, in units of the noise. Unobserved rows are zero."""

    x: Array
    """(case, latent)"""
    residuals: Array
    """(case, value): simulated minus observed."""
    jacobian: Array
    """(case, latent, value)"""

    def select_cases(self, indices: Indices | Mask) -> "Linearization":
        return Linearization(*(field[indices] for field in self))

    def compute_chi_squared(self, data_weight: Array | float = 1.0) -> Array:
        """Return `data_weight` × |residuals|² + |x|² for each case."""
        data_term = data_weight * compute_half_squared_norm(self.residuals)
        return 2 * (data_term + compute_half_squared_norm(self.x))

    def solve_normal_equations(self, weighted_jacobian: Array) -> tuple[Array, Array]:
        """Return the step to the mode and the posterior precision.

        `weighted_jacobian` is the Jacobian times the precision of the data.
        """
        precision = weighted_jacobian @ self.jacobian.mT + np.eye(self.x.shape[1])
        gradient = weighted_jacobian @ self.residuals[..., None] + self.x[..., None]
        return -np.linalg.solve(precision, gradient)[..., 0], precision

    def compute_precision(self) -> Array:
        """Return the precision of the Laplace approximation at `x`: (case, latent, latent)."""
        precision: Array = self.jacobian @ self.jacobian.mT + np.eye(self.x.shape[1])
        return precision


def compute_residuals(problem: InverseProblem, batch: ObservationBatch, latents: Array) -> Array:
    """Return the residuals in units of the noise: (case, sample, latent) -> (..., value)."""
    residuals = problem.simulate(latents, batch.design) - batch.values[:, None]
    residuals *= (batch.row_mask / batch.noise_sd)[:, None]
    return residuals.reshape(*latents.shape[:2], -1)


def find_best_modes(
    problem: InverseProblem, batch: ObservationBatch, start_count: int
) -> tuple[Linearization, Mask]:
    """Search from `start_count` points and return each case's mode with the largest mass.

    Also return whether each case has a rival: a mode with some mass, beyond that one's reach.
    The first start is the prior mean, and the others are fixed samples from the prior.
    """
    case_count, starts = len(batch.noise), np.zeros((start_count, problem.dimension))
    if start_count == 1:
        return _find_modes(problem, batch, starts.repeat(case_count, axis=0)), np.zeros(
            case_count, bool
        )
    starts[1:] = np.random.RandomState(0).standard_normal(starts[1:].shape)
    repeated = batch.select_cases(np.arange(case_count).repeat(start_count))
    modes = _find_modes(problem, repeated, np.tile(starts, (case_count, 1)))
    costs = modes.compute_chi_squared() + np.linalg.slogdet(modes.compute_precision()).logabsdet
    costs[::start_count] -= _FIRST_START_BONUS
    best_starts = costs.reshape(case_count, start_count).argmin(axis=1)
    best = modes.select_cases(best_starts + start_count * np.arange(case_count))
    offsets = modes.x.reshape(case_count, start_count, -1) - best.x[:, None]
    distances = np.einsum("csd,cde,cse->cs", offsets, best.compute_precision(), offsets)
    costs = costs.reshape(case_count, start_count)
    has_mass = costs < costs.min(axis=1, keepdims=True) + _MAX_RIVAL_COST
    return best, np.any(has_mass & (distances > _MIN_RIVAL_DISTANCE**2), axis=1)


def clip_step(step: Array) -> Array:
    """Scale down each row of `step`, (case, latent), so that no entry exceeds _MAX_STEP."""
    clipped: Array = step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / _MAX_STEP, 1)
    return clipped


def _find_modes(problem: InverseProblem, batch: ObservationBatch, start: Array) -> Linearization:
    """Iterate from `start`, tempering the likelihood: the data weight rises to 1 as χ² falls."""
    case_count, value_counts = len(batch.noise), batch.value_counts
    best = _linearize_model(problem, batch, start)
    active, weight, damping = np.arange(case_count), np.zeros(case_count), np.ones(case_count)
    for _ in range(problem.spec.anchor_steps):
        current = best.select_cases(active)
        misfit = 2 * compute_half_squared_norm(current.residuals)
        tempered_weight = 1 / np.maximum(_TEMPERING**2 * misfit / value_counts[active], 1)
        weight = np.maximum(tempered_weight, np.minimum(4 * weight, 1))
        step, precision = current.solve_normal_equations(current.jacobian * weight[:, None, None])
        step = damping[:, None] * clip_step(step)
        squared_length = np.einsum("cd,cde,ce->c", step, precision, step)
        is_active = (weight < 1) | (squared_length > _STEP_TOLERANCE**2)
        if not is_active.any():
            break
        current, step = current.select_cases(is_active), step[is_active]
        active, weight, damping = active[is_active], weight[is_active], damping[is_active]
        trial = _linearize_model(problem, batch.select_cases(active), current.x + step)
        is_better = trial.compute_chi_squared(weight) < current.compute_chi_squared(weight)
        for best_field, trial_field in zip(best, trial, strict=True):
            best_field[active[is_better]] = trial_field[is_better]
        damping = np.where(is_better, np.minimum(2 * damping, 1), damping / 3)
    return best


def _linearize_model(problem: InverseProblem, batch: ObservationBatch, x: Array) -> Linearization:
    h, dimension = problem.simulator.difference_step, x.shape[1]
    stencil = x[:, None] + h * np.eye(dimension + 1, dimension, -1)
    residuals = compute_residuals(problem, batch, stencil)
    return Linearization(x, residuals[:, 0], (residuals[:, 1:] - residuals[:, :1]) / h)
