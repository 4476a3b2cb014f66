"""Gauss–Newton search for the conductivity and the contact impedances that explain one frame.

The unknowns are the field's coefficients, the log background, each log contact impedance and the
electrodes' errors. The field's prior sd and the noise level maximize the evidence, by MacKay's
fixed-point updates, and the noise has a Student's t distribution.
"""

import numpy as np

from eitflow.eit.difference.prior import TANK_NOISE_MODEL
from eitflow.eit.forward.solver import DEFAULT_CONTACT_IMPEDANCE
from eitflow.eit.gaussian.body import GaussianBody
from eitflow.eit.gaussian.electrode_errors import (
    compute_error_jacobian,
    list_neighbors,
)
from eitflow.eit.quality.electrodes import compute_drive_fault_jacobian
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Mask

MIN_NOISE = 0.006
"""Relative to a typical reading. No model of a real body is more accurate."""
_INITIAL_NOISE = 0.1
_MIN_SCALE = 0.03
_STUDENT_DEGREES = 4
_COMMON_CONTACT_SD = 2.0
_CONTACT_SD = 0.7
"""Of each electrode's log contact impedance about their common value."""
_MAX_STEP_COUNT = 12
_MAX_LOG_STEP = 1.0
_LOG_TOLERANCE = 0.03
_MAX_JACOBIAN_LAG = 0.3
"""The change in log conductivity after which the field's Jacobian is computed again."""


class AbsoluteFit:
    """The fit of `readings`, in ohm meters, of `rig` on `body`, without the `is_bad` electrodes."""

    def __init__(self, body: GaussianBody, rig: Rig, readings: Array, is_bad: Mask) -> None:
        self.body, self.rig, self.readings = body, rig, readings
        self._is_bad, self._neighbors = is_bad, list_neighbors(body.mesh)
        count = rig.electrode_count
        self._to_log_contacts = np.column_stack(
            [np.full(count, _COMMON_CONTACT_SD), _CONTACT_SD * np.eye(count)]
        )
        self.coefficients, self._contact_latents = np.zeros(len(body.modes)), np.zeros(count + 1)
        self.scale, self.noise = 0.3, _INITIAL_NOISE
        uniform = rig.compute_readings(body.uniform_fields.transfer)
        self.log_background = -np.log(np.median(np.abs(readings)) / np.median(np.abs(uniform)))
        self.weights = np.exp(self.log_background) / TANK_NOISE_MODEL.compute_sd(uniform)
        """(reading,): the reciprocal of each reading's sd at noise level 1."""
        self.robust_weights = self.weights
        self.residuals = np.zeros(len(readings))
        """(reading,): times `weights`, after the last linearized step."""
        self._jacobian_lag, self._damping = np.inf, 1.0
        self._previous_step = self.coefficients
        self._update_jacobians()

    @property
    def contact_impedances(self) -> Array:
        """(electrode,): in body radii times the background's resistivity."""
        log_ratios: Array = self._to_log_contacts @ self._contact_latents
        return DEFAULT_CONTACT_IMPEDANCE * np.exp(log_ratios)

    def run_gauss_newton(self, noise: float | None) -> None:
        """Take damped steps until they are small, at noise level `noise` (None: estimate it)."""
        for _ in range(_MAX_STEP_COUNT):
            previous_noise = self.noise
            step_size = self._take_step(noise)
            self._update_jacobians()
            if step_size < _LOG_TOLERANCE and self.noise > 0.8 * previous_noise:
                break

    def _update_jacobians(self) -> None:
        """Compute the misfit and the Jacobians, `field_jacobian` and `nuisance_jacobian`."""
        rig, factor = self.rig, np.exp(-self.log_background)
        fields = self.body.solve_field(self.coefficients, self.contact_impedances)
        if self._jacobian_lag > _MAX_JACOBIAN_LAG:
            self._unit_jacobian = fields.compute_jacobian(rig, self.body.cell_modes)
            self._jacobian_lag = 0.0
        self.predicted = factor * rig.compute_readings(fields.transfer)
        self.field_jacobian = factor * self._unit_jacobian
        """(reading, mode)"""
        columns = [
            fields.compute_contact_jacobian(rig) @ self._to_log_contacts,
            compute_error_jacobian(rig, fields.transfer, self._neighbors),
            compute_drive_fault_jacobian(rig, self._is_bad) * np.abs(fields.transfer).max(),
        ]
        self.nuisance_jacobian = factor * np.hstack(columns)
        """(reading, nuisance): by standard normal variables, of which the contacts come first."""
        contact_term = factor * columns[0] @ self._contact_latents
        self.unexplained = self.readings - self.predicted + contact_term
        """(reading,): what the nuisance variables and a change of the image must explain."""

    def _take_step(self, noise: float | None) -> float:
        """Move towards the linearized posterior's mean; return the largest log change."""
        mode_count = len(self.coefficients)
        jacobian = np.column_stack(
            [self.scale * self.field_jacobian, -self.predicted, self.nuisance_jacobian]
        )
        target = self.unexplained + self.field_jacobian @ self.coefficients
        weights = self.robust_weights / self.noise
        weighted = weights[:, None] * jacobian
        covariance = np.linalg.inv(weighted.T @ weighted + np.eye(weighted.shape[1]))
        mean = covariance @ (weights * target @ weighted)
        self.residuals = self.weights * (target - jacobian @ mean)

        field_step = self.scale * mean[:mode_count] - self.coefficients
        contact_step = mean[mode_count + 1 :][: len(self._contact_latents)] - self._contact_latents
        log_step = max(
            np.abs(self.body.cell_modes @ field_step.astype(np.float32)).max(),
            np.abs(self._to_log_contacts @ contact_step).max() / 2,
            abs(mean[mode_count]),
        )
        if field_step @ self._previous_step < 0:  # The iteration oscillates.
            self._damping *= 0.6
        self._previous_step = field_step
        length = min(self._damping, _MAX_LOG_STEP / log_step)
        self.coefficients = self.coefficients + length * field_step
        self.log_background += length * mean[mode_count]
        self._contact_latents = self._contact_latents + length * contact_step
        self._jacobian_lag += length * log_step
        self._update_hyperparameters(mean[:mode_count], 1 - np.diag(covariance), noise)
        return float(length * log_step)

    def _update_hyperparameters(
        self, field_latents: Array, explained_variance: Array, noise: float | None
    ) -> None:
        field_freedom = explained_variance[: len(field_latents)].sum()
        self.scale *= np.sqrt(field_latents @ field_latents / field_freedom)
        self.scale = max(self.scale, _MIN_SCALE)
        residuals = self.residuals * self.robust_weights / self.weights
        freedom = max(len(residuals) - explained_variance.sum(), 1)
        estimate = noise or max(np.sqrt(residuals @ residuals / freedom), MIN_NOISE)
        # Lowering the noise gradually keeps early steps out of directions where they are nonlinear.
        self.noise = max(estimate, self.noise / 3)
        squares = (self.residuals / self.noise) ** 2
        self.robust_weights = self.weights * np.sqrt(
            (_STUDENT_DEGREES + 1) / (_STUDENT_DEGREES + squares)
        )
