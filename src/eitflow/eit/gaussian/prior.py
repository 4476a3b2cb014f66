"""The prior of the log conductivity: a Matérn-3/2 field in its leading modes.

Its sd falls from 1 in the middle of the body to a fraction of that at the wall. Without that, the
readings' far higher sensitivity at the wall would move objects outwards, and hide a central one.
"""

import numpy as np
from scipy.spatial.distance import cdist

from eitflow.runtime.arrays import Array, Arrays
from eitflow.runtime.disk_cache import load_or_compute_arrays

LANDMARKS_PER_MODE = 3
_TAPER_EXPONENTS = {2: 2.5, 3: 1.5}
"""By dimension."""
_CHUNK_SIZE = 256


class MaternModes:
    """The field's Karhunen–Loève modes, by the Nyström method on evenly spread `landmarks`."""

    def __init__(self, landmarks: Array, correlation_length: float, mode_count: int) -> None:
        """`landmarks` is (point, dimension), in the unit of `correlation_length`."""
        self._landmarks, self._decay_rate = landmarks, np.sqrt(3) / correlation_length
        key = landmarks.tobytes() + repr((correlation_length, mode_count)).encode()
        arrays = load_or_compute_arrays(
            "modes", key, lambda: self._decompose_covariance(mode_count)
        )
        self._max_row_sum = arrays["row_sums"].max()
        self.projection = arrays["weights"]
        """(landmark, mode): maps the untapered field at the landmarks to its coefficients."""
        self.landmark_values = self.projection / np.square(self.projection).sum(axis=0)
        """(landmark, mode): the untapered field per coefficient."""
        self.tapered_values = self._compute_taper(arrays["row_sums"]) * self.landmark_values
        """(landmark, mode): the field per coefficient."""

    def __len__(self) -> int:
        return int(self.projection.shape[1])

    def evaluate_modes(self, points: Array) -> Array:
        """Return the field per standard normal coefficient: (point, dimension) -> (point, mode)."""
        chunks = np.split(points, range(_CHUNK_SIZE, len(points), _CHUNK_SIZE))
        return np.concatenate([self._evaluate_chunk(chunk) for chunk in chunks])

    def _decompose_covariance(self, mode_count: int) -> Arrays:
        covariance = self._compute_covariance(self._landmarks)
        eigenvalues, eigenvectors = np.linalg.eigh(covariance.astype(np.float64))
        leading = np.argsort(-eigenvalues)[:mode_count]
        weights = eigenvectors[:, leading] / np.sqrt(eigenvalues[leading])
        return {"weights": weights.astype(np.float32), "row_sums": covariance.sum(axis=1)}

    def _evaluate_chunk(self, points: Array) -> Array:
        covariance = self._compute_covariance(points)
        values: Array = self._compute_taper(covariance.sum(axis=1)) * (covariance @ self.projection)
        return values

    def _compute_taper(self, row_sums: Array) -> Array:
        """Return the sd, (point, 1). A row's sum measures how much of its kernel is in the body."""
        exponent = _TAPER_EXPONENTS[self._landmarks.shape[1]]
        taper: Array = (row_sums[:, None] / self._max_row_sum) ** exponent
        return taper

    def _compute_covariance(self, points: Array) -> Array:
        distances = (self._decay_rate * cdist(points, self._landmarks)).astype(np.float32)
        covariance: Array = (1 + distances) * np.exp(-distances)
        return covariance
