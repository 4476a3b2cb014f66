"""How imperfect electrodes change the readings. A reference cancels these errors; without one they
are estimated with the image.
"""

import numpy as np
from scipy.spatial import KDTree

from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.eit.quality.electrodes import compute_drive_fault_jacobian
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Indices, Mask

_GAIN_SD = 0.01
_SHIFT_SD = 0.02
"""Of an electrode's position, as a fraction of the way to a neighbor."""
_GAP_SD = 0.02
"""Of the relative conductance between two neighbors."""
_COMMON_GAP_SD = 0.2
"""Of all those conductances together, which linear elements overestimate at electrode edges."""
_MAX_REMAINING_VARIANCE = 0.3
"""An electrode is bad if the residual variance falls to this fraction without it."""


def list_neighbors(mesh: ElectrodeMesh) -> Indices:
    """Return (2, pair): each electrode with each of its two (in 3D, four) nearest neighbors."""
    centers = mesh.electrode_centers
    count = min(2 * (mesh.dimension - 1), len(centers) - 1)
    neighbors = KDTree(centers).query(centers, count + 1)[1][:, 1:]
    return np.array([np.repeat(np.arange(len(centers)), count), neighbors.ravel()])


def compute_error_jacobian(rig: Rig, transfer: Array, neighbors: Indices) -> Array:
    """Return the change in the readings per standard normal error: (reading, error)."""
    measure, drive = rig.measure, rig.drive
    measured, driven = measure @ transfer, drive @ transfer
    first, second = neighbors
    measured_drops = measured[:, second] - measured[:, first]
    driven_drops = driven[:, second] - driven[:, first]
    resistances = transfer[first, first] + transfer[second, second] - 2 * transfer[first, second]
    shifts = measure[:, first] * driven_drops + drive[:, first] * measured_drops
    gaps = measured_drops * driven_drops / resistances
    gains = np.hstack([measure * driven, drive * measured])
    common_gap = _COMMON_GAP_SD * gaps.sum(axis=1)
    return np.column_stack([_GAIN_SD * gains, _SHIFT_SD * shifts, _GAP_SD * gaps, common_gap])


def find_bad_electrode(rig: Rig, residuals: Array, weights: Array) -> Mask:
    """Mask the one electrode, if any, whose voltage and current explain most of `residuals`.

    `residuals`, (reading,), have been multiplied by `weights`.
    """
    candidates = np.eye(rig.electrode_count, dtype=bool)
    # Logarithms keep a few large residuals, which two neighbors share, from deciding alone.
    scores, variances = np.full((2, len(candidates)), np.inf)
    for index, candidate in enumerate(candidates):
        is_kept = ~rig.measure[:, candidate].any(axis=1)
        columns = (weights[:, None] * compute_drive_fault_jacobian(rig, candidate))[is_kept]
        coefficients, _, rank, _ = np.linalg.lstsq(columns, residuals[is_kept])
        squares = (residuals[is_kept] - columns @ coefficients) ** 2
        if (freedom := len(squares) - rank) > len(candidates):
            scores[index] = np.log1p(squares / np.median(residuals**2)).sum() / freedom
            variances[index] = squares.sum() / freedom
    best = scores.argmin()
    is_bad: Mask = candidates[best] & (variances[best] < _MAX_REMAINING_VARIANCE * residuals.var())
    return is_bad
