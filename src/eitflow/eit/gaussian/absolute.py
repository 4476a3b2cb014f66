"""The posterior of the conductivity in S/m, from one frame without a reference."""

import numpy as np

from eitflow.eit.difference import warning_messages
from eitflow.eit.gaussian.absolute_fit import AbsoluteFit
from eitflow.eit.gaussian.body import GaussianBody
from eitflow.eit.gaussian.electrode_errors import find_bad_electrode
from eitflow.eit.gaussian.likelihood import MODEL_ERROR, TransferLikelihood
from eitflow.eit.gaussian.posterior import GaussianFrame, PosteriorSpread, PrincipalAxes, rank_scale
from eitflow.eit.quality import conventions
from eitflow.eit.quality.reading_order import check_order
from eitflow.rigs import DifferentialTransform, Rig
from eitflow.runtime.arrays import Array, Mask
from eitflow.runtime.errors import InputError
from eitflow.schemas.requests import Setup
from eitflow.schemas.results import FrameWarning

CALIBRATION_SD = 0.12
"""Of the log of a factor on all conductivities: from the current, the gain and the body's size."""
_MIN_NOISE_RATIO = 0.03
"""Of the exact likelihood's noise to the field's prior sd: the error of the mesh and the modes."""
_MIN_FAULT_RESIDUAL = 0.005
"""The RMS residual, relative to a typical reading, below which no electrode is reported."""
_MAX_SILENT_MISFIT = 0.08
"""The median relative residual above which a frame is reported."""


class AbsoluteFitter:
    """Fits the frames of `rig` on `body`, in volts for its drive in amperes. Thread-safe."""

    position_sd = 0.0
    """The fit estimates the electrodes' errors, and its noise level includes the geometry's."""

    def __init__(self, body: GaussianBody, rig: Rig, setup: Setup) -> None:
        self._body, self._device_rig, self._noise = body, rig, setup.noise
        assert body.source  # The disk has no size, so it needs a reference.
        self._length_meters = body.source.length_meters
        self._to_differential = DifferentialTransform(rig)
        self._rig = self._to_differential.rig
        self._expected = self._rig.compute_readings(body.uniform_fields.transfer)

    def fit_frame(self, voltages: Array) -> GaussianFrame:
        """Return the Laplace approximation of the posterior of `voltages`, (reading,)."""
        readings, is_usable = self._prepare_readings(voltages)
        is_bad: Mask = np.zeros(self._rig.electrode_count, bool)
        fit = self._fit_readings(readings, is_usable, is_bad)
        if np.sqrt(np.mean(fit.residuals**2)) > _MIN_FAULT_RESIDUAL:
            is_bad = find_bad_electrode(fit.rig, fit.residuals, fit.weights)
        warnings = []
        if np.isnan(readings).any():
            missing = self._rig.select_readings(np.isnan(readings))
            warnings.append(warning_messages.report_missing_readings(missing))
        if is_bad.any():
            fit = self._fit_readings(readings, is_usable, is_bad)
            warnings.append(warning_messages.report_bad_electrodes(is_bad, affects_reference=False))
        misfit = float(np.median(np.abs(fit.residuals / (fit.weights * fit.readings))))
        if misfit > max(_MAX_SILENT_MISFIT, self._noise or 0):
            warnings.append(_report_poor_fit(misfit))
        return _approximate_posterior(fit, warnings)

    def _prepare_readings(self, voltages: Array) -> tuple[Array, Mask]:
        """Return differential readings in ohm meters with the model's signs, and which to use."""
        rig, expected = self._device_rig, self._expected
        check_order("the frame", rig, voltages, self._to_differential, expected)
        readings = self._length_meters * self._to_differential(voltages)
        is_usable = np.abs(readings) > 0
        if rig.magnitudes or conventions.is_magnitude_only(readings, expected):
            readings = np.copysign(readings, expected)
            is_usable &= conventions.find_reliable_signs(expected)
        if is_usable.sum() < rig.electrode_count:
            raise InputError(
                f"only {is_usable.sum()} readings of the frame are usable (minimum "
                f"{rig.electrode_count}); the others are missing or zero. Check the device"
            )
        conventions.check_signs(rig, readings[is_usable], expected[is_usable], "frame")
        polarity = np.sign(
            conventions.compute_median_ratio(readings[is_usable], expected[is_usable])
        )
        return polarity * readings, is_usable

    def _fit_readings(self, readings: Array, is_usable: Mask, is_bad: Mask) -> AbsoluteFit:
        is_kept = is_usable & ~self._rig.measure[:, is_bad].any(axis=1)
        fit = AbsoluteFit(self._body, self._rig.select_readings(is_kept), readings[is_kept], is_bad)
        fit.run_gauss_newton(self._noise)
        return fit


