"""The linearized forward model with which a result's goodness of fit is checked."""

import numpy as np

from eitflow.runtime.arrays import Array

_RIDGE = 1e-4


def fit_response(images: Array, changes: Array, covariance_root: Array) -> Array:
    """Regress the whitened `changes`, (sample, pair), on their `images`, (sample, mode).

    Samples are weighted by the inverse of their size, so that the most nonlinear do not dominate.
    """
    sizes = np.linalg.norm(changes, axis=1, keepdims=True).astype(np.float64)
    weighted = images / (sizes + np.median(sizes)) ** 2
    moments = weighted.T @ images
    moments += _RIDGE * np.diag(moments.diagonal())
    response = np.linalg.solve(moments, weighted.T @ changes)
    return np.linalg.solve(covariance_root, response.T).T.astype(np.float32)
