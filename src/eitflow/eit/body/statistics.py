"""Statistics over the posterior samples of a body's cells and regions."""

import numpy as np

from eitflow.numerics.medians import MAGNITUDE_BITS
from eitflow.numerics.quantiles import INTERVAL_LEVELS, compute_quantiles
from eitflow.runtime.arrays import Array, Mask
from eitflow.runtime.jit import jit_compile
from eitflow.schemas.results import Interval


def compute_interval_bounds(values: Array) -> Array:
    """Return the 5%, 50% and 95% quantiles of `values`: (row, sample) -> (3, row)."""
    return compute_quantiles(values.T, INTERVAL_LEVELS)


def compute_intervals(names: tuple[str, ...], values: Array) -> dict[str, Interval]:
    """Return the median and 90% interval of each row of `values`, (name, sample), by name."""
    bounds = compute_interval_bounds(values).T.tolist()
    return {
        name: Interval(median=median, low=low, high=high)
        for name, (low, median, high) in zip(names, bounds, strict=True)
    }


@jit_compile
def compute_inclusions(
    images: Array, is_inner: Mask, weights: Array, peak_fraction: float, min_change: float
) -> tuple[Array, Array]:
    """Return each cell's inclusion probability and each sample's inclusion area.

    `images` is float32 (cell, sample), and `weights` holds the cells' areas. A cell is in an
    inclusion if its absolute change exceeds both `min_change` and `peak_fraction` of the sample's
    maximum over the `is_inner` cells.
    """
    cell_count, sample_count = images.shape
    # Magnitudes are compared as integers, which have the same order and vectorize better.
    bits, peaks = images.view(np.int32), np.zeros(sample_count, np.int32)
    for cell in range(cell_count):
        if is_inner[cell]:
            for sample in range(sample_count):
                peaks[sample] = max(peaks[sample], np.int32(bits[cell, sample] & MAGNITUDE_BITS))
    thresholds, areas = peaks.view(np.float32), np.zeros(sample_count, np.float32)
    for sample in range(sample_count):
        thresholds[sample] = max(peak_fraction * thresholds[sample], min_change)
    probabilities = np.empty(cell_count, np.float32)
    for cell in range(cell_count):
        weight, count = weights[cell], np.int32(0)
        for sample in range(sample_count):
            is_inclusion = abs(images[cell, sample]) > thresholds[sample]
            count = np.int32(count + is_inclusion)
            areas[sample] += weight * np.float32(is_inclusion)
        probabilities[cell] = count / sample_count
    return probabilities, areas
