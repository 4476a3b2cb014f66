"""The goodness of fit of a difference flow's result."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from eitflow.eit.difference.calibrated_estimator import FrameFit
from eitflow.eit.imaging.fit_check import DIRECTION_COUNT, FitTolerance
from eitflow.eit.imaging.frame import FitMeasures, ImageStatistics
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import FrameWarning

RESPONSE_KEY = "response"
"""In a bundle's constants: (parameter, whitened coordinate), the linearized forward model."""

_BEST = slice(-DIRECTION_COUNT, None)


@dataclass(frozen=True)
class DifferenceFitCheck:
    response: Array | None
    """None for a bundle that was never calibrated, whose results are not checked."""
    tolerance: FitTolerance
    drift_level: float
    """The RMS change, relative to a typical reading, that an image need not explain."""
    describe_remedy: Callable[[FrameFit], str] | None = None
    """Replaces the remedy of `tolerance`. It runs only on a frame that fails the check."""

    def __call__(self, fit: FrameFit, statistics: ImageStatistics) -> list[FrameWarning]:
        """Warn unless the posterior mean in `statistics` explains the change in `fit`."""
        if self.response is None or statistics.mean_parameters is None:
            return []
        comparison, tolerance = self._compare(fit, statistics.mean_parameters), self.tolerance
        if tolerance.measure_error(*comparison) <= tolerance.relative_error:
            return []
        if self.describe_remedy:
            tolerance = tolerance._replace(remedy=self.describe_remedy(fit))
        return tolerance.check_fit(*comparison)

    def measure_fit(self, fit: FrameFit, mean_parameters: Array) -> FitMeasures:
        """Compare the change in `fit` with that of `mean_parameters`, (parameter,)."""
        if self.response is None:
            return FitMeasures()
        measured, predicted, _ = comparison = self._compare(fit, mean_parameters)
        amplitude = float(measured @ measured / (predicted @ predicted + 1e-30)) ** 0.5
        return FitMeasures(self.tolerance.measure_error(*comparison), amplitude)

    def _compare(self, fit: FrameFit, mean_parameters: Array) -> tuple[Array, Array, float]:
        """Return the measured and the predicted change, each (direction,), and the variance."""
        assert self.response is not None
        estimate, estimator = fit.estimate, fit.model.estimator
        change = estimator.directions[_BEST] @ (mean_parameters @ self.response)
        predicted = np.sqrt(estimator.eigenvalues[_BEST]) * change
        drift_variance = self.drift_level**2 * len(fit.weighted_change) / len(predicted)
        noise_variance = float(estimate.scale[0] * estimate.noise_ratio[0]) ** 2 + drift_variance
        return fit.z[_BEST] / fit.background_factor, predicted, noise_variance
