"""Posterior predictive bands for the observation and the solution."""

import numpy as np
from numpy.random import Generator

from eitflow.numerics.quantiles import INTERVAL_LEVELS, compute_quantiles
from eitflow.problems.observations import ObservationBatch
from eitflow.problems.simulators import SimulatorWithSolution
from eitflow.runtime.arrays import Array
from eitflow.schemas.problem_results import Band, Solution


def compute_predictive_bands(
    simulator: SimulatorWithSolution,
    parameters: Array,
    case: ObservationBatch,
    shape: tuple[int, ...],
    rng: Generator,
) -> tuple[Band | None, Solution | None]:
    """Simulate `parameters`, (sample, parameter), under the design and noise of `case`.

    Return the predictive band, in the observation's `shape`, and the solution's bands. Both are
    None if every simulation was discarded.
    """
    parameters = parameters[: simulator.max_band_samples]
    values, solutions = simulator.predict(parameters, case.design.repeat(len(parameters), 0), rng)
    is_finite = np.isfinite(values).all(axis=(1, 2))
    if not is_finite.any():
        return None, None
    values = values + case.noise_sd * rng.standard_normal(values.shape, np.float32)
    predictive = _compute_band(values[is_finite].reshape(-1, *shape))
    bands = {name: _compute_band(solution[is_finite]) for name, solution in solutions.items()}
    return predictive, Solution(axes=simulator.axes, quantities=bands)


def _compute_band(samples: Array) -> Band:
    samples = samples.astype(np.float32, copy=False)  # halves the time of the sort
    low, median, high = compute_quantiles(samples, INTERVAL_LEVELS, method="weibull")
    return Band(median=median, low=low, high=high)
