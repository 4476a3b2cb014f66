"""Predators X and prey Y, by Gillespie's algorithm, observed through nine statistics.

X + 1 happens at rate θ₁XY, X − 1 at θ₂X, Y + 1 at θ₃Y and Y − 1 at θ₄XY.
"""

import numpy as np
from numpy.random import Generator

from eitflow.problems.simulators.base import SimulatorWithSolution
from eitflow.runtime.arrays import Array
from eitflow.runtime.jit import jit_compile

INITIAL_POPULATIONS = (50.0, 100.0)
MAX_EVENTS = 10_000
RECORD_COUNT, RECORD_INTERVAL = 150, 0.2


class LotkaVolterra(SimulatorWithSolution):
    max_band_samples = 100

    def __init__(self) -> None:
        self.axes = {"time": RECORD_INTERVAL * np.arange(RECORD_COUNT, dtype=np.float64)}

    def __call__(self, parameters: Array, design: Array, rng: Generator) -> Array:
        return self.predict(parameters, design, rng)[0]

    def predict(
        self, parameters: Array, design: Array, rng: Generator
    ) -> tuple[Array, dict[str, Array]]:
        populations = np.full((len(parameters), 2, RECORD_COUNT), np.nan)
        _run_gillespie(np.ascontiguousarray(parameters), rng, populations)
        return compute_statistics(populations)[..., None], {
            "predators": populations[:, 0],
            "prey": populations[:, 1],
        }


def compute_statistics(populations: Array) -> Array:
    """Summarize `populations`: (sample, species, record) -> (sample, 9).

    The statistics are the means, the log(1 + variance) values, the lag-1 and lag-2 autocorrelations
    of X and then of Y, and the cross-correlation.
    """
    mean, variance = populations.mean(axis=2), populations.var(axis=2)
    z = (populations - mean[..., None]) / np.sqrt(variance[..., None] + 1e-300)
    x, y = z[:, 0], z[:, 1]
    pairs = [(s[:, lag:], s[:, :-lag]) for s in (x, y) for lag in (1, 2)] + [(x, y)]
    products = [np.einsum("dt,dt->d", *pair) / (RECORD_COUNT - 1) for pair in pairs]
    return np.column_stack([mean, np.log1p(variance), *products])


@jit_compile
def _run_gillespie(rates: Array, rng: Generator, populations: Array) -> None:
    """Fill `populations`: each record is the state after the first event past its time.

    A simulation that exceeds MAX_EVENTS leaves its remaining records unchanged.
    """
    for sample in range(len(rates)):
        birth, death, growth, predation = rates[sample]
        (x, y), now, record = INITIAL_POPULATIONS, 0.0, 0
        for _ in range(MAX_EVENTS + 1):
            while record < RECORD_COUNT and now >= record * RECORD_INTERVAL:
                populations[sample, 0, record], populations[sample, 1, record] = x, y
                record += 1
            if record == RECORD_COUNT:
                break
            first = birth * x * y
            second = first + death * x
            third = second + growth * y
            total = third + predation * x * y
            if total == 0:
                now = np.inf
                continue
            now += rng.standard_exponential() / total
            # Sums of comparisons, as a branch on a random event is mispredicted half the time.
            event = rng.random() * total
            x += 2 * (event < first) - (event < second)
            y += 2 * (event < third) - (event < second) - 1


SIMULATOR = LotkaVolterra()
