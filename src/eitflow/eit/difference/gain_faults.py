"""Detection of electrodes whose gain has changed for both driving and measuring.

Such a fault obeys reciprocity and leaves no residuals. It shows as one factor on all the
electrode's readings, which is far likelier under a fault than under the prior on objects.
"""

import numpy as np

from eitflow.eit.difference.observation_model import LinearObservationModel
from eitflow.eit.quality.symmetries import is_adjacent_protocol
from eitflow.runtime.arrays import Array, Mask

_MAX_FAULT_COUNT = 2
_MIN_GAIN_CHANGE = 0.03
_MIN_GAIN_TO_MOVEMENT = 1.25
_LOG_FLOOR = 0.1
"""Relative to the median reading. Smaller readings stay linear, as noise can reverse their sign."""
_MIN_EXPLAINED_FRACTION = 0.12
"""Of the frame's squared Mahalanobis norm, for an electrode to be tested."""
_MIN_EXPLAINED_DIRECTIONS = 10
"""Raises that fraction on a rig with few directions, where objects resemble gains more."""
_MIN_SD_RATIO = 1.4
"""By which removing the faults must reduce the geometric mean of the predictive sd."""
_MIN_SD_RATIO_BESIDE_SHARP_OBJECTS = 2
"""On the adjacent protocol, a large insulator at the wall reaches a ratio of up to 1.8."""
_CONCLUSIVE_LOCAL_FRACTION = 0.9
"""Confirms a fault by itself. Objects from the tanks' prior exceed it in under 1% of frames."""
_MIN_LOCAL_DIRECTION_COUNT = 20
"""That of eight electrodes. On a smaller rig, every reading is near every electrode."""


class GainFaultDetector:
    def __init__(
        self, model: LinearObservationModel, reference: Array, *, has_sharp_objects: bool
    ) -> None:
        """`reference`, (reading,), is calibrated and weighted for `model`."""
        self._reference: Array = reference.astype(np.float32)
        self._basis = model.signal_basis.astype(np.float32)
        self._estimator = model.estimator
        self._is_involved = ((model.rig.drive != 0) | (model.rig.measure != 0)).T
        self._signatures = self._is_involved * self._reference @ self._basis
        """(electrode, direction): the change in z per unit of relative gain."""
        self._squares = self._signatures**2
        self._floor = _LOG_FLOOR * np.median(np.abs(self._reference))
        self._log_reference = np.arcsinh(self._reference / self._floor)
        self._log_to_change = np.hypot(self._reference, self._floor)
        self._uses_logarithms = is_adjacent_protocol(model.rig)
        """In logarithms, a gain adds to the effect of any object. But other protocols' readings
        are sums of adjacent ones, and reveal a fault better if they stay linear."""
        is_confusable = has_sharp_objects and self._uses_logarithms
        self._min_sd_ratio = _MIN_SD_RATIO_BESIDE_SHARP_OBJECTS if is_confusable else _MIN_SD_RATIO

    def find_faulty_electrodes(self, change: Array, movement: float = 0) -> Mask:
        """Mask the electrodes whose gains explain the weighted `change`, (reading,).

        `movement` is the relative error of readings that sound electrodes can cause by moving.
        """
        change_per_gain: Array = self._reference + change
        if self._uses_logarithms:
            log_change = np.arcsinh(change_per_gain / self._floor) - self._log_reference
            change, change_per_gain = log_change * self._log_to_change, self._reference
        residual = z = change @ self._basis
        min_change = max(_MIN_GAIN_CHANGE, _MIN_GAIN_TO_MOVEMENT * movement)
        is_faulty = np.zeros(len(self._signatures), bool)
        confirmed: Mask = is_faulty.copy()
        min_fraction = max(_MIN_EXPLAINED_FRACTION, _MIN_EXPLAINED_DIRECTIONS / len(z))
        variances = previous_variances = self._estimate_variances(z)
        for _ in range(_MAX_FAULT_COUNT):
            weighted = residual / variances
            products, norms = self._signatures @ weighted, self._squares @ (1 / variances) + 1e-30
            explained = products**2 / norms * (np.abs(products) > min_change * norms)
            electrode = int(explained.argmax())
            if not explained[electrode]:
                break
            is_conclusive = len(z) >= _MIN_LOCAL_DIRECTION_COUNT and (
                self._compute_local_fraction(electrode, residual, variances)
                > _CONCLUSIVE_LOCAL_FRACTION
            )
            if not is_conclusive and explained[electrode] <= min_fraction * (weighted @ residual):
                break
            is_faulty[electrode] = True
            signatures = self._is_involved[is_faulty] * change_per_gain @ self._basis
            residual, variances = self._remove_faults(z, signatures, variances)
            log_sd_ratio = np.log(previous_variances / variances).mean() / 2
            if is_conclusive or log_sd_ratio > np.log(self._min_sd_ratio):
                confirmed, previous_variances = is_faulty.copy(), variances
        return confirmed

    def _compute_local_fraction(self, electrode: int, z: Array, variances: Array) -> float:
        """Return the fraction of `z` that `electrode`'s gain explains in its own whitened readings.

        Unlike a fraction of the whole frame, it does not fall when a large object is elsewhere.
        """
        whitened = np.stack([self._signatures[electrode], z]) / np.sqrt(variances) @ self._basis.T
        signature, change = whitened.astype(np.float64) * np.abs(whitened[0])
        return float((signature @ change) ** 2 / ((signature @ signature) * (change @ change)))

    def _remove_faults(self, z: Array, signatures: Array, variances: Array) -> tuple[Array, Array]:
        """Fit the gains by generalized least squares; return the rest of `z` and its variances."""
        for _ in range(3):
            weights = variances**-0.5
            residual = z - np.linalg.lstsq((signatures * weights).T, z * weights)[0] @ signatures
            variances = self._estimate_variances(residual)
        return residual, variances

    def _estimate_variances(self, z: Array) -> Array:
        estimate = self._estimator.estimate_change(z[None])
        ratio, scale = estimate.noise_ratio[0], estimate.scale[0]
        variances: Array = scale**2 * (self._estimator.eigenvalues + ratio**2)
        return variances
