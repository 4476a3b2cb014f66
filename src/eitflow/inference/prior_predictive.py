"""The prior-predictive distance, an outlier score that results report as `radius`."""

import numpy as np

from eitflow.runtime.arrays import Array
from eitflow.schemas.results import Radius

PERCENTILES = np.linspace(0, 100, 1001)
OUTSIDE_PRIOR_PERCENTILE = 99


def compute_distance(readings: Array, mean: Array, sd: Array) -> Array:
    """Return the root mean square of the z-scores of `readings`: (..., reading) -> (...)."""
    distance: Array = np.sqrt(np.mean(np.square((readings - mean) / sd), axis=-1))
    return distance


def rank_distance(value: float, quantiles: Array) -> Radius:
    """Rank the distance `value` among `quantiles`, the prior's distances at PERCENTILES."""
    return Radius(value=value, percentile=float(np.interp(value, quantiles, PERCENTILES)))


def is_outside_prior(radius: Radius) -> bool:
    return radius.percentile > OUTSIDE_PRIOR_PERCENTILE
