"""Objects from posterior samples: the mean proposes them, and each sample measures them."""

from collections.abc import Callable
from functools import cache, partial
from statistics import NormalDist
from typing import Any

import numpy as np

from eitflow.eit.imaging.grid import get_pixel_axis
from eitflow.eit.imaging.objects.basins import find_basins, list_neighbors
from eitflow.eit.imaging.objects.moments import compute_moments, discard_absent, select_quantiles
from eitflow.eit.imaging.objects.significance import RING_RATIOS, detect_objects, measure_cores
from eitflow.numerics.quantiles import INTERVAL_LEVELS
from eitflow.runtime.arrays import Array, Indices, Mask
from eitflow.schemas.results import DetectedObject, Layout

OBJECT_SAMPLE_COUNT = 100
"""Objects are measured on this many samples at most, because they are found in every frame."""
MIN_PROBABILITY = 0.5

_INTERVAL_HALF_WIDTH = NormalDist().inv_cdf(INTERVAL_LEVELS[-1])

# For class images, whose posterior mean approximates a signed probability.
_MIN_CLASS_MAGNITUDE, _MIN_CLASS_PEAK, _MIN_CLASS_FRACTION = 0.08, 0.25, 0.002
# For changes in log conductivity, relative to the mean image's largest magnitude.
_MIN_RELATIVE_MAGNITUDE, _MIN_RELATIVE_PEAK = 0.1, 0.25
_EDGE_LEVEL_RANGE = (0.3, 0.95)
"""Where an object's edge may lie, relative to its peak. A smooth prior cannot tell a small, strong
object from a larger, weaker one, so each sample's size is measured at another level."""


