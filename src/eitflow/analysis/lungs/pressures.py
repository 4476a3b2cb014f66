"""A breath's pressures, from a ventilator's channel that may lead or lag the readings."""

from math import nan

import numpy as np

from eitflow.runtime.arrays import Array


def measure_pressures(pressure: Array, start: int, peak: int) -> tuple[float, float]:
    """Return the PEEP and the end-inspiratory pressure of the inspiration `start` to `peak`.

    The latter is the median of the later half of the high pressures, which is the plateau if there
    is one. `pressure` is (frame,), and both are NaN if it is missing.
    """
    length = peak - start
    peep = float(np.median(pressure[max(start - length // 3, 0) : start + 1]))
    window = pressure[start : peak + length // 2 + 1]
    high = window[window >= (peep + window.max()) / 2]
    return (peep, float(np.median(high[len(high) // 2 :]))) if high.size else (nan, nan)
