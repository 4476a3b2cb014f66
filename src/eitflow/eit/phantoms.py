"""Ellipses of conductivity 2 on a background of 1, and their frames on the benchmark rig.

An array of ellipses is (frame, ellipse, 4): the center's x and y, then the semi-axes along x and y.
"""

import numpy as np

from eitflow.eit.absolute.forward import add_noise, build_forward_model
from eitflow.eit.forward import compute_area_fractions
from eitflow.eit.imaging.grid import get_pixel_centers, to_image
from eitflow.numerics.network import SOLVE_CHUNK_SIZE
from eitflow.runtime.arrays import Array
from eitflow.runtime.threads import map_in_chunks

REFINEMENT = 2  # finer than the training mesh, and fast enough for a demo


def _build_breathing_ellipses() -> Array:
    """Return two lungs that expand and contract four times."""
    s = np.sin(2 * np.pi * np.arange(720) / 180)
    lungs = [np.broadcast_arrays(x, 0, 0.24 + 0.05 * s, 0.32 + 0.08 * s) for x in (-0.45, 0.45)]
    return np.transpose(lungs, (2, 0, 1))


def _build_orbit_ellipses() -> Array:
    """Return two opposite disks that orbit clockwise once, then merge at the center."""
    frame = np.arange(72)
    distance = 0.5 * np.minimum(1, (71 - frame) / 24)
    center = distance * np.exp(-2j * np.pi * np.minimum(frame, 48) / 48)
    disks = [
        np.broadcast_arrays(sign * center.real, sign * center.imag, radius, radius)
        for sign, radius in ((1, 0.27), (-1, 0.22))
    ]
    return np.transpose(disks, (2, 0, 1))


PHANTOMS: dict[str, Array] = {
    "two-disks": np.array([[[-0.38, 0.30, 0.33, 0.33], [0.40, -0.32, 0.263, 0.263]]]),
    "breathing": _build_breathing_ellipses(),
    "orbit": _build_orbit_ellipses(),
}


def compute_ellipse_levels(ellipses: Array, points: Array) -> Array:
    """Return a level set (frame, point), positive inside `ellipses`, at `points` (point, 2)."""
    x, y, semi_axis_x, semi_axis_y = np.moveaxis(ellipses, -1, 0)[..., None]
    distances = np.hypot((points[:, 0] - x) / semi_axis_x, (points[:, 1] - y) / semi_axis_y)
    return np.asarray((1 - distances).max(axis=1), np.float32)


def ellipse_readings(ellipses: Array, contrast: float = 2, refinement: float = REFINEMENT) -> Array:
    """Simulate noise-free volts (frame, reading) for `ellipses` of conductivity `contrast`."""
    forward_model = build_forward_model(refinement)
    mesh = forward_model.mesh

    def simulate_chunk(chunk: Array) -> Array:
        fractions = compute_area_fractions(compute_ellipse_levels(chunk, mesh.nodes), mesh.cells)
        return forward_model(1 + (contrast - 1) * fractions)

    return map_in_chunks(simulate_chunk, ellipses, SOLVE_CHUNK_SIZE)


def rasterize_ellipses(ellipses: Array, grid: int = 64) -> Array:
    """Return the true conductivity of `ellipses` as images (frame, grid, grid)."""
    return to_image(1.0 + (compute_ellipse_levels(ellipses, get_pixel_centers(grid)) > 0), grid)


def phantom_frames(name: str, seed: int = 0) -> Array:
    """Simulate the frames (frame, reading) of `PHANTOMS[name]`, with the benchmark's noise."""
    return add_noise(ellipse_readings(PHANTOMS[name]), np.random.default_rng(seed))
