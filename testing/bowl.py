"""Single objects in the bowl of docs/own-rig.md, simulated on a mesh that training never uses."""

from dataclasses import replace

import numpy as np

from eitflow.eit.body.pixels import get_pixel_points
from eitflow.eit.forward import BatchedSolver
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow.eit.geometry.outline import to_points
from eitflow.rigs.protocols import build_ring_rig

RIG = replace(build_ring_rig("adjacent", 8), first_electrode_deg=0.0, clockwise=False)


def simulate_objects(count, rig=RIG):
    """Return the empty bowl's readings, those of `count` objects, and their centers as x + iy."""
    rng, mesh = np.random.default_rng(0), build_disk_mesh(8, coverage=0.32)
    centers = 0.7 * np.sqrt(rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
    radii = rng.uniform(0.15, 0.25, (count, 1))
    is_inside = np.abs(to_points(mesh.centroids) - centers[:, None]) < radii
    log_conductivity = np.vstack([0 * is_inside[0], is_inside * rng.choice([-3, 3], (count, 1))])
    transfers = BatchedSolver(mesh).compute_transfer_matrices(np.exp(log_conductivity))
    readings = rig.compute_readings(transfers)
    empty, *frames = rng.normal(readings, 1e-3 * np.abs(readings))
    return empty, np.array(frames), centers


def locate_object(image):
    """Return the centroid, as x + iy, of the pixels of `image` above half of its peak magnitude."""
    magnitudes = np.nan_to_num(np.abs(image))
    weights = magnitudes * (magnitudes > magnitudes.max() / 2)
    return np.average(get_pixel_points(len(image)), weights=weights)
