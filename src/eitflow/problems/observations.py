"""A batch of observations, with the design and noise level of each."""

from typing import NamedTuple

import numpy as np

from eitflow.runtime.arrays import Array, Indices, Mask


class ObservationBatch(NamedTuple):
    """Each case is one observation. A request is a batch of one case."""

    values: Array
    """(case, row, observed)"""
    design: Array
    """(case, row, condition). It has no columns if the design is fixed."""
    noise: Array
    """(case,): the standard deviation of the noise, or zero if the simulator adds its own."""
    row_counts: Indices
    """(case,): the number of leading rows that were observed; the rest are padding."""

    @property
    def row_mask(self) -> Mask:
        """(case, row, 1): true for the observed rows."""
        return (np.arange(self.values.shape[1]) < self.row_counts[:, None])[..., None]

    @property
    def noise_sd(self) -> Array:
        """`noise` as (case, 1, 1), which broadcasts against `values`."""
        return self.noise[:, None, None]

    @property
    def value_counts(self) -> Indices:
        """(case,): the number of observed values."""
        return self.row_counts * int(self.values.shape[2])

    def select_cases(self, indices: slice | Indices | Mask) -> "ObservationBatch":
        return ObservationBatch(
            self.values[indices],
            self.design[indices],
            self.noise[indices],
            self.row_counts[indices],
        )

    def sort_rows(self) -> "ObservationBatch":
        """Sort the rows of a single case, so that even rounding is independent of their order."""
        order = np.lexsort(np.hstack([self.design[0], self.values[0]]).T)
        return self._replace(values=self.values[:, order], design=self.design[:, order])
