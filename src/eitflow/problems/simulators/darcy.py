"""−∇·(κ∇u) = 0 on the unit square, solved as a resistor network.

u(0, y) = exp(−(y − e₁)²/2) and u(1, y) = −exp(−(y − e₂)²/2), with zero flux elsewhere.
log κ is a sum of the leading Karhunen–Loève modes of exp(−|x − z|²/0.2).
"""

from functools import cache

import numpy as np
from numpy.random import Generator
from scipy.interpolate import CubicSpline

from eitflow.numerics.network import Network, NetworkSolver
from eitflow.problems.simulators.base import SimulatorWithSolution
from eitflow.runtime.arrays import Array
from eitflow.runtime.jit import jit_compile

CELL_COUNT = 16
_MAX_LOG_KAPPA = 12  # in prior standard deviations


class Darcy(SimulatorWithSolution):
    """Uses Richardson extrapolation from two grids to cancel the second-order error."""

    difference_step = 4e-3
    chunk_size = 64

    def __init__(self) -> None:
        self.axes = {"y": _create_axis(CELL_COUNT), "x": _create_axis(CELL_COUNT)}

    def __call__(self, parameters: Array, design: Array, rng: Generator) -> Array:
        return _interpolate_pressure(_solve_extrapolated(parameters, design), design)

    def predict(
        self, parameters: Array, design: Array, rng: Generator
    ) -> tuple[Array, dict[str, Array]]:
        u = _solve_extrapolated(parameters, design)
        field = parameters.astype(np.float32) @ _evaluate_modes_at_nodes(parameters.shape[1])
        return _interpolate_pressure(u, design), {"u": u, "log_kappa": field.reshape(u.shape)}


def evaluate_modes(mode_count: int, x: Array, y: Array) -> Array:
    """Return √λ φ(`x`, `y`) as (mode, point), in order of decreasing eigenvalue λ.

    The kernel is a product, so mode (k, l) is φₖ(x) φₗ(y). Each φ is positive at 0, and of two
    modes that tie, the one with the smaller k comes first.
    """
    nodes, weights = np.polynomial.legendre.leggauss(48)
    nodes, roots = (nodes + 1) / 2, np.sqrt(weights / 2)

    def evaluate_kernel(points: Array) -> Array:
        return np.asarray(np.exp(-((points[:, None] - nodes) ** 2) / 0.2) * roots)

    values, vectors = np.linalg.eigh(roots[:, None] * evaluate_kernel(nodes))
    values, vectors = values[:-13:-1], vectors[:, :-13:-1]
    vectors = vectors * np.sign(evaluate_kernel(np.zeros(1)) @ vectors) / np.sqrt(values)
    order = np.argsort(-np.outer(values, values), axis=None, kind="stable")[:mode_count]
    x_indices, y_indices = np.divmod(order, len(values))
    x_factors = evaluate_kernel(x) @ vectors[:, x_indices]
    y_factors = evaluate_kernel(y) @ vectors[:, y_indices]
    return np.asarray((x_factors * y_factors).T, np.float32)


class _GridSolver:
    """Each cell joins its corners along its four sides. The left and right nodes are terminals."""

    def __init__(self, cell_count: int) -> None:
        self._y = _create_axis(cell_count).astype(np.float32)
        inner_count = (cell_count + 1) * (cell_count - 1)
        left, right = inner_count + np.arange(2 * (cell_count + 1)).reshape(2, -1)
        self._index = index = np.column_stack(
            [left, np.arange(inner_count).reshape(cell_count + 1, -1), right]
        )
        a, b, c, d = index[:-1, :-1], index[:-1, 1:], index[1:, 1:], index[1:, :-1]
        sides = np.array([[a, b], [b, c], [c, d], [d, a]]).reshape(4, 2, -1).transpose(2, 0, 1)
        no_edges = np.empty((0, 2), int)
        conductances, terminal_count = np.full((cell_count**2, 4), 0.5), 2 * (cell_count + 1)
        network = Network(inner_count, terminal_count, sides, conductances, no_edges, np.empty(0))
        self._solver = NetworkSolver(network)

    def solve_pressure(self, log_kappa: Array, peaks: Array) -> Array:
        """Map `log_kappa`, (sample, cell), and `peaks`, (sample, 2), to u as (sample, y, x)."""
        boundary_values = np.exp(-((self._y - peaks[..., None].astype(np.float32)) ** 2) / 2)
        boundary_values[:, 1] *= -1
        kappa = np.exp(log_kappa.clip(-_MAX_LOG_KAPPA, _MAX_LOG_KAPPA))
        potentials = self._solver.compute_potentials(
            kappa, boundary_values.reshape(len(boundary_values), -1)
        )
        return potentials.take(self._index, axis=1)


def _solve_extrapolated(parameters: Array, design: Array) -> Array:
    latents, peaks = parameters.astype(np.float32), design[:, 0, 2:]
    fine, coarse = (
        _get_grid_solver(cell_count).solve_pressure(
            latents @ _evaluate_modes_at_cells(latents.shape[1], cell_count), peaks
        )
        for cell_count in (CELL_COUNT, CELL_COUNT // 2)
    )
    prolongation = _build_prolongation()
    pressure: Array = fine + prolongation @ ((fine[:, ::2, ::2] - coarse) / 3) @ prolongation.T
    return pressure


@jit_compile
def _interpolate_pressure(u: Array, design: Array) -> Array:
    """Interpolate `u` bicubically at the (x, y) of each `design` row: (sample, row, 1)."""
    values = np.zeros((len(u), design.shape[1], 1))
    for sample in range(len(u)):
        for row in range(design.shape[1]):
            left, x_weights = _compute_stencil(design[sample, row, 0])
            top, y_weights = _compute_stencil(design[sample, row, 1])
            for i in range(4):
                for j in range(4):
                    values[sample, row, 0] += (
                        y_weights[i] * x_weights[j] * u[sample, top + i, left + j]
                    )
    return values


@jit_compile
def _compute_stencil(coordinate: float) -> tuple[int, tuple[float, float, float, float]]:
    """Return the first of the four nodes around `coordinate`, and their Lagrange weights."""
    first = min(max(int(coordinate * CELL_COUNT) - 1, 0), CELL_COUNT - 3)
    a = coordinate * CELL_COUNT - first
    b, c, d = a - 1, a - 2, a - 3
    return first, (-b * c * d / 6, a * c * d / 2, -a * b * d / 2, a * b * c / 6)


def _create_axis(cell_count: int) -> Array:
    return np.linspace(0, 1, cell_count + 1)


def _evaluate_modes_on_grid(mode_count: int, axis: Array) -> Array:
    x, y = np.meshgrid(axis, axis)
    return evaluate_modes(mode_count, x.ravel(), y.ravel())


@cache
def _evaluate_modes_at_cells(mode_count: int, cell_count: int) -> Array:
    return _evaluate_modes_on_grid(mode_count, (np.arange(cell_count) + 0.5) / cell_count)


@cache
def _evaluate_modes_at_nodes(mode_count: int) -> Array:
    return _evaluate_modes_on_grid(mode_count, _create_axis(CELL_COUNT))


@cache
def _build_prolongation() -> Array:
    """Return the (fine node, coarse node) weights of cubic spline interpolation."""
    coarse_axis = _create_axis(CELL_COUNT // 2)
    spline = CubicSpline(coarse_axis, np.eye(len(coarse_axis)))
    return np.asarray(spline(_create_axis(CELL_COUNT)), np.float32, order="C")


_get_grid_solver = cache(_GridSolver)
SIMULATOR = Darcy()
