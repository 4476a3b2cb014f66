"""Validation of frames against a reference, giving a linear fit and data-quality warnings."""

from copy import copy
from functools import lru_cache, partial
from typing import Self

import numpy as np

from eitflow.eit.difference import warning_messages
from eitflow.eit.difference.calibrated_estimator import CalibratedEstimator, FrameFit
from eitflow.eit.difference.calibration import CalibrationMethod
from eitflow.eit.difference.erratic import find_erratic_electrodes
from eitflow.eit.difference.observation_model import select_non_driven_readings
from eitflow.eit.difference.prior import ChangePrior
from eitflow.eit.difference.screening import ReadingScreener, ScreenedReadings
from eitflow.eit.quality import conventions
from eitflow.eit.quality.reading_order import check_order, check_protocol, compute_shape_misfit
from eitflow.eit.quality.spacing import check_spacing
from eitflow.eit.quality.symmetries import is_invariant_under_half_turn
from eitflow.rigs import DifferentialTransform, Rig
from eitflow.runtime.arrays import Array, Mask
from eitflow.runtime.errors import InputError
from eitflow.schemas.results import FrameWarning

_ESTIMATOR_CACHE_SIZE = 4
_MIN_TOLERATED_NOISE = 0.02
_TOLERATED_RESIDUAL_FRACTION = 0.3
"""Of the RMS change. An object that moves during a frame leaves this much unexplained."""
_NEGLIGIBLE_ROUNDING_NOISE = 0.003
"""Finer rounding hides no object."""
_MIN_CHANGE_TO_ROUNDING_RATIO = 3
"""A smaller change consists mostly of rounding error."""
_MAX_SILENT_DRIFT = 0.12
"""The largest log factor that a model may remove from the readings without a warning."""
_MIN_GAIN_CHANGE_FRACTION = 0.8
"""The fraction of the residuals that one channel's gain change must explain to be reported."""


class FrameValidator:
    """Validates and fits the frames of one `rig` against one `reference`. Thread-safe."""

    def __init__(
        self, rig: Rig, reference: Array, method: CalibrationMethod, prior: ChangePrior
    ) -> None:
        self._device_rig, self._method, self._prior = rig, method, prior
        self._to_differential = DifferentialTransform(rig)
        self._is_selected = select_non_driven_readings(self._to_differential.rig)
        self._rig = self._to_differential.rig.select_readings(self._is_selected)
        self._screener = ReadingScreener(self._rig)
        self._prior_readings = self._rig.compute_readings(prior.reference_transfer)
        check_order("the reference", rig, reference, self._extract_readings, self._prior_readings)
        misfit = compute_shape_misfit(self._extract_readings(reference), self._prior_readings)
        check_protocol(rig, reference, prior.reference_transfer, misfit)
        self._set_reference(reference)
        self.is_ambiguous = is_invariant_under_half_turn(self._rig)
        """Whether the protocol cannot tell a point from its opposite."""
        self._setup_warnings = self._check_setup()

    def with_reference(self, reference: Array) -> Self:
        """Return a copy for another `reference` of the same device, skipping the protocol check."""
        validator = copy(self)
        validator._set_reference(reference)
        return validator

    def validate_frame(
        self, voltages: Array, noise: float | None
    ) -> tuple[FrameFit, list[FrameWarning]]:
        """Fit `voltages`, (reading,), at noise level `noise` (None: estimate it).

        Raise InputError if the frame cannot be imaged.
        """
        # A frame in the wrong order can cause any error or warning, so each triggers that check.
        try:
            fit, warnings = self._fit_readings(self._extract_readings(voltages), noise)
        except InputError:
            self._check_frame_order(voltages)
            raise
        if warnings:
            self._check_frame_order(voltages)
        return fit, self._setup_warnings + warnings

    def _check_setup(self) -> list[FrameWarning]:
        warnings = [warning_messages.report_ambiguous_protocol()] if self.is_ambiguous else []
        if self._prior.noise_model.is_round_tank:
            is_usable = self._reference.is_usable
            rig, reference = self._rig.select_readings(is_usable), self._reference.readings
            warnings += check_spacing(rig, reference[is_usable], self._prior.reference_transfer)
        return warnings

    def _set_reference(self, voltages: Array) -> None:
        expected, readings = self._prior_readings, self._extract_readings(voltages)
        self._rounding_step = conventions.estimate_rounding_step(readings)
        self._reference = reference = self._screener.screen_readings(
            "reference", readings, expected, np.ones(len(expected), bool), self._rounding_step
        )
        is_usable = reference.is_usable
        conventions.check_signs(
            self._device_rig, reference.readings[is_usable], expected[is_usable]
        )
        self._expected = np.where(is_usable, reference.readings, reference.ratio * expected)
        gain_responses: Array = np.empty((len(readings), 0))
        if self._prior.noise_model.ignores_channel_gains:
            responses = self._to_differential.compute_gain_responses(voltages)
            gain_responses = responses[self._is_selected]
        # A bound method would form a cycle, which keeps megabytes until a full garbage collection.
        arguments = self._rig, reference.readings, self._method, self._prior, gain_responses
        self._estimator_cache = lru_cache(_ESTIMATOR_CACHE_SIZE)(
            partial(_build_estimator, *arguments)
        )
        self._get_estimator(is_usable)  # Rejects a rank-deficient rig before the first frame.

    def _fit_readings(
        self, readings: Array, noise: float | None
    ) -> tuple[FrameFit, list[FrameWarning]]:
        incidence = self._screener.incidence
        # Averaging hides a reference's rounding, so the frame's rounding is considered too.
        rounding_step = max(self._rounding_step, conventions.estimate_rounding_step(readings))
        frame = self._screener.screen_readings(
            "frame", readings, self._expected, self._reference.is_usable, rounding_step
        )
        conventions.check_factor(frame.ratio, conventions.MAX_READING_RATIO)
        estimator = self._get_estimator(frame.is_usable)
        fit = estimator.fit_frame(frame.readings, noise, rounding_step)

        tolerance = max(_MIN_TOLERATED_NOISE, 3 * (noise or 0), 6 * fit.rounding_noise)
        movement = self._prior.noise_model.movement_fraction * fit.rms_change
        tolerated_noise = max(tolerance / 2, movement)
        is_erratic = find_erratic_electrodes(incidence, fit, frame.is_usable, tolerated_noise)
        if not is_erratic.any() and (detector := estimator.channel_gain_detector):
            image_change = fit.background_factor * fit.relative_change
            is_erratic = detector.find_faulty_electrodes(
                fit.weighted_change, image_change, fit.residuals.noise
            )
        if not is_erratic.any():
            is_erratic = estimator.gain_fault_detector.find_faulty_electrodes(
                fit.weighted_change, movement
            )
        if is_erratic.any():
            is_usable = frame.is_usable & ~incidence.find_affected_readings(is_erratic)
            estimator = self._get_estimator(is_usable)
            fit = estimator.fit_frame(frame.readings, noise, rounding_step)
        conventions.check_factor(fit.background_factor, conventions.MAX_BACKGROUND_FACTOR)

        tolerance = max(tolerance, self._prior.noise_model.tolerated_level)
        gain_tolerance = self._prior.noise_model.tolerated_gain_change or tolerance
        return fit, [
            *self._report_exclusions(frame, is_erratic),
            *_check_rounding(fit, rounding_step),
            *_check_consistency(estimator, fit, tolerance, gain_tolerance),
        ]

    def _report_exclusions(self, frame: ScreenedReadings, is_erratic: Mask) -> list[FrameWarning]:
        reference, warnings = self._reference, []
        is_bad = reference.is_dead | frame.is_dead | is_erratic
        if is_bad.any():
            affects_reference = bool(reference.is_dead.any())
            warnings.append(
                warning_messages.report_bad_electrodes(is_bad, affects_reference=affects_reference)
            )
        is_reported = self._screener.incidence.find_affected_readings(is_bad)
        is_missing = (reference.is_missing | frame.is_missing) & ~is_reported
        if is_missing.any():
            missing = self._rig.select_readings(is_missing)
            warnings.append(warning_messages.report_missing_readings(missing))
        return warnings

    def _extract_readings(self, voltages: Array) -> Array:
        return self._to_differential(voltages)[self._is_selected]

    def _get_estimator(self, is_usable: Mask) -> CalibratedEstimator:
        return self._estimator_cache(is_usable.tobytes())

    def _check_frame_order(self, voltages: Array) -> None:
        check_order("the frame", self._device_rig, voltages, self._extract_readings, self._expected)


