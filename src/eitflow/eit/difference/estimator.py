"""The linear Gaussian estimate of a change, with an empirical Bayes scale and noise level.

A change is c ~ N(0, s²I) in whitened coordinates, and a rig measures it along orthogonal
directions vᵢ as  zᵢ = √λᵢ vᵢ·c + σεᵢ.  The scale s and the noise level σ are estimated from the
marginal likelihood of z. The weakest directions contain almost no signal, so σ absorbs every error
that reaches the estimate, even one that satisfies reciprocity.
"""

from dataclasses import dataclass

import numpy as np

from eitflow.runtime.arrays import Array

_NOISE_RATIOS = np.geomspace(1e-3, 10, 48, dtype=np.float32)
"""The candidate values of σ/s. No model of a real tank is more accurate than the minimum."""
_MIN_SCALE = 1e-3
"""Far below any object's scale. Keeps the features finite if a frame equals its reference."""
_CLIP_SD_COUNT = 3
_MEDIAN_TO_SD = 1.4826
_SIGNAL_MARGIN = 2
"""Multiplies the prior sd of the signal in a clipped direction, as objects are not Gaussian."""


@dataclass(frozen=True)
class LinearEstimate:
    change: Array
    """(frame, whitened coordinate): the posterior mean of c."""
    scale: Array
    """(frame,): s."""
    noise_ratio: Array
    """(frame,): σ/s."""
    explained_variance: Array
    """(frame, direction): the fraction of each direction's prior variance that the data removes."""


class LinearEstimator:
    def __init__(self, eigenvalues: Array, directions: Array, clips_outliers: bool = False) -> None:
        self._clips_outliers = clips_outliers
        self.eigenvalues = eigenvalues.astype(np.float32)
        """(direction,): λ, ascending."""
        self.directions = np.ascontiguousarray(directions, np.float32)
        """(direction, whitened coordinate): v."""
        self._precisions = 1 / (self.eigenvalues[:, None] + _NOISE_RATIOS**2)
        self._log_determinants = -np.log(self._precisions).sum(axis=0)

    def estimate_change(
        self, z: Array, noise: float | None = None, min_noise: float = 0
    ) -> LinearEstimate:
        """Estimate c from `z`, (frame, direction). If given, `noise` replaces the estimate of σ.

        In the marginal likelihood, |zᵢ| is at least `min_noise`. Rounded readings need this bound,
        because on a symmetric body they leave most zᵢ exactly zero.
        """
        count = len(self.eigenvalues)
        if self._clips_outliers and len(self.eigenvalues) > 1:
            z = self._clip_outliers(z)
        variances = np.maximum(z**2, min_noise**2 + 1e-14) @ self._precisions / count
        log_evidence = -0.5 * (count * np.log(variances) + self._log_determinants)
        # The maximizing ratio would jump between consecutive frames; the weighted mean is smooth.
        weights = np.exp(np.maximum(log_evidence - log_evidence.max(axis=1, keepdims=True), -40))
        weights /= weights.sum(axis=1, keepdims=True)
        scale = np.exp(0.5 * (weights * np.log(variances)).sum(axis=1)) + _MIN_SCALE
        if noise is None:
            noise_ratio = np.exp(weights @ np.log(_NOISE_RATIOS))
        else:
            noise_ratio = np.clip(noise / scale, _NOISE_RATIOS[0], _NOISE_RATIOS[-1])
        gains = np.sqrt(self.eigenvalues) / (self.eigenvalues + noise_ratio[:, None] ** 2)
        explained_variance = gains * np.sqrt(self.eigenvalues)
        return LinearEstimate((gains * z) @ self.directions, scale, noise_ratio, explained_variance)

    def _clip_outliers(self, z: Array) -> Array:
        """Clip the weaker half of `z` at 3 robust sd.

        Otherwise a few large errors inflate σ until a faint object is attributed to noise.
        """
        half = len(self.eigenvalues) // 2
        weak, strong = z[:, :half], z[:, half:]
        noise_sd = _MEDIAN_TO_SD * np.partition(np.abs(weak), half // 2)[:, half // 2, None]
        prior_variance = np.sum(strong**2, axis=1, keepdims=True) / self.eigenvalues[half:].sum()
        signal_variance = _SIGNAL_MARGIN**2 * prior_variance * self.eigenvalues[:half]
        bounds = _CLIP_SD_COUNT * np.sqrt(noise_sd**2 + signal_variance)
        return np.hstack([np.maximum(np.minimum(weak, bounds), -bounds), strong])
