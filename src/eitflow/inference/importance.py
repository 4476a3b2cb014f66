"""Importance-weight estimates of a flow's error."""

import numpy as np

from eitflow.runtime.arrays import Array

MAX_PARETO_K = 0.7


class ImportanceWeights:
    """w = posterior density / flow density, up to a constant factor, at samples from the flow."""

    def __init__(self, log_weights: Array) -> None:
        self._w = np.exp(log_weights - log_weights.max())
        if not np.isfinite(self._w).all():  # a solve or a density failed: report the worst case
            self._w = np.eye(1, len(log_weights))[0]

    @property
    def acceptance(self) -> float:
        """IMH's stationary rate α = E min(w, w′) / E w, over all pairs of distinct samples."""
        n = len(self._w)
        larger_counts = np.arange(n)[::-1]
        return min(1.0, float(2 * np.sort(self._w) @ larger_counts / ((n - 1) * self._w.sum())))

    @property
    def ess(self) -> float:
        """The effective sample size n / ρ, where ρ = E w² / (E w)²."""
        return float(self._w.sum() ** 2 / np.square(self._w).sum())

    @property
    def tv_bounds(self) -> tuple[float, float]:
        """Bounds on the total variation distance between the flow and the posterior."""
        return (1 - self.acceptance) / 2, 1 - self.acceptance

    @property
    def kl_bounds(self) -> tuple[float, float]:
        """Bounds on KL(posterior ‖ flow): Pinsker's inequality below, and log ρ above."""
        return 2 * self.tv_bounds[0] ** 2, max(0.0, float(np.log(len(self._w) / self.ess)))

    @property
    def pareto_k(self) -> float | None:
        """The weights' tail index. Above MAX_PARETO_K, ρ and the upper KL bound are unreliable.

        None if too few weights are nonzero to fit a tail.
        """
        from arviz_stats.base import array_stats  # Slow to import, and only refinement needs it.

        tail_length = 3 * np.sqrt(len(self._w))
        if np.count_nonzero(self._w) <= tail_length:
            return None
        with np.errstate(all="ignore"):
            k = float(array_stats.pareto_khat(self._w[None], r_eff=1, tail="right"))
        return k if np.isfinite(k) else None
