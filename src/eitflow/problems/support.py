"""Observations that a simulator cannot produce from any parameters within the prior's bounds."""

import numpy as np

from eitflow.problems.features import NORMAL_SCORES
from eitflow.problems.observations import ObservationBatch
from eitflow.runtime.arrays import Array, Mask
from eitflow.schemas.results import FrameWarning

_TAIL_INDEX = int(np.searchsorted(NORMAL_SCORES, NORMAL_SCORES[0] + 1))
"""Of the stored quantile whose normal score is 1 above the lowest."""
_MAX_LISTED_COUNT = 5


def clip_to_support(
    case: ObservationBatch, quantiles: Array
) -> tuple[ObservationBatch, list[FrameWarning]]:
    """Move the values of `case` that are beyond all simulations to the extreme `quantiles`.

    `quantiles` is (normal score, column). A value is beyond them if it exceeds the most extreme
    by more than the tail's length per unit of normal score.
    """
    values = case.values.reshape(-1, quantiles.shape[1])
    lowest, highest = quantiles[[0, -1]]
    low_tail, high_tail = quantiles[_TAIL_INDEX] - lowest, highest - quantiles[-1 - _TAIL_INDEX]
    rounding = 1e-6 * np.abs(quantiles).max(axis=0)
    is_beyond = (values < lowest - low_tail - rounding) | (values > highest + high_tail + rounding)
    if not is_beyond.any():
        return case, []
    index = np.flatnonzero(is_beyond)[0]
    column = index % quantiles.shape[1]
    message = (
        f"Value {index + 1} of the observation is {values.flat[index]:.4g}, beyond the simulated "
        f"range of {lowest[column]:.4g} to {highest[column]:.4g}, so the result may be wrong. "
        "Check its units, or widen the prior and train again."
    )
    clipped = np.where(is_beyond, values.clip(lowest, highest), values).reshape(case.values.shape)
    return case._replace(values=clipped), [FrameWarning(code="outside_prior", message=message)]


def check_bounds(names: list[str], is_beyond: Mask) -> list[FrameWarning]:
    """Warn of the parameters, among `names`, whose samples fell beyond a bound of the prior."""
    if not is_beyond.any():
        return []
    listed = ", ".join(np.compress(is_beyond, names)[:_MAX_LISTED_COUNT])
    message = (
        f"The observation points beyond the prior's bounds for {listed}, so the samples pile up at "
        "the bound. Check the observation, or widen the prior and train again."
    )
    return [FrameWarning(code="outside_prior", message=message)]
