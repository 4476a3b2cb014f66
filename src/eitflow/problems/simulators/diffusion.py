"""−(eᵘ p′)′ = 0 with p(0) = 0 and p(1) = 2, so p(x) = 2 ∫₀ˣ e⁻ᵘ / ∫₀¹ e⁻ᵘ.

u(x) = (√2/π) Σₖ ξₖ sin(kπx)/k, and p is observed at the n points j/(n + 1).
"""

import math
from functools import cache

import numpy as np
from numpy.random import Generator

from eitflow.problems.simulators.base import SimulatorWithSolution
from eitflow.runtime.arrays import Array
from eitflow.runtime.jit import jit_compile

_MIN_CELL_COUNT = 256
_MAX_U = 30  # 60 prior standard deviations


class Diffusion(SimulatorWithSolution):
    difference_step = 1e-2
    chunk_size = 256

    def __init__(self) -> None:
        self.axes = {"x": np.linspace(0, 1, 129)}

    def __call__(self, parameters: Array, design: Array, rng: Generator) -> Array:
        interval_count = design.shape[1] + 1
        basis = _evaluate_modes_at_midpoints(
            parameters.shape[1], interval_count * math.ceil(_MIN_CELL_COUNT / interval_count)
        )
        u = parameters.astype(np.float32) @ basis
        return _integrate_pressures(np.exp(-u.clip(-_MAX_U, _MAX_U)), interval_count)[..., None]

    def predict(
        self, parameters: Array, design: Array, rng: Generator
    ) -> tuple[Array, dict[str, Array]]:
        u = parameters.astype(np.float32) @ evaluate_modes(parameters.shape[1], self.axes["x"])
        return self(parameters, design, rng), {"u": u}


def evaluate_modes(mode_count: int, x: Array) -> Array:
    """Return the first `mode_count` sine modes of u at `x`: (mode, point)."""
    k = np.arange(1, mode_count + 1)[:, None]
    return np.asarray(np.sqrt(2) / np.pi * np.sin(k * np.pi * x) / k, np.float32)


@cache
def _evaluate_modes_at_midpoints(mode_count: int, cell_count: int) -> Array:
    return evaluate_modes(mode_count, (np.arange(cell_count) + 0.5) / cell_count)


@jit_compile
def _integrate_pressures(resistances: Array, interval_count: int) -> Array:
    """Apply the midpoint rule to `resistances`: (sample, cell) -> (sample, interval_count − 1)."""
    pressures = np.empty((len(resistances), interval_count - 1))
    cell_count = resistances.shape[1] // interval_count
    for sample in range(len(resistances)):
        total = 0.0
        for interval in range(interval_count):
            for cell in range(cell_count):
                total += resistances[sample, interval * cell_count + cell]
            if interval < interval_count - 1:
                pressures[sample, interval] = total
        pressures[sample] *= 2 / total
    return pressures


SIMULATOR = Diffusion()
