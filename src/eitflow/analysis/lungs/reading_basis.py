"""A few patterns of readings that span a whole recording."""

import numpy as np

from eitflow.eit.difference.prior import BODY_NOISE_MODEL
from eitflow.runtime.arrays import Array, Mask

MAX_COMPONENT_COUNT = 24
_LINEAR_RANGE = 0.1
"""Relative to the median reading. Above it, readings are linearized by their logarithm."""


class ReadingBasis:
    """An orthonormal basis of noise-weighted log readings, about the frame `origin`.

    The first component is the mean breath, which fits a chest model's prior best. The others are
    the principal components of what it leaves, such as PEEP, delays and the heartbeat.
    """

    def __init__(self, origin: Array, frames: Array, mean_breath: Array | None) -> None:
        """`frames` is (frame, reading), and `mean_breath` (2, reading) at its trough and peak.

        Readings that are NaN in `origin`, (reading,), are excluded.
        """
        self.origin = origin
        self._is_used: Mask = np.isfinite(origin)
        used = origin[self._is_used]
        self._scale = _LINEAR_RANGE * np.median(np.abs(used))
        self._offsets = np.arcsinh(used / self._scale)
        self._weights = np.hypot(used, self._scale) / BODY_NOISE_MODEL.compute_sd(used)
        changes = self._linearize(frames)
        leading = np.empty((0, len(used)))
        if mean_breath is not None:
            leading = np.diff(self._linearize(mean_breath), axis=0)
            leading /= np.linalg.norm(leading)
        residuals = changes - changes @ leading.T @ leading
        count = min(MAX_COMPONENT_COUNT, len(used) // 4, len(frames)) - len(leading)
        _, axes = np.linalg.eigh(residuals.T @ residuals)
        self._components = np.vstack([leading, axes.T[::-1][:count]])

    def __len__(self) -> int:
        return len(self._components)

    def project_frames(self, frames: Array) -> tuple[Array, Array]:
        """Return the coefficients, (frame, component), and the residual sd, (frame,), of `frames`.

        Both are NaN for a frame that lacks a reading.
        """
        changes = self._linearize(frames)
        coefficients = changes @ self._components.T
        residual_norms = np.linalg.norm(changes - coefficients @ self._components, axis=1)
        return coefficients, residual_norms / np.sqrt(changes.shape[1] - len(self))

    def synthesize_frames(self, coefficients: Array) -> Array:
        """Invert `project_frames`: (frame, component) -> (frame, reading)."""
        frames = np.full((len(coefficients), len(self.origin)), np.nan)
        changes = coefficients @ self._components / self._weights
        frames[:, self._is_used] = self._scale * np.sinh(self._offsets + changes)
        return frames

    def _linearize(self, frames: Array) -> Array:
        logs = np.arcsinh(frames[:, self._is_used] / self._scale)
        changes: Array = (logs - self._offsets) * self._weights
        return changes
