"""S′ = −βSI, E′ = βSI − αE, I′ = αE − γI, R′ = γI from (99, 1, 0, 0); I and R are observed.

β = β₁ + w(β₂ − β₁) and γ = γʳ + γᵈ₁ + w(γᵈ₂ − γᵈ₁), where w = (1 + tanh 7(t − 2.1))/2.
The parameters are (β₁, α, γʳ, γᵈ₁, β₂, γᵈ₂).
"""

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from eitflow.problems.simulators.base import SimulatorWithSolution
from eitflow.runtime.arrays import Array
from eitflow.runtime.jit import jit_compile

POPULATION = 100.0
TIME_STEP = 1 / 40
SIMD_WIDTH = 32
_RECOVERY, _EARLY_DEATH, _LATE_DEATH = 2, 3, 5


class Seir(SimulatorWithSolution):
    def __init__(self) -> None:
        self.axes = {"time": np.linspace(0, 4, 50)}

    def __call__(self, parameters: Array, design: Array, rng: Generator) -> Array:
        return _solve_states(parameters, np.ascontiguousarray(design[..., 0]))[..., 2:]

    def predict(
        self, parameters: Array, design: Array, rng: Generator
    ) -> tuple[Array, dict[str, Array]]:
        times = np.hstack([design[..., 0], np.tile(self.axes["time"], (len(design), 1))])
        observed, trajectory = np.split(_solve_states(parameters, times), [design.shape[1]], axis=1)
        return observed[..., 2:], dict(zip("SEIR", np.moveaxis(trajectory, 2, 0), strict=True))

    def reparameterize_latents(self, latents: Array) -> Array:
        """Sample γʳ + γᵈ₁, then γʳ + γᵈ₂, then γʳ, as the data constrain only the two sums."""
        columns = [_RECOVERY, _EARLY_DEATH, _LATE_DEATH]
        split, early, late = ndtr(latents[:, columns].astype(np.float64).clip(-6, 6)).T
        early = _compute_sum_quantile(early, np.ones(1))
        low, high = np.maximum(early - 1, 0), np.minimum(early, 1)
        late = low + _compute_sum_quantile(late, high - low)
        low, high = np.maximum(low, late - 1), np.minimum(high, late)
        recovery = low + split * (high - low)
        rates = np.column_stack([recovery, early - recovery, late - recovery])
        reparameterized = latents.astype(np.float64)
        reparameterized[:, columns] = ndtri(rates.clip(1e-12, 1 - 1e-12))
        return reparameterized


def _compute_sum_quantile(level: Array, width: Array) -> Array:
    """Return the quantile at `level` of the trapezoidal U(0, 1) + U(0, `width`), `width` ≤ 1."""
    tail = np.minimum(level, 1 - level)
    offset = np.where(tail < width / 2, np.sqrt(2 * width * tail), tail + width / 2)
    return np.where(level < 0.5, offset, 1 + width - offset)


@jit_compile
def _solve_states(parameters: Array, times: Array) -> Array:
    """Return (sample, time, compartment) at `times`, by RK4 and cubic Hermite interpolation."""
    steps = int(times.max() / TIME_STEP) + 1
    switch = (1 + np.tanh(7 * (np.arange(2 * steps + 3) * (TIME_STEP / 2) - 2.1))) / 2
    states = np.empty((*times.shape, 4))
    trajectory, lanes = np.empty((steps + 1) * 6 * SIMD_WIDTH), np.zeros((6, SIMD_WIDTH))
    for start in range(0, len(parameters), SIMD_WIDTH):
        count = min(SIMD_WIDTH, len(parameters) - start)
        lanes[:, :count] = parameters[start : start + count].T
        _integrate_lanes(lanes, switch, trajectory)
        for lane in range(count):
            for row, time in enumerate(times[start + lane]):
                _interpolate_state(
                    trajectory, lane, max(time, 0) / TIME_STEP, states, start + lane, row
                )
    return states


@jit_compile
def _integrate_lanes(parameters: Array, switch: Array, trajectory: Array) -> None:
    """Fill `trajectory`, (step, 6, lane), with S, E, I and their derivatives; lanes vectorize."""
    state = np.zeros(3 * SIMD_WIDTH)
    state[:SIMD_WIDTH], state[SIMD_WIDTH : 2 * SIMD_WIDTH] = POPULATION - 1, 1
    for step in range(len(trajectory) // (6 * SIMD_WIDTH)):
        before, middle, after = switch[2 * step], switch[2 * step + 1], switch[2 * step + 2]
        row = trajectory[step * 6 * SIMD_WIDTH : (step + 1) * 6 * SIMD_WIDTH]
        for lane in range(SIMD_WIDTH):
            y = state[lane], state[SIMD_WIDTH + lane], state[2 * SIMD_WIDTH + lane]
            k1 = _compute_derivatives(y, parameters, lane, before)
            k2 = _compute_derivatives(_add_scaled(y, k1, TIME_STEP / 2), parameters, lane, middle)
            k3 = _compute_derivatives(_add_scaled(y, k2, TIME_STEP / 2), parameters, lane, middle)
            k4 = _compute_derivatives(_add_scaled(y, k3, TIME_STEP), parameters, lane, after)
            row[lane], row[SIMD_WIDTH + lane], row[2 * SIMD_WIDTH + lane] = y
            row[3 * SIMD_WIDTH + lane], row[4 * SIMD_WIDTH + lane], row[5 * SIMD_WIDTH + lane] = k1
            total = _add_scaled(_add_scaled(k1, k4, 1), _add_scaled(k2, k3, 1), 2)
            y = _add_scaled(y, total, TIME_STEP / 6)
            state[lane], state[SIMD_WIDTH + lane], state[2 * SIMD_WIDTH + lane] = y


_SeiState = tuple[float, float, float]


@jit_compile
def _compute_derivatives(y: _SeiState, parameters: Array, lane: int, w: float) -> _SeiState:
    s, e, i = y
    beta = parameters[0, lane] + w * (parameters[4, lane] - parameters[0, lane])
    death = parameters[3, lane] + w * (parameters[5, lane] - parameters[3, lane])
    infected, incubated = beta * s * i, parameters[1, lane] * e
    return -infected, infected - incubated, incubated - (parameters[2, lane] + death) * i


@jit_compile
def _add_scaled(y: _SeiState, derivatives: _SeiState, h: float) -> _SeiState:
    return y[0] + h * derivatives[0], y[1] + h * derivatives[1], y[2] + h * derivatives[2]


@jit_compile
def _interpolate_state(
    trajectory: Array, lane: int, steps: float, out: Array, sample: int, row: int
) -> None:
    t, removed = steps - int(steps), POPULATION
    for compartment in range(3):
        index = (int(steps) * 6 + compartment) * SIMD_WIDTH + lane
        y0, k0 = trajectory[index], TIME_STEP * trajectory[index + 3 * SIMD_WIDTH]
        rise, k1 = (
            trajectory[index + 6 * SIMD_WIDTH] - y0,
            TIME_STEP * trajectory[index + 9 * SIMD_WIDTH],
        )
        value = y0 + t * rise + t * (1 - t) * ((1 - t) * (k0 - rise) - t * (k1 - rise))
        out[sample, row, compartment] = value
        removed -= value
    out[sample, row, 3] = removed


SIMULATOR = Seir()