def _approximate_posterior(fit: AbsoluteFit, warnings: list[FrameWarning]) -> GaussianFrame:
    """Return the Laplace approximation at `fit`, widened by the model error."""
    # The background's prior is centered on the fit, so its sd matters only via the model error.
    prior_sd = np.append(np.full(len(fit.coefficients), fit.scale), CALIBRATION_SD / MODEL_ERROR)
    axes, gains, projection = _diagonalize_measurements(fit, prior_sd)
    sd = np.hypot(1, MODEL_ERROR * gains)
    variances = 1 / (1 + (gains / sd) ** 2)
    linear_data = projection @ (fit.unexplained + fit.field_jacobian @ fit.coefficients)

    def create_likelihood(scale: float) -> TransferLikelihood:
        noise = max(1, _MIN_NOISE_RATIO * scale / fit.noise)
        whitening = projection / np.hypot(noise, MODEL_ERROR * gains)[:, None]
        data = whitening @ (fit.unexplained + fit.predicted)
        return TransferLikelihood(fit.body, fit.rig, whitening, data, fit.contact_impedances)

    features = np.array([variances * gains / sd**2 * linear_data, np.sqrt(variances)], np.float32)
    principal_axes = PrincipalAxes((axes.T * prior_sd / fit.scale).astype(np.float32))
    return GaussianFrame(
        features,
        rank_scale(float(fit.scale)),
        warnings,
        scale=float(fit.scale),
        spread=PosteriorSpread(principal_axes, features[1]),
        log_background=float(fit.log_background),
        create_likelihood=create_likelihood,
    )


def _diagonalize_measurements(fit: AbsoluteFit, prior_sd: Array) -> tuple[Array, Array, Array]:
    """Integrate out the nuisance variables, and return `axes`, `gains` and `projection`.

    `projection` @ readings = `gains` × latents + standard normal errors, to first order, where the
    parameters are `prior_sd` × `axes` @ latents.
    """
    weights = fit.robust_weights / fit.noise
    basis, sds, _ = np.linalg.svd(weights[:, None] * fit.nuisance_jacobian, full_matrices=False)
    attenuation = 1 - 1 / np.hypot(1, sds)

    def whiten_nuisance(columns: Array) -> Array:
        whitened: Array = columns - basis * attenuation @ (basis.T @ columns)
        return whitened

    jacobian = np.column_stack([fit.field_jacobian, -fit.predicted]) * prior_sd
    jacobian = whiten_nuisance(weights[:, None] * jacobian)
    eigenvalues, axes = np.linalg.eigh(jacobian.T @ jacobian)
    gains = np.sqrt(np.maximum(eigenvalues, 1e-6))
    return axes, gains, whiten_nuisance(jacobian @ axes / gains).T * weights


def _report_poor_fit(misfit: float) -> FrameWarning:
    message = (
        f"No conductivity explains the readings to better than {misfit:.0%} of a typical reading, "
        "so the image may be wrong. Check the body's shape, the electrodes' positions and order, "
        "and the rig, or image against a reference."
    )
    return FrameWarning(code="poor_fit", message=message)
