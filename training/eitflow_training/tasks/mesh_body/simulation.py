"""Simulated meshes whose shape and electrode positions deviate slightly from the recipe's."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import cdist

from eitflow.eit.body.spec import BodySpec, Errors
from eitflow.eit.forward import create_solver
from eitflow.eit.geometry.mesh import ElectrodeMesh, compute_signed_volumes
from eitflow.runtime.arrays import Array
from eitflow_training.tasks.body.prior import ObjectCenterSampler
from eitflow_training.tasks.body.simulation import (
    CONTACT_IMPEDANCE_RANGE,
    MAX_LOG_CHANGE,
    MIN_SOLVED_AMPLITUDE,
)
from eitflow_training.tasks.difference.distributions import sample_log_uniform
from eitflow_training.tasks.mesh_body.prior import MeshPriorSampler, MeshPriorSamples

_CONTACT_LOG_SD = 0.3
"""Of each electrode's contact impedance about their common value."""
_CELL_WIDTH_FACTOR = 1.5
"""The width of a simplex, relative to that of a cube of its volume."""


class SimulatedMesh:
    """`mesh` with one random deformation. The prior is sampled on the undeformed cells."""

    def __init__(
        self,
        spec: BodySpec,
        mesh: ElectrodeMesh,
        centers: ObjectCenterSampler,
        rng: Generator,
        sample_count: float = np.inf,
    ) -> None:
        self.mesh = mesh
        spacings = _CELL_WIDTH_FACTOR * mesh.volumes ** (1 / mesh.dimension)
        self.prior_sampler = MeshPriorSampler(
            spec.training_prior, centers, mesh.centroids, spacings
        )
        self._solver = create_solver(
            _deform_mesh(mesh, spec.errors, rng), sample_count=sample_count
        )

    def simulate_samples(self, samples: MeshPriorSamples, rng: Generator) -> tuple[Array, Array]:
        """Return the reference's transfer matrix, and each sample's change per unit amplitude.

        They are (electrode, electrode) and (sample, electrode, electrode).
        """
        common_contact = sample_log_uniform(rng, CONTACT_IMPEDANCE_RANGE, 1).item()
        contacts = common_contact * rng.lognormal(0, _CONTACT_LOG_SD, self.mesh.electrode_count)
        amplitudes = np.maximum(samples.amplitudes, MIN_SOLVED_AMPLITUDE)
        changes = np.clip(amplitudes * samples.change, -MAX_LOG_CHANGE, MAX_LOG_CHANGE)
        conductivity = np.exp(np.vstack([samples.reference, samples.reference + changes]))
        transfers = self._solver.compute_transfer_matrices(conductivity, contacts)
        return transfers[0], (transfers[1:] - transfers[0]) / amplitudes[..., None]


def _deform_mesh(mesh: ElectrodeMesh, errors: Errors, rng: Generator) -> ElectrodeMesh:
    """Stretch `mesh`, and shift each electrode with the nodes around it."""
    nodes, centers, d = mesh.nodes, mesh.electrode_centers, mesh.dimension
    displacement = nodes @ rng.normal(0, errors.shape / np.sqrt(d), (d, d))
    spacings = np.sort(cdist(centers, centers), axis=1)[:, 1]
    weights = np.exp(-2 * (cdist(nodes, centers) / spacings) ** 2)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
    shifts = rng.random() * errors.placement * rng.standard_normal(centers.shape).clip(-2, 2)
    displacement += weights @ (spacings[:, None] * shifts)
    volumes = compute_signed_volumes(nodes[mesh.cells])
    while (compute_signed_volumes((nodes + displacement)[mesh.cells]) / volumes).min() < 0.1:
        displacement /= 2  # A sliver cell would be inverted.
    return replace(mesh, nodes=nodes + displacement)
