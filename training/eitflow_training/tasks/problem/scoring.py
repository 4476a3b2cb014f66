"""Simulation-based calibration: the rank of the truth among posterior samples must be uniform."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.random import Generator
from scipy import stats
from scipy.special import ndtri

from eitflow.api import ProblemModel
from eitflow.inference.importance import ImportanceWeights
from eitflow.io.plots.saving import save_figure
from eitflow.problems.model import LEVEL_SCALE_KEY
from eitflow.problems.problem import InverseProblem
from eitflow.problems.request_validation import build_request
from eitflow.runtime.arrays import Array
from eitflow.schemas.problem_results import ProblemResult
from eitflow_training.interval_scales import fit_scale
from eitflow_training.progress import track_progress
from eitflow_training.strata import Strata, StratifiedCoverage, label_bin
from eitflow_training.tasks.problem.simulation import simulate_prior, simulate_with_failures

SAMPLE_COUNT = 99
ACCEPTANCE_CASE_COUNT = 100
_INTERVAL_SCORE = ndtri(0.95)
_SIGNIFICANCE_LEVEL = 0.01
_MAX_LEGEND_ENTRIES = 8


def iter_test_cases(
    problem: InverseProblem, count: int, rng: Generator
) -> Iterator[tuple[Array, Any]]:
    """Yield `count` pairs of true parameters and the request that holds their observation."""
    simulations = simulate_prior(problem, count, rng)
    batch = problem.simulate_measurement(simulations["values"], simulations["design"], rng)
    truths = problem.to_parameters(simulations["latents"])
    for truth, values, design, noise, row_count in zip(truths, *batch, strict=True):
        yield truth, build_request(problem.spec, values[:row_count], design[:row_count], noise)


def fit_level_scale(
    problem: InverseProblem, model: ProblemModel, count: int, rng: Generator
) -> float:
    """Return the factor on the quantile levels' normal scores that gives 90% coverage."""
    deviations, cases = [], track_progress(iter_test_cases(problem, count, rng), "calibrate", count)
    for index, (truth, request) in enumerate(cases):
        samples = model.posterior(**request, samples=SAMPLE_COUNT, seed=index).samples
        deviations.append(np.abs(ndtri(_compute_ranks(samples, truth, rng))) / _INTERVAL_SCORE)
    return fit_scale(deviations)


def score_problem_model(
    problem: InverseProblem, model: ProblemModel, count: int, rng: Generator, plot_path: Path | None
) -> dict[str, float]:
    """Score the calibration, warning rates and IMH acceptance of `model` on `count` cases."""
    manifest, case_ranks, codes, acceptance_rates = model.manifest, [], [], []
    max_score = _INTERVAL_SCORE * float(model.constants.get(LEVEL_SCALE_KEY, 1))
    strata = StratifiedCoverage()
    proposal_count = manifest.require_budget().test_proposals
    cases = track_progress(iter_test_cases(problem, count, rng), "evaluate", count)
    for index, (truth, request) in enumerate(cases):
        result = model.posterior(**request, samples=SAMPLE_COUNT, seed=index)
        case_ranks.append(_compute_ranks(result.samples, truth, rng))
        is_covered = np.abs(ndtri(case_ranks[-1])) < max_score
        strata.add_case(
            _describe_case(problem, request, result), {"coverage_90": is_covered.mean()}
        )
        for name, coverage in zip(
            result.parameters[:_MAX_LEGEND_ENTRIES], is_covered, strict=False
        ):
            strata.add_case({"parameter": name}, {"coverage_90": coverage})
        codes += [warning.code for warning in result.warnings]
        if problem.spec.has_likelihood and index < ACCEPTANCE_CASE_COUNT:
            target = model.create_target(**request)
            _, log_weights = target.sample_with_log_weights(rng, proposal_count)
            acceptance_rates.append(ImportanceWeights(log_weights).acceptance)
    ranks = np.array(case_ranks)
    if plot_path:
        _plot_ranks(ranks, problem.spec.parameter_names, manifest.name, plot_path)

    # The worst parameter's Kolmogorov–Smirnov test, with Bonferroni's correction.
    p_value = problem.dimension * stats.kstest(ranks, "uniform").pvalue.min()
    scores = {
        "test_cases": count,
        "coverage_90": np.mean(np.abs(ndtri(ranks)) < max_score),
        "calibration_p_value": min(p_value, 1),
        "outside_prior_rate": codes.count("outside_prior") / count,
        "poor_fit_rate": codes.count("poor_fit") / count,
    }
    if problem.spec.simulator is None and (
        failure_rate := simulate_with_failures(problem, count, rng)[1].mean()
    ):
        scores["failed_simulation_rate"] = failure_rate
    if acceptance_rates:
        scores["imh_acceptance"] = np.mean(acceptance_rates)
    return {name: float(value) for name, value in scores.items()} | strata.compute_scores()


def _compute_ranks(samples: Array, truth: Array, rng: Generator) -> Array:
    """Return the randomized rank of each true parameter among its `samples`, from 0 to 1."""
    ranks: Array = ((samples < truth).sum(axis=0) + rng.random(len(truth))) / (len(samples) + 1)
    return ranks


def _describe_case(problem: InverseProblem, request: Any, result: ProblemResult) -> Strata:
    spec = problem.spec
    strata = {"radius percentile": label_bin(result.radius.percentile, (50, 90), "d")}
    if isinstance(spec.noise, tuple):
        strata["noise"] = label_bin(
            request["noise"], np.geomspace(*spec.noise, 4)[1:3].tolist(), ".2g"
        )
    if spec.design:
        strata["rows"] = label_bin(
            len(request["observation"]), (spec.rows // 4, spec.rows // 2), "d"
        )
    return strata


def _plot_ranks(ranks: Array, names: list[str], title: str, path: Path) -> None:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes, ecdf = figure.subplots(), np.arange(1, len(ranks) + 1) / len(ranks)
    bound = stats.kstwo.isf(_SIGNIFICANCE_LEVEL / len(names), len(ranks))
    axes.axhspan(
        -bound, bound, color="0.92", label=f"{1 - _SIGNIFICANCE_LEVEL:.0%} confidence band"
    )
    unlabeled = {"color": "0.6", "lw": 0.4, "zorder": 1}
    for index, (name, column) in enumerate(zip(names, np.sort(ranks.T), strict=True)):
        style = {"label": name} if index < _MAX_LEGEND_ENTRIES else unlabeled
        axes.plot(column, ecdf - column, **style)
    axes.set(xlabel="rank of the truth among the samples", ylabel="empirical CDF − rank")
    axes.set(title=f"{title}: {len(ranks)} held-out simulations", xlim=(0, 1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside right upper")
    save_figure(figure, path, dpi=110)