class ObjectFinder:
    def __init__(
        self,
        mask: Mask,
        layout: Layout | None = None,
        *,
        width_scale: float = 1,
        position_sd: float = 0,
    ) -> None:
        """Prepare for the points of `mask`, (y, x) or (z, y, x), in row-major order.

        Centroids are in the recipe's coordinates if `layout` has them, and otherwise in radii.
        The widths of their intervals are multiplied by `width_scale`, and include an independent
        error with the sd `position_sd`, in radii.
        """
        self._neighbors = list_neighbors(mask)
        self._is_at_wall = self._neighbors.min(axis=1) < 0
        self._width_scale, self._ring_ratio = float(width_scale), RING_RATIOS[mask.ndim]
        self._axes = "xyz"[: mask.ndim]
        coordinates = get_pixel_axis(len(mask))[np.argwhere(mask)[:, ::-1]]
        coordinates[:, 1] *= -1
        if layout and layout.center and layout.scale:
            coordinates = layout.center + layout.scale * coordinates
            position_sd *= layout.scale
        self._position_margin = _INTERVAL_HALF_WIDTH * position_sd
        self._coordinates = np.ascontiguousarray(coordinates, np.float32)

    def find_objects(self, images: Array, *, min_change: float = 0.01) -> list[DetectedObject]:
        """Find the objects in `images`, (sample, point), of the change in log conductivity."""
        images = images[:OBJECT_SAMPLE_COUNT].astype(np.float32, copy=False)
        return self.find_changes(images.mean(axis=0), lambda points: images.T[points], min_change)

    def find_objects_in_modes(
        self, coefficients: Array, basis: Array, *, min_change: float = 0.01
    ) -> list[DetectedObject]:
        """Do as `find_objects` for `coefficients`, (sample, mode), of `basis`, (point, mode)."""
        return self.find_changes(*_prepare_modes(coefficients, basis), min_change)

    def find_class_objects(
        self, coefficients: Array, basis: Array, threshold: float
    ) -> list[DetectedObject]:
        """Find where class images, given as in `find_objects_in_modes`, exceed ±`threshold`."""
        mean, evaluate = _prepare_modes(coefficients, basis)
        points, offsets = find_basins(mean, self._neighbors, _MIN_CLASS_MAGNITUDE, _MIN_CLASS_PEAK)
        if not len(points):
            return []
        values, signs = evaluate(points), np.sign(mean[points[offsets[:-1]]])
        thresholds = (threshold * signs[:, None]).repeat(values.shape[1], axis=1)
        moments = compute_moments(values, offsets, self._coordinates[points], thresholds)
        return self._build_objects(signs, moments, moments[:, -1] > _MIN_CLASS_FRACTION * len(mean))

    def find_changes(
        self,
        mean: Array,
        evaluate: Callable[[Indices], Array],
        min_change: float,
        edge_exponent: float = 1,
    ) -> list[DetectedObject]:
        """Do as `find_objects` for images with this `mean`, (point,).

        `evaluate` maps indices of points to their values, (point, sample). The relative levels of
        an object's edge are raised to `edge_exponent`, which is above 1 for a sharpened image.
        """
        peak = float(np.abs(mean).max())
        min_peak = max(_MIN_RELATIVE_PEAK * peak, min_change)
        points, offsets = find_basins(
            mean, self._neighbors, _MIN_RELATIVE_MAGNITUDE * peak, min_peak
        )
        if not len(points):
            return []
        values, peaks = evaluate(points), points[offsets[:-1]]
        heights, amplitudes = measure_cores(values, mean[points], offsets)
        signs = np.sign(mean[peaks])
        exists = detect_objects(amplitudes, signs, self._is_at_wall[peaks], self._ring_ratio)
        measure = partial(compute_moments, values, offsets, self._coordinates[points])
        moments = measure(heights / 2)
        edge_levels = _get_edge_levels(values.shape[1]) ** edge_exponent
        moments[:, -1] = measure(heights * edge_levels)[:, -1]
        return self._build_objects(signs, moments, exists)

    def _build_objects(self, signs: Array, moments: Array, exists: Mask) -> list[DetectedObject]:
        """Reduce `moments` over the samples in which each object `exists`, (basin, sample)."""
        counts = discard_absent(moments, exists, len(self._coordinates))
        moments.sort()
        bounds = select_quantiles(moments, counts, self._width_scale, self._position_margin)
        rows = zip(signs.tolist(), counts.tolist(), bounds.tolist(), strict=True)
        objects = [
            self._build_object(sign, count / exists.shape[1], quantiles)
            for sign, count, quantiles in rows
            if count >= MIN_PROBABILITY * exists.shape[1]
        ]
        return sorted(objects, key=lambda item: (-item.probability, -item.fraction.median))

    def _build_object(self, sign: float, probability: float, quantiles: Any) -> DetectedObject:
        *centroid, fraction = (
            {"low": low, "median": median, "high": high} for low, median, high in quantiles
        )
        return DetectedObject.model_validate(
            {
                "kind": "conductive" if sign > 0 else "resistive",
                "probability": probability,
                "centroid": dict(zip(self._axes, centroid, strict=True)),
                "fraction": fraction,
            }
        )


def warm_up_object_finder() -> list[DetectedObject]:
    """Compile the code that runs only for a frame with an object, by finding one."""
    mask = np.ones((3, 3), bool)
    return ObjectFinder(mask).find_objects(np.tile(np.eye(mask.size)[mask.size // 2], (2, 1)))


@cache
def _get_edge_levels(sample_count: int) -> Array:
    return np.geomspace(*_EDGE_LEVEL_RANGE, sample_count, dtype=np.float32)


def _prepare_modes(coefficients: Array, basis: Array) -> tuple[Array, Callable[[Indices], Array]]:
    """Return the mean image, and a function from points to their values, (point, sample)."""
    subset = coefficients[:OBJECT_SAMPLE_COUNT].astype(np.float32, copy=False)
    mean = basis @ (np.full(len(subset), 1 / len(subset), np.float32) @ subset)
    return mean, lambda points: basis.take(points, axis=0) @ subset.T
