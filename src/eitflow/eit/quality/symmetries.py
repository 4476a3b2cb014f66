"""The structure of a protocol: reciprocal readings, adjacency and invariance under a half turn."""

import numpy as np

from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Mask

_MIN_PAIRS_PER_PATTERN = 4
_MAX_PATTERN_COUNT = 512
"""Limits memory. A rig with more distinct patterns has hardly any reciprocal readings."""


def compute_reciprocity_misfit(rig: Rig, voltages: Array) -> float:
    """Return the median |log ratio| of `rig`'s reciprocal readings; NaN if it has few.

    Reciprocity holds for every body, so this needs no model of it. A gain for each drive pattern
    and each measuring channel is fitted and removed.
    """
    drive_peaks, measure_peaks = (np.abs(rows).max(axis=1) for rows in (rig.drive, rig.measure))
    present = np.flatnonzero((drive_peaks * measure_peaks > 0) & (np.abs(voltages) > 0))
    rows = np.vstack([rig.drive[present], rig.measure[present]])
    leading = rows[np.arange(len(rows)), np.abs(rows).round(9).argmax(axis=1), None]
    patterns, labels = np.unique((rows / leading).round(4) + 0.0, axis=0, return_inverse=True)
    drives, measures = labels.reshape(2, -1)
    if not 0 < len(patterns) <= _MAX_PATTERN_COUNT:
        return np.nan
    log_readings = np.full((len(patterns), len(patterns)), np.nan)
    log_readings[drives, measures] = np.log(np.abs(voltages[present]))
    log_ratios = log_readings - log_readings.T
    np.fill_diagonal(log_ratios, np.nan)
    is_paired = ~np.isnan(log_ratios)
    if is_paired.sum() < _MIN_PAIRS_PER_PATTERN * max(is_paired.any(axis=1).sum(), 1):
        return np.nan
    laplacian = np.diag(is_paired.sum(axis=1)) - is_paired
    log_gains = np.linalg.lstsq(laplacian, np.nansum(log_ratios, axis=1))[0]
    return float(np.median(np.abs(log_ratios - log_gains[:, None] + log_gains)[is_paired]))


def has_adjacent_drive(rig: Rig) -> bool:
    """Return whether every pattern of `rig` drives two neighboring electrodes."""
    return bool(np.all(_find_adjacent_pairs(rig.drive)))


def is_adjacent_protocol(rig: Rig) -> bool:
    """Return whether `rig` both drives and measures only neighboring electrodes."""
    return has_adjacent_drive(rig) and bool(np.all(_find_adjacent_pairs(rig.measure)))


def has_skip_sensing(rig: Rig) -> bool:
    """Return whether every reading of `rig` is between two electrodes that are not neighbors."""
    is_pair = np.count_nonzero(rig.measure, axis=1) == 2
    return bool(np.all(is_pair & ~_find_adjacent_pairs(rig.measure)))


def _find_adjacent_pairs(patterns: Array) -> Mask:
    is_used = patterns != 0
    has_neighbors = (is_used & np.roll(is_used, 1, axis=1)).any(axis=1)
    is_adjacent_pair: Mask = has_neighbors & (is_used.sum(axis=1) == 2)
    return is_adjacent_pair


def is_invariant_under_half_turn(rig: Rig) -> bool:
    """Return whether no reading of `rig` changes when a round body is rotated by 180°."""
    half, is_odd = divmod(rig.electrode_count, 2)
    if is_odd:
        return False
    drive, measure = (np.roll(rows, half, axis=1) for rows in (rig.drive, rig.measure))
    return all(
        np.allclose(rotated, -rows, atol=1e-6 * np.abs(rows).max())
        for rotated, rows in ((drive, rig.drive), (measure, rig.measure))
    )
