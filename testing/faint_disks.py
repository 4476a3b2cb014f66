"""Disks in a 16-electrode tank, with contrasts below those of the tank prior."""

from functools import cache

import numpy as np

from eitflow.eit.forward import BatchedSolver
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow.rigs import PRESETS


@cache
def _get_solver():
    mesh = build_disk_mesh(16, coverage=0.4, refinement=1.5)
    return mesh, BatchedSolver(mesh)


def image_disk(model, center, radius, contrast, rng):
    """Return the result for a disk at `center`, x + iy, with 0.05% noise, and its true area."""
    (mesh, solver), rig = _get_solver(), PRESETS["eidors"]
    is_inside = np.abs(mesh.centroids @ [1, 1j] - center) < radius
    conductivity = np.where(is_inside, [[1], [contrast]], 1).astype(np.float32)
    readings = rig.compute_readings(solver.compute_transfer_matrices(conductivity))
    reference, frame = readings * rng.normal(1, 5e-4, readings.shape)
    result = model.posterior(frame, reference=reference, rig=rig, samples=200, grid=32)
    return result, mesh.volumes[is_inside].sum() / mesh.volumes.sum()


def measure_faint_coverage(model, count, rng):
    """Return the coverage of the area for `count` disks with a log contrast of ±0.1 to ±0.9."""
    covered = []
    for radius in rng.uniform(0.12, 0.35, count):
        center = (0.85 - radius) * rng.random() ** 0.5 * np.exp(2j * np.pi * rng.random())
        contrast = np.exp(rng.uniform(0.1, 0.9) * rng.choice([-1, 1]))
        result, area = image_disk(model, center, radius, contrast, rng)
        covered.append(result.area.low < area < result.area.high)
    return np.mean(covered)
