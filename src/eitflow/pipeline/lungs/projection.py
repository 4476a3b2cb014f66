"""The second pass over the recordings: every frame's coefficients, and the components' images."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice
from typing import cast

import numpy as np

from eitflow.analysis.lungs.breaths import check_tidal_image
from eitflow.analysis.lungs.image_series import ImageSeries, sample_component_images
from eitflow.analysis.lungs.log_ratio import LogRatioEstimator
from eitflow.analysis.lungs.reading_basis import ReadingBasis
from eitflow.eit.body.model import BodyModel
from eitflow.pipeline.loaded_model import AnyModel
from eitflow.pipeline.lungs.screening import screen_frames, validate_voltages
from eitflow.pipeline.lungs.survey import Survey
from eitflow.pipeline.recording import Frame, Recording
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Arrays, Mask
from eitflow.runtime.validation import parse_model
from eitflow.schemas.requests import Setup
from eitflow.schemas.results import FrameWarning

_CHUNK_SIZE = 1024
_MAX_RESIDUAL_TO_NOISE = 8
_DEFAULT_AMPLITUDE = 0.2
"""In the basis: about that of a quiet breath."""


@dataclass(frozen=True)
class Projection:
    series: ImageSeries
    """Relative to the median frame. Invalid frames are interpolated."""
    basis: ReadingBasis
    is_valid: Mask
    """(frame,)"""
    reference: Array | None
    """(component,): the coefficients of the user's reference."""
    frame_warnings: dict[int, list[FrameWarning]]
    """Of the breaths' troughs and peaks, by frame index."""
    warnings: list[FrameWarning]
    channels: Arrays
    """The ventilator's signals, each (frame,)."""


class RecordingProjector:
    """Fits a `ReadingBasis` to a `survey`, and images the recordings in it."""

    def __init__(self, model: AnyModel, setup: Setup, survey: Survey) -> None:
        self._model, self._setup, self._survey = model, setup, survey
        self._estimator = LogRatioEstimator(survey.rig)
        frames = np.array(survey.sampled_frames)
        is_measured = np.isfinite(frames).any(axis=0)
        median = np.full(frames.shape[1], np.nan)
        median[is_measured] = np.nanmedian(frames[:, is_measured], axis=0)
        self._validator = self._bind_model(survey.rig, median)
        self._screening = screening = screen_frames(self._validator, frames)
        # A given reference may differ from every frame, so the basis must span it too.
        given = (
            [] if setup.reference is None else [np.nan_to_num(setup.reference - median) + median]
        )
        self._basis = ReadingBasis(
            self._estimator.extract_readings(np.where(screening.is_excluded, np.nan, median)),
            self._estimator.extract_readings(np.vstack([frames[screening.is_usable], *given])),
            mean_breath := self._compute_mean_breath(),
        )
        self._reference = self._project_frames(np.array(given))[0][0] if given else None
        self._amplitude = _DEFAULT_AMPLITUDE
        if mean_breath is not None:
            trough, peak = self._basis.project_frames(mean_breath)[0]
            self._amplitude = float(peak[0] - trough[0])

    def project_recordings(self, recordings: Iterable[Recording]) -> Projection:
        """Read `recordings`, those of the survey, once more."""
        survey, frames = self._survey, chain.from_iterable(recordings)
        coefficients = np.empty((survey.frame_count, len(self._basis)), np.float32)
        residuals = np.empty(survey.frame_count)
        channels: Arrays = defaultdict(lambda: np.full(survey.frame_count, np.nan, np.float32))
        extremes = {item[key] for item in survey.inspirations for key in ("start", "peak")}
        reports = {}
        for start in range(0, survey.frame_count, _CHUNK_SIZE):
            chunk = list(islice(frames, min(_CHUNK_SIZE, survey.frame_count - start)))
            rows = slice(start, start + len(chunk))
            coefficients[rows], residuals[rows] = self._project_frames(self._stack_frames(chunk))
            for index, frame in enumerate(chunk, start):
                for name, value in frame.channels.items():
                    channels[name][index] = value
                if index in extremes:
                    reports[index] = validate_voltages(self._validator, frame.voltages)

        noise_sd = float(np.nanmedian(residuals))
        is_valid = residuals < max(_MAX_RESIDUAL_TO_NOISE * noise_sd, 0.02 * self._amplitude)
        is_valid[
            [i for i, found in reports.items() if not self._screening.accepts_frame(found)]
        ] = False
        _interpolate_invalid(coefficients, is_valid)
        series, warnings = self._image_components(coefficients, noise_sd)
        frame_warnings = {index: report or [] for index, report in reports.items()}
        warnings = self._screening.warnings + warnings
        return Projection(
            series, self._basis, is_valid, self._reference, frame_warnings, warnings, dict(channels)
        )

    def _image_components(
        self, coefficients: Array, noise_sd: float
    ) -> tuple[ImageSeries, list[FrameWarning]]:
        basis, rng = self._basis, np.random.default_rng(self._setup.seed)
        model = self._bind_model(self._estimator.rig, basis.origin)
        images = sample_component_images(model, basis, self._amplitude, rng)
        (breath,) = basis.synthesize_frames(self._amplitude * np.eye(1, len(basis)))
        warnings = check_tidal_image(
            model.extract_features(breath), self._amplitude * images[0], "mean breath"
        )
        return ImageSeries(model, images, coefficients, noise_sd), warnings

    def _bind_model(self, rig: Rig, reference: Array) -> BodyModel:
        setup = parse_model(Setup, dict(self._setup) | {"rig": rig, "reference": reference})
        return cast(BodyModel, self._model.create_session(setup).adapter)

    def _compute_mean_breath(self) -> Array | None:
        screening = self._screening
        usable = [
            frames
            for frames in self._survey.sampled_breaths
            if (np.abs(frames[:, ~screening.is_excluded]) > 0).all()
            and all(screening.accepts_frame(validate_voltages(self._validator, v)) for v in frames)
        ]
        return self._estimator.extract_readings(np.mean(usable, axis=0)) if usable else None

    def _stack_frames(self, frames: list[Frame]) -> Array:
        missing = np.full(self._survey.rig.reading_count, np.nan)
        return np.array(
            [f.voltages if len(f.voltages) == len(missing) else missing for f in frames]
        )

    def _project_frames(self, frames: Array) -> tuple[Array, Array]:
        return self._basis.project_frames(self._estimator.extract_readings(frames))


def _interpolate_invalid(coefficients: Array, is_valid: Mask) -> None:
    valid, invalid = np.flatnonzero(is_valid), np.flatnonzero(~is_valid)
    for column in coefficients.T:
        column[invalid] = np.interp(invalid, valid, column[valid])
