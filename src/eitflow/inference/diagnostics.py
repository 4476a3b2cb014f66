"""Convergence diagnostics for chains."""

from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats

from eitflow.runtime.arrays import Array

MIN_ESS = 400
MAX_R_HAT = 1.05
_MIN_CHAIN_LENGTH = 8


class ChainDiagnostics(NamedTuple):
    ess: float
    r_hat: float | None
    """None if the chains are too short or constant."""

    @property
    def r_hat_passes(self) -> bool:
        return self.r_hat is not None and self.r_hat <= MAX_R_HAT

    @property
    def converged(self) -> bool:
        return self.r_hat_passes and self.ess >= MIN_ESS


def diagnose_chains(traces: Array) -> ChainDiagnostics:
    """Return the worst bulk ESS and rank-normalized split R-hat of `traces`.

    `traces` is (chain, step, quantity).
    """
    # A constant trace would otherwise count as perfectly mixed.
    if traces.shape[1] < _MIN_CHAIN_LENGTH or not np.ptp(traces, axis=1).any(axis=0).all():
        return ChainDiagnostics(1.0, None)
    with np.errstate(all="ignore"):
        ess = array_stats.ess(traces, chain_axis=0, draw_axis=1).min()
        r_hat = array_stats.rhat(traces, chain_axis=0, draw_axis=1).max()
    return ChainDiagnostics(float(ess), float(r_hat) if np.isfinite(r_hat) else None)
