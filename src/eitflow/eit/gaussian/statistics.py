"""Per-pixel statistics of the log conductivity, in closed form or from MCMC samples."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from eitflow.numerics.quantiles import INTERVAL_LEVELS, compute_quantiles
from eitflow.runtime.arrays import Array
from eitflow.runtime.jit import jit_compile

_PEAK_FRACTION = 0.5
_SD_MULTIPLE = 1.5
_MAX_TAIL_DISTANCE = 4.5
"""In sds. Most pixels are farther from a threshold, and their probability is rounded to zero."""
_INTERVAL_HALF_WIDTH = float(ndtri(INTERVAL_LEVELS[-1]))


class Contrast(NamedTuple):
    """An inclusion's log conductivity differs from `background` by more than `threshold`."""

    background: float
    threshold: float

    @classmethod
    def from_mean(
        cls, mean: Array, sd: float, min_change: float, edge_exponent: float
    ) -> "Contrast":
        """Choose half the peak of `mean`, (point,), if that is significant at the typical `sd`.

        The half is raised to `edge_exponent`, which is above 1 for a sharpened image.
        """
        background = np.partition(mean, len(mean) // 2)[len(mean) // 2]
        peak = np.abs(mean - background).max()
        threshold = max(_PEAK_FRACTION**edge_exponent * peak, _SD_MULTIPLE * sd, min_change)
        return cls(float(background), float(threshold))


class PixelStatistics(NamedTuple):
    """Each field is (point,), and is named as in a result."""

    low: Array
    median: Array
    high: Array
    mean: Array
    std: Array
    conductive_probability: Array
    resistive_probability: Array


def summarize_gaussian(
    mean: Array, sd: Array, shape_sd: Array, contrast: Contrast
) -> PixelStatistics:
    """Return the statistics of normal log conductivities with `mean` and `sd`, (point,).

    The classes use `shape_sd`, which excludes the contrast's error: that scales the peak as well.
    """
    margin = _INTERVAL_HALF_WIDTH * sd
    conductive, resistive = _compute_tail_probabilities(mean, shape_sd, *contrast)
    return PixelStatistics(mean - margin, mean, mean + margin, mean, sd, conductive, resistive)


def summarize_samples(values: Array, contrast: Contrast) -> PixelStatistics:
    """Return the statistics of the sampled log conductivities `values`, (sample, point)."""
    low, median, high = compute_quantiles(values, INTERVAL_LEVELS)
    conductive = np.mean(values > contrast.background + contrast.threshold, axis=0)
    resistive = np.mean(values < contrast.background - contrast.threshold, axis=0)
    mean, sd = values.mean(axis=0), values.std(axis=0)
    return PixelStatistics(low, median, high, mean, sd, conductive, resistive)


def exponentiate_statistics(statistics: PixelStatistics) -> PixelStatistics:
    """Convert the statistics of a log conductivity to those of a log-normal conductivity."""
    low, median, high = np.exp(statistics[:3])
    mean = np.exp(statistics.mean + statistics.std**2 / 2)
    std = mean * np.sqrt(np.expm1(statistics.std**2))
    return statistics._replace(low=low, median=median, high=high, mean=mean, std=std)


@jit_compile
def _compute_tail_probabilities(
    mean: Array, sd: Array, background: float, threshold: float
) -> Array:
    """Return the probabilities above and below `background` ± `threshold`: (2, point)."""
    probabilities = np.zeros((2, len(mean)), np.float32)
    for tail, sign in enumerate((1, -1)):
        for point in range(len(mean)):
            distance = (threshold - sign * (mean[point] - background)) / sd[point]
            if distance < _MAX_TAIL_DISTANCE:
                probabilities[tail, point] = math.erfc(distance / math.sqrt(2)) / 2
    return probabilities
