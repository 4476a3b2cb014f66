"""Ventilation indices of sampled tidal images, as defined by `eitflow.Breath`."""

from functools import lru_cache

import numpy as np

from eitflow.eit.body.model import BodyModel
from eitflow.eit.body.raster import LAYERS, BodyRaster
from eitflow.runtime.arrays import Array, Arrays

CENTER_AXES = ("right_to_left", "front_to_back")
"""The keys of `Breath.centre_of_ventilation`."""

_LUNG_MARGIN = 0.1
"""In body radii: how far ventilation may lie outside the model's lungs."""
_BLUR_SD = 0.1
"""In body radii. The readings do not resolve finer detail."""
_SILENT_FRACTION = 0.1
_EPSILON = 1e-12


def compute_ventilation_indices(raster: BodyRaster, modes: Array, parameters: Array) -> Arrays:
    """Return each region's share, the `CENTER_AXES`, "inhomogeneity" and "silent_spaces".

    `modes` is (cell, mode), `parameters` is (sample, mode), and each value is (sample,).
    """
    ventilation = np.maximum(parameters @ -(get_lung_blur(raster) @ modes).T, 0)
    deviations = np.abs(ventilation - np.sort(ventilation)[:, [ventilation.shape[1] // 2]])
    is_silent = ventilation <= _SILENT_FRACTION * ventilation.max(axis=1, keepdims=True)
    return _compute_distribution(raster, modes, parameters) | {
        "inhomogeneity": deviations.sum(axis=1) / (ventilation.sum(axis=1) + _EPSILON),
        "silent_spaces": is_silent.mean(axis=1),
    }


def compute_ventilation(model: BodyModel, parameters: Array, cell_stride: int = 1) -> Array:
    """Return the blurred decrease in log conductivity: (..., mode) -> (..., lung cell)."""
    blur = get_lung_blur(model.raster)[::cell_stride]
    return np.tensordot(parameters, -(blur @ model.modes).T, 1)


@lru_cache(4)
def get_lung_blur(raster: BodyRaster) -> Array:
    """Return a Gaussian blur, evaluated in the lung region: (lung cell, cell)."""
    distances = np.abs(raster.points[raster.is_lung, None] - raster.points) / _BLUR_SD
    weights = np.exp(-(distances**2) / 2) * (distances < 5)  # Denormal numbers would be slow.
    blur: Array = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return blur


@lru_cache(4)
def get_lung_weights(raster: BodyRaster) -> Array:
    """Return `raster.weights` within `_LUNG_MARGIN` of the lung region: (region, cell)."""
    distances = np.abs(raster.points[:, None] - raster.points[raster.is_lung]).min(axis=1)
    weights: Array = raster.weights * (distances < _LUNG_MARGIN)
    return weights


def _compute_distribution(raster: BodyRaster, modes: Array, parameters: Array) -> Arrays:
    """Return the shares and the center, from signed sums over each side of each layer.

    A threshold on pixels would bias a weak lung's share down, and their positive part up.
    """
    x, y = raster.normalized_coordinates
    blocks = get_lung_weights(raster)[1 : 1 + len(LAYERS), None] * np.array([x < 0.5, x >= 0.5])
    moments = np.array([blocks, blocks * x, blocks * y]) @ -modes @ parameters.T
    sums, *first_moments = moments * (moments[0] > 0)  # each (layer, side, sample)
    sums += _EPSILON
    total = sums.sum(axis=(0, 1))
    shares = sums / total
    quadrants = shares.reshape(2, -1, *shares.shape[1:]).sum(axis=1).reshape(4, -1)
    centers = (np.sum(first_moments, axis=(1, 2)) / total).clip(0, 1)
    names = (*raster.regions[1:], *CENTER_AXES, "right", "left")
    values = (*shares.sum(axis=1), *quadrants, *centers, *shares.sum(axis=0))
    return dict(zip(names, values, strict=True))
