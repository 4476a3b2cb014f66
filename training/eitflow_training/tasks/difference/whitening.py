"""The prior covariance of the relative change in the readings."""

import numpy as np

from eitflow.runtime.arrays import Array, Arrays, Indices

_EIGENVALUE_FLOOR = 1e-3**2


def fit_whitening(changes: Array, component_count: int, symmetries: Indices) -> Arrays:
    """Fit the constants `colouring` (the covariance root) and `components` (its principal axes).

    `changes` holds prior samples of the relative change, (sample, pair). The covariance is averaged
    over the permutations in `symmetries`, (symmetry, pair). An object near the wall changes the
    readings 1,000 times more than one in the center, so this uses Tyler's estimator, in which only
    the direction of a sample counts.
    """
    changes = changes.astype(np.float64)
    squares = np.mean(changes**2, axis=1)
    for _ in range(5):
        weighted = changes / np.sqrt(squares + 0.01 * np.median(squares))[:, None]
        moments = weighted.T @ weighted / len(changes)
        symmetric = np.mean([moments[np.ix_(order, order)] for order in symmetries], axis=0)
        variances, axes = np.linalg.eigh(symmetric)
        variances += _EIGENVALUE_FLOOR * variances.mean()
        squares = np.mean((changes @ axes) ** 2 / variances, axis=1)
    # The symmetric root commutes with the symmetries, so whitened changes permute like raw ones.
    covariance_root = axes * np.sqrt(variances * np.median(squares)) @ axes.T
    return {
        "colouring": covariance_root.astype(np.float32),
        "components": np.ascontiguousarray(axes[:, ::-1][:, :component_count], np.float32),
    }
