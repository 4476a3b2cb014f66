"""The factors that calibrate an EIT flow's probabilities, intervals and fit check."""

from typing import NamedTuple, Self

import numpy as np

from eitflow.runtime.arrays import Array, Arrays


class IntervalCalibration(NamedTuple):
    """A bundle's constants hold these fields, prefixed by the name of a group of setups."""

    inflation: float = 1.0
    """Scales a difference model's samples about their mean."""
    area_scale: float = 1.0
    """Each half-width h of the area's interval becomes `area_scale` × √(h² + (f × median)²)."""
    area_floor: float = 0.0
    """f, for a bias in proportion to the area, which precise data do not reduce."""
    fit_tolerance: float = 0.0
    """The fraction of a change that the images of nearly all simulations leave unexplained."""
    area_shrinkage: float = 0.0
    """The prior biases an area towards `area_center`. This fraction of the median's distance from
    it is added in quadrature to the half-width that points away from it."""
    area_center: float = 0.0

    def update_from(self, constants: Arrays, group: str = "") -> Self:
        """Return a copy with the fields that `constants` has for `group`."""
        stored = {name: constants.get(group + name) for name in self._fields}
        return self._replace(**{name: v.item() for name, v in stored.items() if v is not None})

    def to_constants(self, group: str = "") -> Arrays:
        return {group + name: np.array(v, np.float32) for name, v in self._asdict().items()}

    def widen_area(self, bounds: Array) -> Array:
        """Calibrate `bounds`, (3, ...): the area's low bounds, medians and high bounds."""
        low, median, high = bounds
        offset = median - self.area_center
        half_widths = np.hypot([median - low, high - median], self.area_floor * median)
        biases = self.area_shrinkage * np.maximum([-offset, offset], 0)
        below, above = self.area_scale * np.hypot(half_widths, biases)
        return np.array([median - below, median, median + above])
