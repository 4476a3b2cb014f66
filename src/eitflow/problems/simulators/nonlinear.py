"""d = e²m³ + m exp(−|0.2 − e|), for one parameter m and any designs e."""

import numpy as np
from numpy.random import Generator

from eitflow.problems.simulators.base import SimulatorWithSolution
from eitflow.runtime.arrays import Array


class Nonlinear(SimulatorWithSolution):
    def __init__(self) -> None:
        self.axes = {"e": np.linspace(0, 1, 51)}

    def __call__(self, parameters: Array, design: Array, rng: Generator) -> Array:
        return _compute_response(parameters[:, None], design)

    def predict(
        self, parameters: Array, design: Array, rng: Generator
    ) -> tuple[Array, dict[str, Array]]:
        return self(parameters, design, rng), {"d": _compute_response(parameters, self.axes["e"])}


def _compute_response(m: Array, e: Array) -> Array:
    response: Array = e**2 * m**3 + m * np.exp(-np.abs(0.2 - e))
    return response


SIMULATOR = Nonlinear()
