"""A difference model's results on simulations, and the calibration of its intervals on them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from eitflow.eit.imaging.frame import MEAN_SAMPLE_COUNT
from eitflow.eit.imaging.intervals import IntervalCalibration
from eitflow.numerics.quantiles import INTERVAL_LEVELS, compute_quantiles
from eitflow.pipeline.session import ImagingSession
from eitflow.runtime.arrays import Array, Arrays, Mask
from eitflow.schemas.results import Result
from eitflow_training.interval_scales import MIN_STRATUM_COVERAGE, fit_area_calibration
from eitflow_training.strata import MIN_CASE_COUNT, NO_STRATA, Strata

_INFLATIONS = (1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.7, 2.0, 2.4, 3.0)
"""The candidates. A real body differs from the prior by more, so samples are never contracted."""
_FALSE_ALARM_RATE = 0.005
_MAX_FIT_TOLERANCE = 0.95
"""An image that explains nothing must still fail the check."""


class InflatedScores(NamedTuple):
    """What a result would be if its samples were inflated by a factor."""

    compute_loss: Callable[[float], float]
    """A proper score."""
    compute_areas: Callable[[float], Array]
    """(sample,)"""
    deviations: Mapping[str, Array] = MappingProxyType({})
    """By kind of interval: the inflation at which each would just cover its truth."""


class EvaluationCase(NamedTuple):
    result: Result
    true_inclusion: Mask
    scores: dict[str, list[float]]
    """The values that this case adds to each of its kind's scores, which are means."""
    strata: Strata = NO_STRATA
    calibration_group: str = ""
    inflated: InflatedScores | None = None
    """None if only the area's interval is calibrated."""
    fit_error: float = 0.0
    """The fraction of the change that the result leaves unexplained."""


def measure_fit_error(session: ImagingSession, frame: Array, result: Result) -> float:
    """Return the statistic of the fit check for the `result` of `frame`, which has samples."""
    measure_fit = session.adapter.encode_observation(frame).measure_fit
    assert measure_fit is not None
    assert result.samples is not None
    return measure_fit(result.samples[:MEAN_SAMPLE_COUNT].mean(axis=0)).error


def calibrate_intervals(constants: Arrays, cases: Iterable[EvaluationCase]) -> None:
    """Fit an `IntervalCalibration` for each group of `cases`, and store it in `constants`.

    `cases` lazily yields results of the model that owns `constants`, which are reset first.
    """
    for key in [key for key in constants if key.endswith(IntervalCalibration._fields)]:
        del constants[key]
    constants |= IntervalCalibration().to_constants()
    groups = defaultdict[str, list[EvaluationCase]](list)
    for case in cases:
        groups[case.calibration_group].append(case)
    for group, members in groups.items():
        if len(members) >= MIN_CASE_COUNT or not group:
            constants |= _fit_calibration(members).to_constants(group)


def _fit_inflation(cases: list[InflatedScores]) -> float:
    """Return the candidate with the best score, or the first that covers every kind of interval."""
    inflation = min(_INFLATIONS, key=lambda f: sum(case.compute_loss(f) for case in cases))
    for name in {name for case in cases for name in case.deviations}:
        deviations = [case.deviations[name] for case in cases if name in case.deviations]
        if len(deviations) >= MIN_CASE_COUNT:
            needed = np.quantile(np.concatenate(deviations), MIN_STRATUM_COVERAGE)
            inflation = max(
                inflation, next((f for f in _INFLATIONS if f >= needed), _INFLATIONS[-1])
            )
    return inflation


def _fit_calibration(cases: list[EvaluationCase]) -> IntervalCalibration:
    """Fit the inflation first, because it also widens the area's interval."""
    inflation = _fit_inflation([case.inflated for case in cases if case.inflated])
    truths = [case.true_inclusion[~np.isnan(case.result.mean)].mean() for case in cases]
    bounds = [
        compute_quantiles(case.inflated.compute_areas(inflation), INTERVAL_LEVELS)
        if case.inflated
        else (case.result.area.low, case.result.area.median, case.result.area.high)
        for case in cases
    ]
    anatomies = [case.strata.get("anatomy", "") for case in cases]
    calibration = fit_area_calibration(np.array(truths), np.array(bounds).T, anatomies)
    fit_error = np.quantile([case.fit_error for case in cases], 1 - _FALSE_ALARM_RATE)
    tolerance = min(float(fit_error), _MAX_FIT_TOLERANCE)
    return calibration._replace(inflation=inflation, fit_tolerance=tolerance)
