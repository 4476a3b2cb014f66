"""Intervals for objects that are fainter than any in a tank model's prior.

The flow explains a weak change by a smaller object. Below the resolution the data cannot tell the
two apart, but even the smaller object predicts a larger change than was measured.
"""

from eitflow.schemas.results import Interval, Result

_MIN_AMPLITUDE = 0.65
"""Of the measured change relative to the image's. 97% of the prior's samples exceed it."""
_MAX_HIDDEN_AREA = 0.1
"""As a fraction of the tank. The outline of a larger object is resolved at any contrast."""


def widen_for_faint_objects(result: Result, amplitude: float) -> Result:
    """Raise the upper bounds of the areas in `result` if `amplitude` shows a faint contrast."""
    if amplitude >= _MIN_AMPLITUDE or not result.objects:
        return result
    factor = (_MIN_AMPLITUDE / (amplitude + 1e-9)) ** 2

    def widen_interval(area: Interval) -> Interval:
        high = min(factor * area.high, area.high + _MAX_HIDDEN_AREA, 1)
        return area.model_copy(update={"high": high})

    objects = [
        o.model_copy(update={"fraction": widen_interval(o.fraction)}) for o in result.objects
    ]
    return result.model_copy(update={"area": widen_interval(result.area), "objects": objects})
