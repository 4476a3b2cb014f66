"""Whether the spatial pattern of a rise in the readings is that of inhaled air."""

from typing import NamedTuple, Self

import numpy as np

from eitflow.analysis.lungs.log_ratio import summarize_log_ratios
from eitflow.runtime.arrays import Array

MIN_BREATH_SIZE, MAX_HEARTBEAT_SIZE = 0.007, 0.015
"""Bounds on `RisePattern.size`. Between them, both air and blood can cause a rise."""

_CLIP_SDS = 4
_SUPERFICIAL_FRACTION = 1 / 6
_MIN_COHERENCE = 0.35
_MIN_CONTRAST = 0.3
_MIN_REVERSAL = 0.2
_MIN_SUPERFICIAL_RATIO = -0.5


class RisePattern(NamedTuple):
    """Statistics over the readings of the log ratios from a trough to a peak."""

    size: float
    """The winsorized mean. Unlike the interquartile mean, it counts a focal change in full."""
    coherence: float
    """`size` over the sd. Noise and movement increase some readings and decrease others."""
    contrast: float
    """The sd in excess of noise, over `size`. A change of gain scales all readings alike."""
    reversal: float
    """The cosine with the fall after the peak. Air leaves where it entered; an object moves on."""
    superficial_ratio: float
    """The mean over the largest readings, which sense the chest wall, over `size`."""

    @classmethod
    def from_magnitudes(cls, magnitudes: Array, noise_sd: float) -> Self:
        """Measure `magnitudes`, (3, reading): at the trough, at the peak and after the fall.

        `noise_sd` is the `LogRatio.standard_error` of a pair of frames that differ by noise only.
        """
        trough, peak, end = np.log(magnitudes)
        ratio = summarize_log_ratios(peak - trough)
        rise, fall = _winsorize(peak - trough), _winsorize(peak - end)
        size = max(float(rise.mean()), ratio.mean, 1e-9)
        signal_fraction = 1 - (noise_sd / max(ratio.standard_error, noise_sd, 1e-12)) ** 2
        superficial = np.argsort(trough + peak)[-max(round(_SUPERFICIAL_FRACTION * len(rise)), 4) :]
        return cls(
            size=size,
            coherence=size / max(ratio.sd, 1e-12),
            contrast=ratio.sd * signal_fraction**0.5 / size,
            reversal=float(rise @ fall / (np.linalg.norm(rise) * np.linalg.norm(fall) + 1e-30)),
            superficial_ratio=float(rise[superficial].mean()) / size,
        )

    @property
    def is_physiological(self) -> bool:
        """Whether air or blood can explain the rise, unlike noise, gain or an object in a tank."""
        return (
            self.coherence > _MIN_COHERENCE
            and self.contrast > _MIN_CONTRAST
            and self.reversal > _MIN_REVERSAL
            and self.superficial_ratio > _MIN_SUPERFICIAL_RATIO
        )


def _winsorize(log_ratios: Array) -> Array:
    """Bound the influence of a defective electrode's readings."""
    ratio = summarize_log_ratios(log_ratios)
    return log_ratios.clip(ratio.mean - _CLIP_SDS * ratio.sd, ratio.mean + _CLIP_SDS * ratio.sd)
