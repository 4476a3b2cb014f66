"""Record `data/` and `expected/` from release 0.2. Run it only against a checkout of 083de52.

    git worktree add ../release 083de52
    cp -r tests/golden ../release/tests/
    cd ../release && pip install -e ".[cpu,train]" && python -m tests.golden.record_expected

Then copy both directories back. The script simulates the inputs, and runs the golden tests in a
mode that stores each value instead of comparing it. It exits if the installed code is not that of
083de52: never record again to make a failing test pass.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.linalg import splu
from scipy.spatial import Delaunay

import eitflow
from eitflow.eit.breathing.phantom import breathing_chest
from eitflow.eit.phantoms import phantom_frames
from eitflow.rigs import parse_rig
from tests.golden.release import (
    EXPECTED_DIRECTORY,
    GOLDEN_DIRECTORY,
    INPUTS_PATH,
    RECORD_VARIABLE,
    RELEASE_COMMIT,
    REPOSITORY_ROOT,
)

RING_COUNT = 32
# Centre (as a complex number), radius and conductivity of each inclusion.
INCLUSIONS = ((-0.4 + 0.3j, 0.27, 0.01), (0.35 - 0.35j, 0.22, 50))


def check_checkout():
    paths = ["src", "service", "training", "models"]
    command = ["git", "diff", "--quiet", RELEASE_COMMIT, "--", *paths]
    is_release = subprocess.run(command, cwd=REPOSITORY_ROOT).returncode == 0
    if not is_release or not Path(eitflow.__file__).is_relative_to(REPOSITORY_ROOT):
        sys.exit(f"{eitflow.__file__} is not from an unchanged checkout of {RELEASE_COMMIT}")


def simulate_tank(rig_name, inclusions):
    """Return a unit disk's readings, by linear finite elements and the gap electrode model."""
    rig = parse_rig(rig_name)
    rings = [
        ring / RING_COUNT * np.exp(2j * np.pi * np.arange(8 * ring) / (8 * ring))
        for ring in range(1, RING_COUNT + 1)
    ]
    nodes = np.concatenate([[0], *rings])
    triangles = Delaunay(np.column_stack([nodes.real, nodes.imag])).simplices
    corners = nodes[triangles]
    conductivity = np.ones(len(triangles))
    for centre, radius, value in inclusions:
        conductivity[abs(corners.mean(axis=1) - centre) < radius] = value

    edges = np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)
    areas = abs((edges[:, 0].conj() * edges[:, 1]).imag) / 2
    products = (edges[:, :, None] * edges[:, None].conj()).real
    entries = products * (conductivity / (4 * areas))[:, None, None]
    indices = np.repeat(triangles, 3, axis=1).ravel(), np.tile(triangles, 3).ravel()
    stiffness = coo_array((entries.ravel(), indices)).tocsc()
    stiffness[0, 0] += 1  # Grounds the centre node.

    electrode_count = rig.drive.shape[1]
    direction = -1 if rig.clockwise else 1
    angles = np.radians(rig.first_electrode_deg)
    angles += direction * 2 * np.pi * np.arange(electrode_count) / electrode_count
    is_near = abs(nodes[:, None] - np.exp(1j * angles)) < 1.6 / electrode_count
    weights = is_near & (abs(nodes)[:, None] > 0.999)
    weights = weights / weights.sum(axis=0)
    transfer = weights.T @ splu(stiffness).solve(weights)
    return np.einsum("ri,ij,rj->r", rig.measure, transfer, rig.drive)


def simulate_inputs():
    """Return (frame, reading) arrays by name.

    `benchmark` is one frame of two disks. `chest` is three breaths of 16 frames on the rig
    `eidors`. The others are tanks on the rig of that name: empty, and then in the last frame
    (the last two for `eidors`) with INCLUSIONS.
    """
    rng = np.random.default_rng(0)
    arrays = {"benchmark": phantom_frames("two-disks"), "chest": breathing_chest(3, 16)}
    for rig_name, frame_counts in {"eidors": (4, 2), "kit4": (1, 1), "ktc2023": (1, 1)}.items():
        states = [simulate_tank(rig_name, ()), simulate_tank(rig_name, INCLUSIONS)]
        frames = np.repeat(states, frame_counts, axis=0)
        arrays[rig_name] = frames * rng.normal(1, 1e-3, frames.shape)
    return {name: array.astype(np.float32) for name, array in arrays.items()}


def main():
    check_checkout()
    np.savez_compressed(INPUTS_PATH, **simulate_inputs())
    for path in EXPECTED_DIRECTORY.glob("*.json"):
        path.unlink()
    command = [sys.executable, "-m", "pytest", GOLDEN_DIRECTORY]
    environment = os.environ | {RECORD_VARIABLE: RELEASE_COMMIT}
    sys.exit(subprocess.run(command, cwd=REPOSITORY_ROOT, env=environment).returncode)


if __name__ == "__main__":
    main()
