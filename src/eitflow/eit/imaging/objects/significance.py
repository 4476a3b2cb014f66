"""Tell objects from noise and side lobes, in images of the change in log conductivity.

A smooth prior surrounds an object with a ring of the opposite sign, and model errors add peaks at
the wall. Both scale with the strongest object, and are not part of the posterior's spread.
"""

import numpy as np

from eitflow.runtime.arrays import Array, Indices, Mask
from eitflow.runtime.jit import jit_compile, jit_helper

MIN_SIGNIFICANCE = 2.5
"""The number of posterior sds that an object's amplitude must reach."""
MIN_FRAME_SIGNIFICANCE = 3.5
"""The same for a frame's most significant peak, which noise has many chances to produce."""
WALL_LOBE_RATIO = 0.7
"""The amplitude allowed for a side lobe at the wall, relative to the strongest object's."""
RING_RATIOS = {2: 0.42, 3: 0.55}
"""The same for a side lobe of the opposite sign, by dimension."""


@jit_compile
def measure_cores(values: Array, mean: Array, offsets: Indices) -> tuple[Array, Array]:
    """Return the signed peak and the mean magnitude of each basin's core: (basin, sample).

    `values`, (point, sample), and their `mean` are grouped by `offsets` as `find_basins` returns
    them. A core consists of the points where `mean` reaches half of the basin's peak.
    """
    shape = len(offsets) - 1, values.shape[1]
    peaks, amplitudes = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.float32)
    for basin in range(shape[0]):
        point = start = offsets[basin]
        sign, peak, amplitude = np.sign(mean[start]), peaks[basin], amplitudes[basin]
        while point < offsets[basin + 1] and 2 * abs(mean[point]) >= abs(mean[start]):
            for sample, value in enumerate(values[point]):
                peak[sample] = max(peak[sample], sign * value)
                amplitude[sample] += sign * value
            point += 1
        peak *= sign
        amplitude /= point - start
    return peaks, amplitudes


@jit_compile
def detect_objects(amplitudes: Array, signs: Array, is_at_wall: Mask, ring_ratio: float) -> Mask:
    """Return whether each basin's object exists, given its `amplitudes`, both (basin, sample).

    `signs` and `is_at_wall`, (basin,), describe the peaks, of which the first is the strongest.
    """
    exists, is_frame_significant = np.zeros(amplitudes.shape, np.bool_), False
    for basin, row in enumerate(amplitudes):
        mean, sd = _compute_mean_and_sd(row)
        is_frame_significant |= mean > MIN_FRAME_SIGNIFICANCE * sd
        ratio = max(ring_ratio * (signs[basin] != signs[0]), WALL_LOBE_RATIO * is_at_wall[basin])
        lobe = ratio * _compute_mean_and_sd(amplitudes[0])[0] if basin else 0
        threshold = max(lobe, MIN_SIGNIFICANCE * sd)
        for sample, amplitude in enumerate(row):
            exists[basin, sample] = amplitude > threshold
    return exists if is_frame_significant else np.zeros_like(exists)


@jit_helper
def _compute_mean_and_sd(values: Array) -> tuple[float, float]:
    """Numba's own `mean` and `std` take a second to compile."""
    total = sum_of_squares = 0.0
    for value in values:
        total += value
        sum_of_squares += np.float64(value) * value
    mean = total / len(values)
    return mean, np.sqrt(max(sum_of_squares / len(values) - mean * mean, 0.0))
