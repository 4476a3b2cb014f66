"""Simulated tanks, each with its own electrode geometry and contact impedance."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.random import Generator

from eitflow.eit.forward import BatchedSolver, compute_area_fractions, compute_uniform_transfer
from eitflow.eit.geometry.mesh import ElectrodeMesh, build_disk_mesh
from eitflow.runtime.arrays import Array
from eitflow_training.tasks.difference.distributions import sample_log_uniform
from eitflow_training.tasks.tank.prior import TankPriorSamples

COVERAGE_RANGE = (0.15, 0.6)
CONTACT_IMPEDANCE_RANGE = (1e-3, 0.1)
MAX_POSITION_SD = 0.03
"""The maximum sd of an electrode's position, as a fraction of the electrode spacing."""
IRREGULAR_COVERAGE_RANGE = (0.03, 0.6)
IRREGULAR_MAX_POSITION_SD = 0.12
HETEROGENEITY_RANGE = (1e-3, 0.03)
"""The sd of the smooth change in the background's log conductivity."""
CONDUCTOR_DEPOLARIZATION, INSULATOR_DEPOLARIZATION = np.float32(1), np.float32(0.15)
"""The factors of the mixing rule with which a coarse mesh gives the readings of a fine one."""


def compute_nominal_transfer(electrode_count: int) -> Array:
    """Return the transfer matrix of the uniform tank against which references are calibrated."""
    solver = BatchedSolver(build_disk_mesh(electrode_count, refinement=3))
    return compute_uniform_transfer(solver).astype(np.float64)


class SimulatedTank:
    def __init__(self, mesh: ElectrodeMesh, contact_impedance: float) -> None:
        self.mesh = mesh
        self._solver = BatchedSolver(mesh, contact_impedance)
        self.empty_transfer = compute_uniform_transfer(self._solver)
        x, y = mesh.centroids.T
        monomials = np.array([x**i * y**j for i in range(4) for j in range(4 - i) if i + j])
        self._trends = (monomials / monomials.std(axis=1, keepdims=True) / 3).astype(np.float32)

    @classmethod
    def create_random(cls, electrode_count: int, refinement: float, rng: Generator) -> Self:
        """Sample the electrodes' coverage, contact impedance and position errors."""
        mesh = build_disk_mesh(electrode_count, rng.uniform(*COVERAGE_RANGE), refinement)
        contact_impedance = sample_log_uniform(rng, CONTACT_IMPEDANCE_RANGE, 1).item()
        mesh = _displace_electrodes(mesh, rng.uniform(0, MAX_POSITION_SD), rng)
        return cls(mesh, contact_impedance)

    @classmethod
    def create_irregular(cls, electrode_count: int, refinement: float, rng: Generator) -> Self:
        """Like `create_random`, with electrodes that may be narrow or unevenly spaced."""
        coverage = sample_log_uniform(rng, IRREGULAR_COVERAGE_RANGE, 1).item()
        mesh = build_disk_mesh(electrode_count, coverage, refinement)
        contact_impedance = sample_log_uniform(rng, CONTACT_IMPEDANCE_RANGE, 1).item()
        mesh = _displace_electrodes(mesh, rng.uniform(0, IRREGULAR_MAX_POSITION_SD), rng)
        return cls(mesh, contact_impedance)

    @property
    def area_weights(self) -> Array:
        """Each element's fraction of the tank's area, (element,)."""
        weights: Array = self.mesh.volumes / self.mesh.volumes.sum()
        return weights

    def simulate_samples(self, samples: TankPriorSamples, rng: Generator) -> tuple[Array, Array]:
        """Return the transfer matrices of `samples`, and their mean classes, (sample, element)."""
        depths, log_contrasts = samples.compute_levels(self.mesh.nodes)
        fractions = compute_area_fractions(depths, self.mesh.cells)
        log_contrasts = log_contrasts.take(self.mesh.cells[:, 0], axis=1)
        weights = rng.standard_normal((len(depths), len(self._trends)), np.float32)
        weights *= sample_log_uniform(rng, HETEROGENEITY_RANGE, len(depths))
        background = 1 + weights @ self._trends
        conductivity = background * _compute_mixture_conductivity(fractions, np.exp(log_contrasts))
        transfers = self._solver.compute_transfer_matrices(conductivity)
        return transfers, fractions * np.sign(log_contrasts)


def _compute_mixture_conductivity(fraction: Array, contrast: Array) -> Array:
    """Apply Bruggeman's formula to the elements of which an object fills `fraction`.

    A linear element ties its three nodes together, so the isotropic depolarization factor, 1/2,
    would give an object the readings of one with up to 20% more area.
    """
    factor = np.where(contrast > 1, CONDUCTOR_DEPOLARIZATION, INSULATOR_DEPOLARIZATION)
    linear_term = (fraction - factor) * contrast + 1 - fraction - factor
    root = np.sqrt(linear_term**2 + 4 * factor * (1 - factor) * contrast)
    conductivity: Array = 2 * factor * contrast / (root - linear_term)
    return conductivity


def _displace_electrodes(mesh: ElectrodeMesh, sd: float, rng: Generator) -> ElectrodeMesh:
    """Move each electrode along the wall, with the nodes near it; `sd` is in electrode spacings."""
    count = mesh.electrode_count
    angles, shifts = 2 * np.pi / count * np.array([np.arange(count), rng.normal(0, sd, count)])
    points = mesh.nodes @ [1, 1j]
    rotations = np.interp(np.angle(points), angles, shifts, period=2 * np.pi) * np.abs(points) ** 4
    points *= np.exp(1j * rotations)
    return replace(mesh, nodes=np.column_stack([points.real, points.imag]))
