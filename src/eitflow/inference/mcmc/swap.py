"""Metropolis swaps, which correct samples whose own density is unknown."""

from collections.abc import Callable

import numpy as np

from eitflow.inference.mcmc.chains import accept_proposals, compute_half_squared_norm
from eitflow.runtime.arrays import Array

_ROUND_COUNT = 8
# A normal's thin tails would give the farthest outliers the largest weights, and retain them.
_DEGREES_OF_FREEDOM = 5


def run_metropolis_swaps(
    rng: np.random.Generator, samples: Array, log_target: Callable[[Array], Array]
) -> Array:
    """Repeatedly propose to swap each of `samples`, (sample, dimension), with a Student's t sample.

    Swaps leave target × t invariant, so they cannot move the samples away from `log_target`.
    Outliers are replaced first, and the result has no duplicates.
    """
    count, dimension = samples.shape
    nu = _DEGREES_OF_FREEDOM
    scales = np.sqrt(nu / rng.chisquare(nu, (count, 1)))
    pool = np.vstack([samples, scales * rng.standard_normal(samples.shape)], dtype=np.float32)
    log_t = -(nu + dimension) / 2 * np.log1p(2 * compute_half_squared_norm(pool) / nu)
    log_weights = log_target(pool) - log_t
    current, auxiliary = np.arange(len(pool)).reshape(2, -1)
    for _ in range(_ROUND_COUNT):
        auxiliary = rng.permutation(auxiliary)
        is_swapped = accept_proposals(rng, log_weights[auxiliary] - log_weights[current])
        current, auxiliary = np.where(is_swapped, [auxiliary, current], [current, auxiliary])
    return pool[current]
