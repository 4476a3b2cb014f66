"""Split conformal calibration: the factor on 90% intervals that makes them cover 90% of cases."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from eitflow.eit.imaging.intervals import IntervalCalibration
from eitflow.runtime.arrays import Array, Mask
from eitflow_training.strata import AREA_EDGES, MIN_CASE_COUNT

COVERAGE = 0.9
MIN_STRATUM_COVERAGE = 0.85
_MAX_COVERAGE = 0.925
"""Of all cases, up to which intervals are widened for the sake of one stratum."""
_SCALE_RANGE = (0.25, 5)
_AREA_FLOORS = (0, 0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3)
_AREA_SHRINKAGES = (0, 0.05, 0.1, 0.13, 0.16, 0.2, 0.25, 0.3)


def compute_deviations(truths: Array, bounds: Array) -> Array:
    """Return the factor on each interval's width at which it just covers its truth.

    `bounds` is (3, ...): the low bounds, the medians and the high bounds.
    """
    low, median, high = bounds
    half_widths = np.where(truths > median, high - median, median - low)
    deviations: Array = np.abs(truths - median) / np.maximum(half_widths, 1e-12)
    return deviations


def compute_quantile_loss(deviations: Array, scale: float) -> float:
    """Return the pinball loss that the 90th percentile of `deviations` minimizes as `scale`."""
    excesses = np.minimum(deviations, _SCALE_RANGE[1]) - scale
    return float(np.sum(excesses * (COVERAGE - (excesses < 0))))


def fit_scale(deviations: list[Array]) -> float:
    """Return the 90th percentile of `deviations`, which has an array for each case.

    Return 1 if the intervals' coverage is already within one standard error of 90%.
    """
    cases = [case for case in deviations if case.size]
    if len(cases) < 2:
        return 1.0
    pooled = np.concatenate(cases, axis=None)
    excesses = [np.sum(case <= 1) - COVERAGE * case.size for case in cases]
    variance = max(len(cases) * np.var(excesses), COVERAGE * (1 - COVERAGE) * pooled.size)
    if abs(np.sum(excesses)) < np.sqrt(variance):
        return 1.0
    return float(np.clip(np.quantile(pooled, COVERAGE), *_SCALE_RANGE))


def fit_area_calibration(
    truths: Array, bounds: Array, groups: ArrayLike = ""
) -> IntervalCalibration:
    """Fit the scale for each candidate floor and shrinkage, and return the best combination.

    That has the best interval score among those that come nearest to covering every stratum.
    `truths` is (case,), and `bounds` is (3, case). The scale gives 90% coverage to each of the
    `groups`, (case,), so that none makes up for another.
    """
    group_masks = [np.broadcast_to(groups, truths.shape) == name for name in np.unique(groups)]

    def compute_area_deviations(calibration: IntervalCalibration) -> Array:
        return compute_deviations(truths, calibration.widen_area(bounds))

    def rank_candidate(calibration: IntervalCalibration) -> tuple[float, float]:
        strata = _split_by_area(truths, compute_area_deviations(calibration) <= 1)
        # Adding a standard error keeps sampling noise from deciding between the candidates.
        coverages = [s.mean() + np.sqrt(COVERAGE * (1 - COVERAGE) / len(s)) for s in strata]
        coverage = min([MIN_STRATUM_COVERAGE, *coverages])
        return -coverage, _compute_interval_score(truths, calibration.widen_area(bounds))

    candidates, center = [], float(np.median(truths))
    for floor, shrinkage in product(_AREA_FLOORS, _AREA_SHRINKAGES):
        unscaled = IntervalCalibration(
            area_floor=floor, area_shrinkage=shrinkage, area_center=center
        )
        deviations = compute_area_deviations(unscaled)[:, None]
        scale = max(fit_scale(list(deviations[mask])) for mask in group_masks)
        candidates.append(unscaled._replace(area_scale=scale))
    best = min(candidates, key=rank_candidate)
    factor = _fit_stratum_factor(truths, compute_area_deviations(best))
    return best._replace(area_scale=factor * best.area_scale)


def _split_by_area(areas: Array, values: Array | Mask) -> list[Array]:
    """Return the `values` in each stratum of true `areas` that has enough cases."""
    bins = np.digitize(areas, AREA_EDGES)
    strata = [values[bins == index].astype(float) for index in np.unique(bins)]
    return [stratum for stratum in strata if len(stratum) >= MIN_CASE_COUNT]


def _fit_stratum_factor(areas: Array, deviations: Array) -> float:
    """Return the factor, at least 1, that the worst stratum of true `areas` needs."""
    needed = [np.quantile(s, MIN_STRATUM_COVERAGE) for s in _split_by_area(areas, deviations)]
    return float(max(1, min(max(needed, default=1), np.quantile(deviations, _MAX_COVERAGE))))


def _compute_interval_score(truths: Array, bounds: Array) -> float:
    """Return Winkler's proper score: the width, plus a penalty in proportion to each miss."""
    low, _, high = bounds
    misses = np.maximum(low - truths, 0) + np.maximum(truths - high, 0)
    return float(np.mean(high - low + 2 / (1 - COVERAGE) * misses))
