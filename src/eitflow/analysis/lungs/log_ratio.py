"""A robust log ratio between two frames' readings. Inhaled air increases all of the readings."""

from typing import NamedTuple

import numpy as np

from eitflow.eit.difference.observation_model import select_non_driven_readings
from eitflow.rigs import DifferentialTransform, Rig
from eitflow.runtime.arrays import Array

MIN_READING_COUNT = 8
_IQR_PER_SD = 1.35


class LogRatio(NamedTuple):
    """Statistics of log |after / before| over the readings."""

    mean: float
    """The interquartile mean, which is robust to a defective electrode."""
    sd: float
    """Estimated from the interquartile range."""
    standard_error: float
    """Of `mean`, if all of `sd` were noise."""


class LogRatioEstimator:
    def __init__(self, rig: Rig) -> None:
        self._to_differential = DifferentialTransform(rig)
        self._indices = np.flatnonzero(select_non_driven_readings(self._to_differential.rig))
        self.rig = self._to_differential.rig.select_readings(self._indices)
        """That of `extract_readings`."""

    def extract_readings(self, frames: Array) -> Array:
        """Return the differential readings that use no driven electrode: (..., reading)."""
        return self._to_differential(frames).take(self._indices, axis=-1)

    def extract_logs(self, voltages: Array) -> Array:
        """Return the log magnitudes of `extract_readings` as float32, NaN where missing or 0."""
        magnitudes = np.abs(self.extract_readings(voltages))
        logs: Array = np.log(np.where(magnitudes > 0, magnitudes, np.nan)).astype(np.float32)
        return logs

    def extract_magnitudes(self, *frames: Array) -> Array | None:
        """Return the readings that are valid in all `frames`, (frame, reading); None if too few."""
        magnitudes: Array = np.abs(self.extract_readings(np.array(frames)))
        if not magnitudes.min(initial=1) > 0:
            magnitudes = magnitudes[:, (magnitudes > 0).all(axis=0)]
        return magnitudes if magnitudes.shape[1] >= MIN_READING_COUNT else None

    def compare_frames(self, before: Array, after: Array) -> LogRatio | None:
        """Return the log ratio of `after` to `before`, or None if too few readings are in both."""
        if (magnitudes := self.extract_magnitudes(before, after)) is None:
            return None
        return summarize_log_ratios(np.log(magnitudes[1] / magnitudes[0]))


def summarize_log_ratios(log_ratios: Array) -> LogRatio:
    """Return the robust statistics of `log_ratios`, (reading,)."""
    count = len(log_ratios)
    interquartile = np.sort(log_ratios)[count // 4 : -(count // 4)]
    sd = float(interquartile[-1] - interquartile[0]) / _IQR_PER_SD
    return LogRatio(float(interquartile.sum()) / len(interquartile), sd, 1.1 * sd / count**0.5)
