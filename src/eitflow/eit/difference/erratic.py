"""Detection of electrodes whose readings are plausible but inconsistent with the others."""

import numpy as np

from eitflow.eit.difference.calibrated_estimator import FrameFit
from eitflow.eit.difference.residuals import Residuals
from eitflow.eit.quality.electrodes import ElectrodeIncidence, average_by_electrode
from eitflow.runtime.arrays import Mask

_MAX_RELATIVE_SPREAD = 0.2
"""The residual quantile of a working device, relative to the RMS change."""
_MAX_REMAINING_SPREAD = 0.25
"""The fraction of that quantile that may remain once the erratic electrodes are excluded."""
_MAX_ERRATIC_COUNT = 2
_CANDIDATE_COUNT = 6


def find_erratic_electrodes(
    incidence: ElectrodeIncidence, fit: FrameFit, is_usable: Mask, tolerated_noise: float
) -> Mask:
    """Return a mask of up to two electrodes whose exclusion makes `fit`'s readings consistent.

    Working devices occasionally corrupt a few readings, so consistency is measured by a quantile
    of the residuals that only a whole electrode's readings can shift. A quantile below
    `tolerated_noise` is always accepted.
    """
    electrode_count = len(incidence.measure)
    no_electrodes: Mask = np.zeros(electrode_count, dtype=bool)
    level = 1 - 1.5 / electrode_count
    spread = fit.residuals.compute_quantile(level)
    if spread < max(tolerated_noise, _MAX_RELATIVE_SPREAD * fit.rms_change):
        return no_electrodes
    is_erratic: Mask = no_electrodes
    residuals = fit.residuals
    for _ in range(_MAX_ERRATIC_COUNT):
        suspects = _select_candidates(incidence, residuals, is_usable)
        candidates: list[Mask] = list(is_erratic | suspects)
        refits = [
            fit.residuals.exclude_readings(incidence.find_affected_readings(candidate)[is_usable])
            for candidate in candidates
        ]
        best = int(np.argmin([refit.noise or np.inf for refit in refits]))
        is_erratic, residuals = candidates[best], refits[best]
        if not residuals.noise:
            break
        if residuals.compute_quantile(level) < _MAX_REMAINING_SPREAD * spread:
            # Distributed drives spread the residuals, so the first choice may be only a neighbor.
            alone = fit.residuals.exclude_readings(
                incidence.find_affected_readings(suspects[best])[is_usable]
            )
            return suspects[best] if 0 < alone.noise < 2 * residuals.noise else is_erratic
    return no_electrodes


def _select_candidates(
    incidence: ElectrodeIncidence, residuals: Residuals, is_usable: Mask
) -> Mask:
    """Return the electrodes with the largest residuals, one-hot: (candidate, electrode)."""
    squares, is_included = residuals.values**2, residuals.is_included
    measured = average_by_electrode(incidence.measure[:, is_usable], squares, is_included)
    driven = average_by_electrode(incidence.drive[:, is_usable], squares, is_included)
    ranking = np.argsort(-np.maximum(measured, driven))
    return np.eye(len(ranking), dtype=bool)[ranking[:_CANDIDATE_COUNT]]
