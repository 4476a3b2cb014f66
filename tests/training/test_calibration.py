"""The calibration of intervals, and coverage by stratum."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import ndtri

from eitflow.schemas.results import Interval
from eitflow_training.interval_scales import (
    compute_deviations,
    compute_quantile_loss,
    fit_area_calibration,
    fit_scale,
)
from eitflow_training.strata import StratifiedCoverage, label_bin
from eitflow_training.tasks.difference.cases import EvaluationCase, calibrate_intervals

UNIT_BOUNDS = ndtri([[0.05], [0.5], [0.95]])


@pytest.mark.parametrize("true_sd", [0.5, 1, 2])
def test_the_scale_is_the_ratio_of_true_to_reported_sd(true_sd):
    deviations = compute_deviations(np.random.default_rng(0).normal(0, true_sd, 2000), UNIT_BOUNDS)
    assert fit_scale(list(deviations[:, None])) == pytest.approx(true_sd, rel=0.05 * (true_sd != 1))
    assert min((0.5, 1, 2), key=lambda scale: compute_quantile_loss(deviations, scale)) == true_sd


def test_a_proportional_bias_is_covered_for_small_and_large_areas():
    rng = np.random.default_rng(0)
    medians = rng.uniform(0.01, 0.4, 4000)
    truths = rng.normal(medians, np.hypot(0.002, 0.08 * medians))
    bounds = medians + 0.002 * UNIT_BOUNDS
    low, _, high = fit_area_calibration(truths, bounds).widen_area(bounds)
    is_covered = (low <= truths) & (truths <= high)
    for stratum in (medians < 0.1, medians > 0.3):
        assert is_covered[stratum].mean() == pytest.approx(0.9, abs=0.04)


def test_a_bias_towards_the_typical_area_is_covered_far_from_it():
    rng = np.random.default_rng(0)
    truths = np.r_[rng.normal(0.5, 0.03, 2000), rng.uniform(0.05, 0.3, 1000)]
    bounds = rng.normal(truths + 0.06 * (0.5 - truths), 0.01) + 0.01 * UNIT_BOUNDS
    low, _, high = fit_area_calibration(truths, bounds).widen_area(bounds)
    is_covered = (low <= truths) & (truths <= high)
    for stratum in (truths < 0.15, truths > 0.3):
        assert 0.85 <= is_covered[stratum].mean() <= 0.97


def test_strata_expose_what_the_pooled_coverage_hides():
    coverage = StratifiedCoverage()
    for index in range(200):
        noise = label_bin(index / 1000, (0.16,), ".0%")
        coverage.add_case({"noise": noise}, {"coverage_90": index < 180})
    assert coverage.compute_scores() == {
        "worst_stratum_coverage_90": 0.5,
        "noise/16% or more/cases": 40,
        "noise/16% or more/coverage_90": 0.5,
        "noise/under 16%/cases": 160,
        "noise/under 16%/coverage_90": 1,
    }


def test_a_score_of_few_cases_is_omitted_from_a_large_stratum():
    coverage = StratifiedCoverage()
    for index in range(40):
        coverage.add_case({"size": "small"}, {"area": 1} | ({"share": 0} if index < 5 else {}))
    assert "size/small/share" not in coverage.compute_scores()


def test_intervals_are_widened_for_the_worst_stratum_of_areas():
    rng = np.random.default_rng(0)
    truths = np.repeat([0.1, 0.2], [3700, 300])
    bounds = rng.normal(truths, np.where(truths > 0.15, 0.0013, 0.001)) + 0.001 * UNIT_BOUNDS
    low, _, high = fit_area_calibration(truths, bounds).widen_area(bounds)
    is_covered = (low <= truths) & (truths <= high)
    assert is_covered[truths > 0.15].mean() > 0.84
    assert is_covered.mean() < 0.94


def test_the_fit_tolerance_accepts_nearly_all_simulations_of_its_group():
    result = SimpleNamespace(mean=np.zeros(4), area=Interval(median=0.5, low=0.4, high=0.6))
    cases = [
        EvaluationCase(result, np.arange(4) < 2, {}, calibration_group=group, fit_error=error)
        for group, max_error in (("", 0.5), ("deep_", 1))
        for error in np.linspace(0, max_error, 201)
    ]
    constants = {}
    calibrate_intervals(constants, cases)
    assert constants["fit_tolerance"] == pytest.approx(0.4975)
    assert constants["deep_fit_tolerance"] == pytest.approx(0.95)
