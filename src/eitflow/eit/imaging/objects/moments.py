"""The size and centroid of each basin's object in each posterior sample."""

import numpy as np

from eitflow.numerics.quantiles import INTERVAL_LEVELS
from eitflow.runtime.arrays import Array, Indices, Mask
from eitflow.runtime.jit import jit_compile

EDGE_WIDTH = 0.5
"""A point's membership rises from 0 to 1 over this fraction of the threshold, which resolves
sizes and positions below the grid's spacing."""


@jit_compile
def compute_moments(
    values: Array, offsets: Indices, coordinates: Array, thresholds: Array
) -> Array:
    """Return the centroid and then the number of points: (basin, dimension + 1, sample).

    `values`, (point, sample), and `coordinates`, (point, dimension), are grouped by `offsets`. An
    object consists of the points beyond the signed `thresholds`, (basin, sample).
    """
    dimension, sample_count = coordinates.shape[1], values.shape[1]
    moments = np.zeros((len(thresholds), dimension + 1, sample_count), np.float32)
    weights = np.empty(sample_count, np.float32)
    zero, one, intercept = np.float32(0), np.float32(1), np.float32(0.5 - 1 / EDGE_WIDTH)
    for basin in range(len(thresholds)):
        slopes, sizes = np.float32(1 / EDGE_WIDTH) / thresholds[basin], moments[basin, dimension]
        for point in range(offsets[basin], offsets[basin + 1]):
            row = values[point]
            for sample in range(sample_count):
                weights[sample] = min(max(intercept + slopes[sample] * row[sample], zero), one)
                sizes[sample] += weights[sample]
            for axis in range(dimension):
                sums, coordinate = moments[basin, axis], coordinates[point, axis]
                for sample in range(sample_count):
                    sums[sample] += coordinate * weights[sample]
        for axis in range(dimension):
            for sample in range(sample_count):  # An array's `/=` takes seconds to compile.
                moments[basin, axis, sample] /= sizes[sample]
    return moments


@jit_compile
def discard_absent(moments: Array, exists: Mask, point_count: int) -> Indices:
    """Set `moments` to infinity except where `exists`, and turn sizes into fractions, in place.

    Return each basin's number of remaining samples, which sorting then moves to the front.
    """
    counts = np.zeros(len(exists), np.int64)
    for basin, sample in np.ndindex(exists.shape):
        moments[basin, -1, sample] /= point_count
        counts[basin] += exists[basin, sample]
        if not exists[basin, sample]:
            moments[basin, :, sample] = np.inf
    return counts


@jit_compile
def select_quantiles(
    sorted_moments: Array, counts: Indices, width_scale: float, margin: float
) -> Array:
    """Return low, median and high, (basin, moment, 3), of each basin's first `counts` samples.

    The centroid's intervals are scaled about their medians by `width_scale`, and then `margin` is
    added to their half-widths in quadrature.
    """
    quantiles = np.empty((len(counts), sorted_moments.shape[1], 3))
    for basin, count in enumerate(counts):
        for index, level in enumerate(INTERVAL_LEVELS):
            position = level * max(count - 1, 0)
            for moment, row in enumerate(sorted_moments[basin]):
                lower, upper = row[int(position)], row[int(np.ceil(position))]
                quantiles[basin, moment, index] = lower + position % 1 * (upper - lower)
        for bounds in quantiles[basin, :-1]:
            bounds[0] = bounds[1] - np.hypot(width_scale * (bounds[1] - bounds[0]), margin)
            bounds[2] = bounds[1] + np.hypot(width_scale * (bounds[2] - bounds[1]), margin)
    return quantiles
