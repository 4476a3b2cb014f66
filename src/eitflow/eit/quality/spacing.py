"""Detection of uneven electrode spacing in a round tank, from its reference.

A tank of another shape maps conformally to a disk with uneven spacing, so it is detected too.
"""

import numpy as np

from eitflow.eit.quality.conventions import find_strong_readings
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array
from eitflow.schemas.results import FrameWarning

_GOOD_MISFIT = 0.08
"""The mean absolute log ratio of a reference to the model below which no fit is attempted."""
_MAX_MISFIT_RATIO = 0.5
"""Displacements must reduce the misfit to this fraction. They cannot explain a device's gains."""
_TOLERATED_SHIFT = 0.15
"""The RMS displacement, in electrode spacings."""
_STEP_COUNT = 12
_MAX_STEP = 0.25
"""In electrode spacings, so that no step reorders two electrodes."""
_DAMPING = 1e-3
_ELECTRODE_WIDTH = 0.1
"""In electrode spacings. It bounds the potential of a point electrode."""


def check_spacing(rig: Rig, reference: Array, transfer: Array) -> list[FrameWarning]:
    """Warn if `reference` fits displaced electrodes far better than the even ones of `transfer`.

    `rig` is differential, and `reference` holds its usable readings.
    """
    is_strong = find_strong_readings(rig.compute_readings(transfer)) & (reference != 0)
    rig, log_reference = rig.select_readings(is_strong), np.log(np.abs(reference[is_strong]))
    pitch = 2 * np.pi / rig.electrode_count
    even_angles = angles = pitch * np.arange(rig.electrode_count)
    offset = transfer - _compute_point_transfer(even_angles)[0]
    misfits = []
    for _ in range(_STEP_COUNT):
        residuals, jacobian = _linearize_misfit(rig, log_reference, offset, angles)
        misfits.append(np.abs(residuals).mean())
        if misfits[0] < _GOOD_MISFIT:
            return []
        weighted = jacobian.T / np.maximum(np.abs(residuals), _GOOD_MISFIT)  # an L1 fit
        normal = weighted @ jacobian
        normal += _DAMPING * np.median(normal.diagonal()) * np.eye(len(angles))
        step = np.linalg.solve(normal, weighted @ residuals)
        gap_changes = np.abs(np.diff(step, append=step[0])) / _compute_gaps(angles)
        angles = angles + step / max(gap_changes.max() / _MAX_STEP, 1)
    shift = np.std(angles - even_angles) / pitch
    if shift < _TOLERATED_SHIFT or misfits[-1] > _MAX_MISFIT_RATIO * misfits[0]:
        return []
    return [_report_uneven_spacing(_compute_gaps(angles))]


def _linearize_misfit(
    rig: Rig, log_reference: Array, offset: Array, angles: Array
) -> tuple[Array, Array]:
    """Return the log residuals without their median, and their Jacobian: (reading, electrode)."""
    point_transfer, slopes = _compute_point_transfer(angles)
    expected = rig.compute_readings(offset + point_transfer)
    jacobian = rig.drive * (rig.measure @ slopes.T) + rig.measure * (rig.drive @ slopes.T)
    jacobian /= expected[:, None]
    residuals = log_reference - np.log(np.abs(expected))
    return residuals - np.median(residuals), jacobian - jacobian.mean(axis=0)


def _compute_point_transfer(angles: Array) -> tuple[Array, Array]:
    """Return the unit disk's transfer matrix, and its derivative by each row's angle."""
    differences = angles[:, None] - angles
    squares = 2 - 2 * np.cos(differences) + (_ELECTRODE_WIDTH * 2 * np.pi / len(angles)) ** 2
    return -np.log(squares) / (2 * np.pi), -np.sin(differences) / (np.pi * squares)


def _compute_gaps(angles: Array) -> Array:
    return np.diff(angles, append=angles[0] + 2 * np.pi)


def _report_uneven_spacing(gaps: Array) -> FrameWarning:
    ratios = gaps / np.median(gaps)
    index = int(np.abs(np.log(ratios)).argmax())
    message = (
        "The reference does not fit evenly spaced electrodes on a round tank, so objects may be "
        f"missed or misplaced: the gap between electrodes {index + 1} and "
        f"{(index + 1) % len(gaps) + 1} fits about {ratios[index]:.2g} times the usual one. Use a "
        "Gaussian model whose recipe has the electrodes' `angles`, or the body's `outline`."
    )
    return FrameWarning(code="reference_misfit", message=message)
