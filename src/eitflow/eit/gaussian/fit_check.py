"""The goodness of fit of a linearized image."""

import numpy as np

from eitflow.eit.difference.calibrated_estimator import FrameFit
from eitflow.eit.imaging.fit_check import FitTolerance
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import FrameWarning

_TOLERANCE = FitTolerance(
    amplitude_range=(0.5, 2),
    relative_error=0.5,
    remedy="No change in conductivity explains it: check the rig and the body's shape, and "
    "whether contacts or gains have changed or electrodes have moved. Then take a new reference.",
)
_DRIFT_LEVEL = 0.005
"""The RMS change, relative to a typical reading, that an image need not explain."""


def check_linear_fit(fit: FrameFit, change: Array, noise: float | None) -> list[FrameWarning]:
    """Warn unless `change`, (direction,), explains `fit` at noise level `noise` (None: estimate).

    The image's own noise level absorbs any misfit. The readings' disagreement with reciprocity is
    independent of the image, so it is the estimate wherever the rig measures it.
    """
    estimate = fit.estimate
    noise = max(noise or 0, fit.rounding_noise, fit.residuals.noise)
    noise_variance = (noise or float(estimate.scale[0] * estimate.noise_ratio[0])) ** 2
    noise_variance += _DRIFT_LEVEL**2 * len(fit.weighted_change) / len(change)
    predicted = np.sqrt(fit.model.estimator.eigenvalues) * change
    return _TOLERANCE.check_fit(fit.z / fit.background_factor, predicted, noise_variance)
