"""Round tanks with circular objects, simulated on a finer mesh with misplaced electrodes."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from eitflow.eit.forward.fields import FieldSolver
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow.eit.imaging.grid import get_pixel_centers, to_image
from eitflow.rigs.protocols import build_ring_rig

MATCH_DISTANCE = 0.25
"""In radii. A found object within this distance of a true one is that object."""
PLACEMENT_SD = 0.05
"""Of an electrode's position, relative to the distance between neighbors."""


@dataclass(frozen=True)
class CircularInclusion:
    center: np.ndarray
    radius: float
    log_change: float


@dataclass(frozen=True)
class TankCase:
    inclusions: list[CircularInclusion]
    reference: np.ndarray
    voltages: np.ndarray

    def rasterize_truth(self, grid=64):
        return to_image(evaluate_log_change(self.inclusions, get_pixel_centers(grid)), grid)


def build_adjacent_rig(electrode_count):
    """Return the adjacent protocol, with electrode 1 on the x axis, counter-clockwise."""
    rig = build_ring_rig("adjacent", electrode_count, sign=-1)
    return replace(rig, first_electrode_deg=0.0, clockwise=False)


def evaluate_log_change(inclusions, points):
    """Return the change in log conductivity at `points`: (point, dimension) -> (point,)."""
    return sum(
        item.log_change * (np.linalg.norm(points - item.center, axis=1) < item.radius)
        for item in inclusions
    )


def simulate_cases(rig, case_count, seed, noise=0.002):
    """Return cases of one or two objects. `noise` is relative to the mean absolute reading."""
    rng, cases = np.random.default_rng(seed), []
    mesh = build_disk_mesh(rig.electrode_count, coverage=0.4, refinement=1.5)
    for index in range(case_count):
        if index % 5 == 0:
            solver = FieldSolver(_misplace_electrodes(mesh, rng))
            reference = rig.compute_readings(solver.solve_fields().transfer)
        inclusions = _sample_inclusions(rng)
        conductivity = np.exp(evaluate_log_change(inclusions, solver.mesh.centroids))
        voltages = rig.compute_readings(solver.solve_fields(conductivity).transfer)
        errors = rng.normal(0, noise * np.abs(reference).mean(), (2, len(reference)))
        cases.append(TankCase(inclusions, reference + errors[0], voltages + errors[1]))
    return cases


def _misplace_electrodes(mesh, rng):
    """Turn the outer part of `mesh` by a random angle at each electrode."""
    pitch = 2 * np.pi / mesh.electrode_count
    shifts = rng.normal(0, PLACEMENT_SD * pitch, mesh.electrode_count)
    points = mesh.nodes @ [1, 1j]
    angles = np.interp(np.angle(points), pitch * np.arange(len(shifts)), shifts, period=2 * np.pi)
    points = points * np.exp(1j * angles * np.abs(points) ** 4)
    return replace(mesh, nodes=np.column_stack([points.real, points.imag]))


def _sample_inclusions(rng):
    inclusions, count = [], rng.integers(1, 3)
    while len(inclusions) < count:
        radius, center = rng.uniform(0.12, 0.28), rng.uniform(-1, 1, 2)
        gaps = [np.linalg.norm(center - item.center) - item.radius for item in inclusions]
        if np.linalg.norm(center) + radius < 0.9 and min(gaps, default=2) > radius + 0.2:
            log_change = rng.choice([-1, 1]) * rng.uniform(0.5, 1.5)
            inclusions.append(CircularInclusion(center, radius, log_change))
    return inclusions


def compute_relative_error(image, truth):
    """Return the L2 norm of `image` − `truth`, divided by that of `truth`."""
    return np.sqrt(np.nansum((image - truth) ** 2) / np.nansum(truth**2))


def measure_coverage(cases, results):
    """Return the fractions of pixels, and of found objects' coordinates, in their 90% intervals."""
    pixel_hits, position_hits = [], []
    for case, result in zip(cases, results, strict=True):
        truth = case.rasterize_truth()
        pixel_hits.append(((result.low < truth) & (truth < result.high))[np.isfinite(truth)])
        for inclusion, found in product(case.inclusions, result.objects):
            x, y = intervals = found.centroid.values()
            if np.linalg.norm([x.median, y.median] - inclusion.center) < MATCH_DISTANCE:
                pairs = zip(intervals, inclusion.center, strict=True)
                position_hits += [interval.low < value < interval.high for interval, value in pairs]
    return np.mean(pixel_hits), np.mean(position_hits)
