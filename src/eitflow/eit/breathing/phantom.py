"""Simulated chests that share no outline, mesh, electrode position or organ with training.

The anatomy is defined on the unit disk and mapped to the outline, so it fits any other outline.
"""

import numpy as np

from eitflow.eit.forward import BatchedSolver
from eitflow.eit.geometry.mesh import build_polygon_mesh
from eitflow.eit.geometry.outline import Outline, Points, to_points
from eitflow.rigs import PRESETS, Rig
from eitflow.runtime.arrays import Array

RIG = PRESETS["eidors"]
RELATIVE_NOISE_SD = 0.002

_ADULT_ASPECT_RATIO = 0.77
_EDGE_WIDTH = 0.25
"""The width of an organ's boundary, relative to its radius."""


class ChestPhantom:
    """A random chest. Its electrodes run clockwise from the sternum, with placement errors."""

    def __init__(
        self,
        rng: np.random.Generator,
        refinement: float = 1.5,
        electrode_count: int = 16,
        aspect_ratio: float = _ADULT_ASPECT_RATIO,
    ) -> None:
        """`aspect_ratio` is the mean of the chest's depth divided by its width."""
        outline = _sample_outline(rng, aspect_ratio / _ADULT_ASPECT_RATIO)
        errors = rng.normal(0, 0.08, electrode_count).clip(-0.2, 0.2) + rng.normal(0, 0.08)
        offsets = np.arange(electrode_count) + errors
        arc_positions = outline.top_position - offsets / electrode_count
        width = rng.uniform(0.05, 0.14) * 16 / electrode_count
        mesh = build_polygon_mesh(outline, arc_positions, width, refinement)
        self._solver = BatchedSolver(mesh, contact_impedance=10 ** rng.uniform(-2, -1))
        self.disk_centroids = map_to_disk(outline, to_points(mesh.centroids))
        self.sample_anatomy(rng)

    def sample_anatomy(self, rng: np.random.Generator) -> None:
        """Replace the organs and their ventilation, and keep the outline and the electrodes."""
        center_offsets = to_points(rng.normal([0, -0.03], 0.05, (2, 2)))
        self._lung_centers = np.array([-0.46, 0.48]) + center_offsets
        self._lung_semi_axes = rng.uniform([0.24, 0.5], [0.38, 0.72], (2, 2))
        self._lung_rotations = np.exp(1j * rng.normal([-0.12, 0.12], 0.12))
        self._heart_center = complex(*rng.normal([0.08, 0.38], 0.05))
        self._ventilation_gradient = rng.normal(0, 0.6)
        self._heart_change = rng.uniform(-0.1, 0.2)
        self._lung_resistivity = rng.uniform(1.5, 4)
        self.ventilation_weights = np.exp(rng.normal(0, 0.3, 2))
        """The relative ventilation of the subject's right and left lung."""

    def compute_tidal_change(self, disk_points: Points) -> Array:
        """Compute the change in log conductivity at `disk_points` for a breath of depth 1."""
        ventilation = self.ventilation_weights @ self.compute_lung_masks(disk_points)
        ventilation *= np.exp(self._ventilation_gradient * disk_points.imag)
        change: Array = self._heart_change * self.compute_heart_mask(disk_points) - ventilation
        return change

    def simulate_readings(self, depths: Array, rig: Rig = RIG) -> Array:
        """Simulate noise-free frames of `rig` at breath `depths`: (frame,) -> (frame, reading)."""
        changes = np.outer(depths, self.compute_tidal_change(self.disk_centroids))
        return self.simulate_changes(changes, rig)

    def simulate_changes(self, changes: Array, rig: Rig = RIG) -> Array:
        """Simulate `changes` in log conductivity at `disk_centroids`: (frame, cell) -> readings."""
        points = self.disk_centroids
        heart = self.compute_heart_mask(points)
        lungs = self.compute_lung_masks(points).max(axis=0)
        spine = _compute_soft_disk((points + 0.75j) / 0.14)
        baseline = 0.6 * heart - 2 * spine - np.log(self._lung_resistivity) * lungs
        conductivity = np.exp(baseline + changes)
        transfer = self._solver.compute_transfer_matrices(conductivity)
        return rig.compute_readings(transfer.astype(np.float64))

    def compute_heart_mask(self, disk_points: Points) -> Array:
        """Return (point,): 1 inside the heart and 0 outside."""
        return _compute_soft_disk((disk_points - self._heart_center) / 0.25)

    def compute_lung_masks(self, disk_points: Points) -> Array:
        """Return (lung, point): two ellipses, without the heart and the chest wall."""
        offsets = (disk_points - self._lung_centers[:, None]) / self._lung_rotations[:, None]
        semi_axis_x, semi_axis_y = self._lung_semi_axes.T[..., None]
        ellipses = _compute_soft_disk(offsets.real / semi_axis_x + 1j * offsets.imag / semi_axis_y)
        cavity = _compute_soft_disk(disk_points / 0.9, edge_width=0.08)
        return ellipses * (1 - self.compute_heart_mask(disk_points)) * cavity


def map_to_disk(outline: Outline, points: Points) -> Points:
    """Map `points` inside `outline` to the unit disk.

    The outline's bounding box is scaled to a square, and then each ray from the origin to length 1.
    """
    aspect = np.ptp(outline.vertices.real) / np.ptp(outline.vertices.imag)
    boundary, scaled = (z.real + 1j * aspect * z.imag for z in (outline.vertices, points))
    ray_lengths = np.interp(np.angle(scaled), np.angle(boundary), abs(boundary), period=2 * np.pi)
    disk_points: Points = scaled / ray_lengths
    return disk_points


def add_relative_noise(
    readings: Array, rng: np.random.Generator, relative_sd: float = RELATIVE_NOISE_SD
) -> Array:
    """Multiply each of `readings` by a Gaussian factor with mean 1 and sd `relative_sd`."""
    return readings * rng.normal(1, relative_sd, readings.shape)


def breathing_chest(breaths: int = 5, period: int = 80, depth: float = 0.3) -> Array:
    """Simulate noisy frames (frame, reading) of RIG, from one end-expiration to another.

    There are `breaths` breaths of `period` frames each. At their peak, the lungs' log conductivity
    has fallen by about `depth`.
    """
    rng, phases = np.random.default_rng(0), np.arange(period) / period
    depths = depth * np.sin(np.pi * phases**0.8) ** 2
    readings = ChestPhantom(rng, refinement=1).simulate_readings(depths)
    return add_relative_noise(np.tile(readings, (breaths, 1)), rng)


def _sample_outline(rng: np.random.Generator, depth_factor: float) -> Outline:
    """Sample a tapered superellipse of half-width 1."""
    circle, power = np.exp(2j * np.pi * np.arange(96) / 96), rng.uniform(2, 2.8)
    curve = circle / (abs(circle.real) ** power + abs(circle.imag) ** power) ** (1 / power)
    taper, aspect = rng.uniform(-0.05, 0.15), depth_factor * rng.uniform(0.62, 0.92)
    vertices = curve.real * (1 - taper * curve.imag) + 1j * aspect * curve.imag
    return Outline(vertices / vertices.real.max())


def _compute_soft_disk(points: Points, edge_width: float = _EDGE_WIDTH) -> Array:
    """Return 1 inside the unit circle and 0 outside, with a linear ramp of `edge_width`."""
    mask: Array = np.clip(0.5 + (1 - np.abs(points)) / edge_width, 0, 1)
    return mask