def check_background_change(factor: float) -> list[FrameWarning]:
    """Warn if `factor`, which is common to all readings and is not imaged, is far from 1."""
    is_large = abs(np.log(factor)) > _MAX_SILENT_DRIFT
    return [warning_messages.report_background_change(factor)] if is_large else []


def _build_estimator(
    rig: Rig,
    reference: Array,
    method: CalibrationMethod,
    prior: ChangePrior,
    gain_responses: Array,
    mask_bytes: bytes,
) -> CalibratedEstimator:
    is_usable = np.frombuffer(mask_bytes, dtype=bool)
    if not is_usable.any():
        raise InputError(
            "every reading involves a faulty electrode; check the `rig` and the `reference`"
        )
    return CalibratedEstimator(rig, reference, is_usable, method, prior, gain_responses)


def _check_rounding(fit: FrameFit, rounding_step: float) -> list[FrameWarning]:
    is_dominant = 0 < fit.rms_change < _MIN_CHANGE_TO_ROUNDING_RATIO * fit.rounding_noise
    if is_dominant and fit.rounding_noise > _NEGLIGIBLE_ROUNDING_NOISE:
        return [warning_messages.report_coarse_readings(rounding_step)]
    return []


def _check_consistency(
    estimator: CalibratedEstimator, fit: FrameFit, tolerance: float, gain_tolerance: float
) -> list[FrameWarning]:
    """Warn of a channel's gain change above `gain_tolerance`, or residuals above `tolerance`."""
    if not fit.residuals.noise:
        return []
    margin = _TOLERATED_RESIDUAL_FRACTION * fit.rms_change
    electrodes, change, fraction = estimator.gain_change_detector.fit_gain_change(fit.residuals)
    if fraction > _MIN_GAIN_CHANGE_FRACTION and abs(change) > np.hypot(gain_tolerance, margin):
        return [warning_messages.report_gain_change(electrodes, change)]
    if fit.residuals.noise > np.hypot(tolerance, margin):
        return [warning_messages.report_inconsistent_frame(fit.residuals.noise)]
    return []
