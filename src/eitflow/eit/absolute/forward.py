"""The benchmark's forward model: from cell conductivities to its 195 readings, in volts."""

from functools import cache

import numpy as np

from eitflow.eit.absolute.prior import PRIORS
from eitflow.eit.absolute.spec import PriorName
from eitflow.eit.forward import BatchedSolver, compute_uniform_transfer, map_solves
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow.rigs import PRESETS
from eitflow.runtime.arrays import Array

RIG = PRESETS["benchmark"]
NOISE_SD = 2e-4
CONTACT_IMPEDANCE = 0.01
FINE_REFINEMENT = 3
"""The refinement of the mesh that serves as ground truth."""


class BenchmarkForwardModel:
    """Readings on one mesh, scaled so that conductivity 1 gives the fine mesh's `uniform_readings`.

    Most of a coarse mesh's error arises at the electrodes and is the same for any body, so the
    scaling removes it.
    """

    def __init__(self, refinement: float, uniform_readings: Array) -> None:
        self.solver = _get_solver(refinement)
        self.mesh = self.solver.mesh
        entry_count = RIG.electrode_count**2
        unit_matrices = np.eye(entry_count).reshape(entry_count, RIG.electrode_count, -1)
        self.correction = uniform_readings / compute_uniform_readings(refinement)
        self.reading_map = (RIG.compute_readings(unit_matrices) * self.correction).astype(
            np.float32
        )
        """(electrode², reading): the linear map from a flattened transfer matrix."""

    def __call__(self, conductivity: Array) -> Array:
        """Compute the readings of `conductivity`: (sample, cell) -> (sample, reading)."""
        transfer = self.solver.compute_transfer_matrices(conductivity)
        return transfer.reshape(len(transfer), -1) @ self.reading_map


class LatentSimulator:
    """A prior composed with a forward model."""

    def __init__(self, prior_name: PriorName, forward_model: BenchmarkForwardModel) -> None:
        self._forward_model = forward_model
        self.compute_conductivity = PRIORS[prior_name].build_conductivity_map(forward_model.mesh)

    def __call__(self, latents: Array) -> Array:
        """Simulate noise-free readings on all cores: (sample, latent) -> (sample, reading)."""
        return map_solves(
            lambda chunk: self._forward_model(self.compute_conductivity(chunk)), latents
        )


def build_forward_model(refinement: float = 1) -> BenchmarkForwardModel:
    """Build the forward model on the disk mesh of `refinement`, corrected by the fine mesh."""
    return BenchmarkForwardModel(refinement, compute_uniform_readings(FINE_REFINEMENT))


@cache
def compute_uniform_readings(refinement: float) -> Array:
    """Compute the uncorrected readings at conductivity 1, on the disk mesh of `refinement`."""
    return RIG.compute_readings(compute_uniform_transfer(_get_solver(refinement)))


def add_noise(readings: Array, rng: np.random.Generator) -> Array:
    """Return `readings` plus the benchmark's independent Gaussian noise."""
    return readings + NOISE_SD * rng.standard_normal(readings.shape, dtype=np.float32)


@cache
def _get_solver(refinement: float) -> BatchedSolver:
    mesh = build_disk_mesh(RIG.electrode_count, coverage=0.5, refinement=refinement)
    return BatchedSolver(mesh, CONTACT_IMPEDANCE)
