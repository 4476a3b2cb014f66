"""The tidal image and the ventilation indices of a detected inspiration."""

from contextlib import suppress
from typing import Any

import numpy as np

from eitflow.analysis.lungs.breath_detection import Inspiration
from eitflow.analysis.lungs.ventilation import CENTER_AXES, compute_ventilation_indices
from eitflow.eit.body.model import BodyModel
from eitflow.eit.body.statistics import compute_interval_bounds, compute_intervals
from eitflow.eit.imaging.frame import FrameFeatures, ImageStatistics
from eitflow.inference.warnings import check_prior_support
from eitflow.runtime.arrays import Array, Arrays
from eitflow.runtime.errors import InputError
from eitflow.schemas.results import Breath, FrameWarning

_MOVEMENT_REMEDY = "Check that the subject did not move."
_SIGNAL_TOLERANCE = 0.02


def measure_breath(model: BodyModel, inspiration: Inspiration) -> Breath:
    """Image the peak of `inspiration` against its trough. Raise InputError if that is impossible.

    The images and their indices do not use the reference of `model`, so drift does not affect them.
    """
    timing = dict(inspiration)
    trough, peak = timing.pop("frames")
    tidal_model = model.with_reference(trough)
    encoded = tidal_model.extract_features(peak)
    parameters = tidal_model.sample_parameters(encoded)
    samples = compute_tidal_figures(model, parameters)
    with suppress(InputError):  # The frames' own results report why they cannot be imaged.
        trough_signal, peak_signal = (
            model.sample_parameters(model.extract_features(frame)) @ model.signal_matrix[0]
            for frame in (trough, peak)
        )
        samples["eeli"] = -trough_signal
        change = float(np.median(peak_signal) - np.median(trough_signal))
        samples["tidal_change"] = _align_samples(samples["tidal_change"], change)
    warnings = encoded.warnings + check_tidal_image(encoded, parameters, "breath")
    return Breath(**timing, **summarize_breath(model, parameters, samples), warnings=warnings)


def check_tidal_image(
    encoded: FrameFeatures, parameters: Array, subject: str
) -> list[FrameWarning]:
    """Warn if the breath `subject` is unlike the prior, or `parameters` do not explain it."""
    warnings = check_prior_support(encoded.radius, subject, _MOVEMENT_REMEDY)
    statistics = ImageStatistics({}, np.empty(0), mean_parameters=parameters.mean(axis=0))
    return warnings + (encoded.check_fit(statistics) if encoded.check_fit else [])


def _align_samples(samples: Array, target: float) -> Array:
    """Shift `samples` as little as brings their median within `_SIGNAL_TOLERANCE` of `target`.

    A flow is nonlinear, so the image of a difference is not the difference of the images.
    """
    error, tolerance = np.median(samples) - target, _SIGNAL_TOLERANCE * abs(target)
    aligned: Array = samples - (error - np.clip(error, -tolerance, tolerance))
    return aligned


def compute_tidal_figures(model: BodyModel, parameters: Array) -> Arrays:
    """Return the figures of the tidal images `parameters`, (sample, mode), each as (sample,).

    The keys are field names, prefixed by `share_` and `centre_` as in `Breath.get_intervals`.
    """
    indices = compute_ventilation_indices(model.raster, model.modes, parameters)
    figures = {
        "tidal_change": parameters @ model.signal_matrix[0],
        "global_inhomogeneity": indices.pop("inhomogeneity"),
        "silent_spaces": indices.pop("silent_spaces"),
        **{f"centre_{axis}": indices.pop(axis) for axis in CENTER_AXES},
    }
    return figures | {f"share_{name}": shares for name, shares in indices.items()}


def summarize_breath(model: BodyModel, parameters: Array, figures: Arrays) -> dict[str, Any]:
    """Return the `Breath` fields of the tidal images `parameters` and their sampled `figures`."""
    bounds = compute_interval_bounds(model.compute_cell_values(parameters))
    images = model.raster.render_images(bounds, model.setup.grid)
    image_fields = dict(zip(("tidal_low", "tidal_image", "tidal_high"), images, strict=True))
    return image_fields | summarize_figures(figures)


def summarize_figures(figures: Arrays) -> dict[str, Any]:
    """Return the intervals of `figures`, with the shares and the center as nested mappings."""
    intervals = compute_intervals(tuple(figures), np.array(list(figures.values())))
    fields: dict[str, Any] = {}
    for field, prefix in (("shares", "share_"), ("centre_of_ventilation", "centre_")):
        names = [name for name in intervals if name.startswith(prefix)]
        fields[field] = {name.removeprefix(prefix): intervals.pop(name) for name in names}
    return fields | intervals
