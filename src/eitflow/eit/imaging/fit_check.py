"""The goodness of fit of a result: whether its linearized readings explain the measured ones."""

import math
from typing import NamedTuple, Self

import numpy as np

from eitflow.runtime.arrays import Array
from eitflow.schemas.results import FrameWarning

DIRECTION_COUNT = 24
"""The number of best-measured directions that are compared. Weaker ones are too nonlinear."""

_NOISE_MARGIN = 4.5
"""In standard deviations of the noise's sum of squares."""


class FitTolerance(NamedTuple):
    amplitude_range: tuple[float, float]
    """Of the factor on the prediction, which accounts for contrast and saturation."""
    relative_error: float
    """The fraction of the measured norm that the linearization may miss."""
    remedy: str
    """The warning's last sentence."""

    def measure_error(self, measured: Array, predicted: Array, noise_variance: float) -> float:
        """Return the fraction of the norm of `measured` that `predicted` and the noise leave."""
        count = len(measured)
        noise_limit = noise_variance * (count + _NOISE_MARGIN * (2 * count) ** 0.5)
        misfit, total = self._compute_misfit(measured, predicted)
        return math.sqrt(max(misfit - noise_limit, 0) / (total + 1e-30))

    def check_fit(
        self, measured: Array, predicted: Array, noise_variance: float
    ) -> list[FrameWarning]:
        """Warn if `predicted` misses `measured`, (direction,), by more than the noise allows."""
        if self.measure_error(measured, predicted, noise_variance) <= self.relative_error:
            return []
        misfit, total = self._compute_misfit(measured, predicted)
        message = (
            f"The image leaves {np.sqrt(min(misfit / total, 1)):.0%} of the measured change "
            f"unexplained, which is more than the noise allows, so it may be wrong. {self.remedy}"
        )
        return [FrameWarning(code="poor_fit", message=message)]

    def raise_to(self, relative_error: float) -> Self:
        """Return a copy that tolerates at least `relative_error`, such as a calibrated one."""
        return self._replace(relative_error=max(self.relative_error, relative_error))

    def _compute_misfit(self, measured: Array, predicted: Array) -> tuple[float, float]:
        """Return the sums of squares of the residual at the best amplitude, and of `measured`."""
        product, predicted_square = float(measured @ predicted), float(predicted @ predicted)
        lowest, highest = self.amplitude_range
        amplitude = min(max(product / (predicted_square + 1e-30), lowest), highest)
        total = float(measured @ measured)
        return total - 2 * amplitude * product + amplitude**2 * predicted_square, total
