"""−(exp(u₁) p′)′ = 1 with p(0) = 0 and p(1) = u₂, so p(x) = u₂ x + exp(−u₁) x(1 − x)/2."""

import numpy as np
from numpy.random import Generator

from eitflow.problems.simulators.base import SimulatorWithSolution
from eitflow.runtime.arrays import Array


class Elliptic(SimulatorWithSolution):
    """Observes p at the midpoints of equal cells, one per row."""

    def __init__(self) -> None:
        self.axes = {"x": np.linspace(0, 1, 41)}

    def __call__(self, parameters: Array, design: Array, rng: Generator) -> Array:
        row_count = design.shape[1]
        return _compute_pressure(parameters, (np.arange(row_count) + 0.5) / row_count)[..., None]

    def predict(
        self, parameters: Array, design: Array, rng: Generator
    ) -> tuple[Array, dict[str, Array]]:
        return self(parameters, design, rng), {"p": _compute_pressure(parameters, self.axes["x"])}


def _compute_pressure(parameters: Array, x: Array) -> Array:
    u1, u2 = parameters.T[..., None]
    pressure: Array = u2 * x + np.exp(-u1.clip(-30, None)) * x * (1 - x) / 2
    return pressure


SIMULATOR = Elliptic()
