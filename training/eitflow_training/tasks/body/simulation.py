"""Simulated bodies whose outline and electrode positions deviate slightly from the recipe's."""

import numpy as np
from numpy.random import Generator

from eitflow.eit.body.geometry import BodyGeometry
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.forward.assembly import assemble_network
from eitflow.eit.geometry.mesh import build_polygon_mesh
from eitflow.eit.geometry.outline import Points, to_points
from eitflow.numerics.network import NetworkSolver
from eitflow.runtime.arrays import Array
from eitflow_training.tasks.body.prior import BodyPriorSampler, BodyPriorSamples
from eitflow_training.tasks.difference.distributions import sample_log_uniform

CONTACT_IMPEDANCE_RANGE = (3e-3, 0.3)
WIDTH_FRACTION_RANGE = (0.6, 1.0)
"""The fraction of an electrode's nominal width that makes contact."""

MIN_SOLVED_AMPLITUDE = 0.1
"""A smaller change would be lost in rounding, so it is solved at this amplitude and scaled down."""
_SOLVED_MOVEMENT = 0.01
MAX_LOG_CHANGE = 6
_NORMAL_DISPLACEMENT_SD = 0.4
"""An electrode's displacement normal to the outline, relative to its displacement along it."""


class SimulatedBody:
    """One mesh, which every simulation deforms at random: that is far cheaper than remeshing."""

    def __init__(self, spec: BodySpec, rotation: float, refinement: float, rng: Generator) -> None:
        self.geometry = geometry = BodyGeometry.from_spec(spec)
        self.rotation, self._errors = rotation, spec.errors
        arc_positions = geometry.rotate_electrodes(rotation)
        width = geometry.electrode_width * rng.uniform(*WIDTH_FRACTION_RANGE)
        self.mesh = build_polygon_mesh(geometry.outline, arc_positions, width, refinement)
        self.prior_sampler = BodyPriorSampler(
            spec.training_prior, geometry, to_points(self.mesh.centroids)
        )
        network = assemble_network(
            self.mesh, sample_log_uniform(rng, CONTACT_IMPEDANCE_RANGE, 1).item()
        )
        self._solver, self._edges = NetworkSolver(network), network.element_edges
        self._nodes = to_points(self.mesh.nodes)
        self._shape_modes = _compute_shape_modes(self._nodes)
        self._electrode_modes = _compute_electrode_modes(geometry, arc_positions, self._nodes)

    def simulate_samples(self, samples: BodyPriorSamples, rng: Generator) -> tuple[Array, Array]:
        """Return the reference transfer matrices of `samples`, and changes per unit amplitude.

        Both are (sample, electrode, electrode).
        """
        errors, count = self._errors, len(samples.amplitudes)
        position_sd = rng.random() * errors.placement
        nodes = self._nodes + self._sample_displacement(errors.shape, position_sd, rng)
        amplitudes = np.maximum(samples.amplitudes, MIN_SOLVED_AMPLITUDE)
        change = np.clip(amplitudes * samples.change, -MAX_LOG_CHANGE, MAX_LOG_CHANGE)
        references = self._solve_transfer(nodes, samples.reference)
        frames = self._solve_transfer(nodes, samples.reference + change)
        changes = (frames - references) / amplitudes[..., None]
        if errors.movement:
            position_sd = 2 * rng.random() * _SOLVED_MOVEMENT
            moved = nodes + self._sample_displacement(_SOLVED_MOVEMENT, position_sd, rng)
            movements = sample_log_uniform(rng, (errors.movement / 50, errors.movement), count)
            artifacts = self._solve_transfer(moved, samples.reference) - references
            changes += artifacts * movements[..., None] / _SOLVED_MOVEMENT
        return references, changes

    def _sample_displacement(self, shape_sd: float, position_sd: float, rng: Generator) -> Points:
        weights = to_points(rng.standard_normal((len(self._shape_modes), 2))) / np.sqrt(2)
        count = len(self._electrode_modes)
        tangential = rng.standard_normal(count).clip(-2, 2) + rng.standard_normal()
        normal = rng.normal(0, _NORMAL_DISPLACEMENT_SD, count).clip(-1, 1)
        displacement: Points = (
            shape_sd * weights @ self._shape_modes
            + position_sd * (tangential + 1j * normal) @ self._electrode_modes
        )
        return displacement

    def _solve_transfer(self, nodes: Points, log_conductivity: Array) -> Array:
        # The conductance of an edge is half the cotangent of the angle opposite to it.
        opposite = self._edges.sum(axis=(1, 2))[:, None] // 2 - self._edges.sum(axis=2)
        vectors = nodes[self._edges] - nodes[opposite][..., None]
        products = vectors[..., 0].conj() * vectors[..., 1]
        conductances = (products.real / np.abs(products.imag) / 2).astype(np.float32)
        solver = self._solver.with_element_conductances(conductances)
        return solver.compute_transfer_matrices(np.exp(log_conductivity, dtype=np.float32))


def _compute_shape_modes(nodes: Points) -> Points:
    """Return smooth displacements other than translation, rotation and scaling: (mode, node)."""
    z = nodes.conj()
    return np.array([z, z**2 / 2, z * nodes / 2, nodes**2 / 2, z**3 / 4, nodes**3 / 4, z**4 / 8])


def _compute_electrode_modes(geometry: BodyGeometry, arc_positions: Array, nodes: Points) -> Points:
    """Return the displacement, (electrode, node), that moves each electrode along the outline.

    Its length is the distance to the nearest other electrode.
    """
    outline = geometry.outline
    centers = outline.interpolate(arc_positions)
    spacings = np.sort(np.abs(centers[:, None] - centers), axis=1)[:, 1]
    tangents = outline.interpolate(arc_positions + 0.01) - outline.interpolate(arc_positions - 0.01)
    weights = np.exp(-2 * (np.abs(nodes - centers[:, None]) / spacings[:, None]) ** 2)
    modes: Points = (spacings * tangents / np.abs(tangents))[:, None] * weights
    modes /= np.maximum(weights.sum(axis=0), 1)
    return modes
