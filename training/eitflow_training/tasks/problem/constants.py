"""The statistics of the prior predictive distribution that a problem's bundle stores."""

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

from eitflow.inference.prior_predictive import PERCENTILES
from eitflow.problems.features import NORMAL_SCORES, ObservationEncoder, compute_design_terms
from eitflow.problems.observations import ObservationBatch
from eitflow.problems.problem import InverseProblem
from eitflow.problems.spec import SimulatorSpec
from eitflow.runtime.arrays import Array, Arrays

MAX_COMPONENT_COUNT = 128
EXAMPLE_ROW_COUNT = 6
_VARIANCE_FLOOR = 1e-9  # relative to the largest variance; keeps constant values finite


def fit_problem_constants(problem: InverseProblem, simulations: Arrays, rng: Generator) -> Arrays:
    """Fit the moments, whitening, distance quantiles and example request to `simulations`."""
    spec, clean = problem.spec, simulations["values"].astype(np.float64)
    batch = problem.simulate_measurement(clean, simulations["design"], rng)
    constants = _fit_moments(spec, batch._replace(values=clean))
    encoder = ObservationEncoder(spec, constants)
    if not spec.is_set:
        z_scores = encoder.compute_z_scores(batch).reshape(len(clean), -1)
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(z_scores, rowvar=False)))
        whitening = axes / np.sqrt(variances + _VARIANCE_FLOOR * variances[-1])
        constants["whitening"] = whitening[:, ::-1][:, :MAX_COMPONENT_COUNT].astype(np.float32)
    if spec.noise is None:
        columns = clean.reshape(-1, len(spec.observed) * (1 if spec.is_set else spec.rows))
        constants["quantiles"] = np.quantile(columns, ndtr(NORMAL_SCORES), axis=0)
    distances = [
        encoder.compute_distances(batch._replace(row_counts=np.full(len(clean), row_count)))
        for row_count in (range(1, spec.rows + 1) if spec.design else [spec.rows])
    ]
    quantiles = np.percentile(distances, PERCENTILES, axis=1)
    constants["radius_quantiles"] = quantiles.T.astype(np.float32)
    return constants | _select_example(spec, clean, simulations["design"], distances[-1], rng)


def _fit_moments(spec: SimulatorSpec, clean: ObservationBatch) -> Arrays:
    if not spec.design:
        axes = (0, 1) if spec.is_set else 0
        mean, variance = clean.values.mean(axis=axes), clean.values.var(axis=axes)
        return {"mean": mean, "variance": np.where(variance > 0, variance, 1)}
    terms, values = compute_design_terms(spec, clean.design[:, :2]), clean.values[:, :2]
    terms, values = np.concatenate(terms), np.concatenate(values)
    mean = np.linalg.lstsq(terms, values)[0]
    squares = np.square(values - terms @ mean)
    variance = np.linalg.lstsq(terms, squares)[0]
    return {"mean": mean, "variance": variance, "least_variance": 0.1 * squares.mean(axis=0)}


def _select_example(
    spec: SimulatorSpec, clean: Array, design: Array, distances: Array, rng: Generator
) -> Arrays:
    """Take the simulation of median distance, add mid-range noise, and round to five digits."""
    index = np.argsort(distances)[len(distances) // 2]
    rows = slice(EXAMPLE_ROW_COUNT if spec.design else None)
    noise = float(f"{np.exp(np.log(spec.noise).mean()):.1g}") if spec.noise else 0.0
    values = rng.normal(clean[index, rows], noise)
    round_values = np.vectorize(lambda value: float(f"{value:.5g}"), otypes=[float])
    return {
        "example_values": round_values(values),
        "example_design": round_values(design[index, rows]),
        "example_noise": np.array([noise]),
    }
