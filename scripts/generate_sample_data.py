"""Simulate the tank recordings that `eitflow sample-data` copies.

Usage: python scripts/generate_sample_data.py
"""

import numpy as np

from eitflow.eit.forward import BatchedSolver
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow.eit.geometry.outline import to_points
from eitflow.rigs import PRESETS
from eitflow_cli.sample_data import SAMPLE_DIRECTORY

RIG = PRESETS["eidors"]
RELATIVE_NOISE_SD = 1e-3
EMPTY_FRAME_COUNT = 5
# Center (x + iy in the image), radius, and conductivity relative to the water's.
OBJECTS = [(0.4 + 0.3j, 0.22, 20.0), (-0.35 - 0.35j, 0.26, 0.02)]


def main():
    mesh, rng = build_disk_mesh(RIG.electrode_count, refinement=3), np.random.default_rng(0)
    # The mesh numbers its electrodes counter-clockwise from the x axis, unlike the rig.
    centroids = to_points(mesh.centroids)
    centroids = centroids.conj() if RIG.clockwise else centroids
    centroids *= np.exp(1j * np.radians(RIG.first_electrode_deg))
    conductivity = np.ones((2, len(centroids)))
    for center, radius, contrast in OBJECTS:
        conductivity[1, np.abs(centroids - center) < radius] = contrast
    transfer = BatchedSolver(mesh).compute_transfer_matrices(conductivity)
    empty, objects = RIG.compute_readings(transfer)
    for name, frames in {"empty": [empty] * EMPTY_FRAME_COUNT, "objects": [objects]}.items():
        noisy_frames = frames * rng.normal(1, RELATIVE_NOISE_SD, np.shape(frames))
        np.savetxt(SAMPLE_DIRECTORY / f"{name}.csv", noisy_frames, fmt="%.6g", delimiter=",")


if __name__ == "__main__":
    main()
