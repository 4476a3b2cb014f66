"""The goodness of fit of a benchmark frame's result. A forward solve would take too long."""

from functools import cache, lru_cache

import numpy as np
from scipy.spatial import KDTree

from eitflow.eit.absolute.forward import CONTACT_IMPEDANCE, NOISE_SD, RIG
from eitflow.eit.forward import solve_fields
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow.eit.imaging.fit_check import DIRECTION_COUNT, FitTolerance
from eitflow.eit.imaging.frame import ImageStatistics
from eitflow.eit.imaging.grid import get_disk_mask, get_pixel_centers
from eitflow.runtime.arrays import Array, Indices
from eitflow.schemas.results import FrameWarning

_TOLERANCE = FitTolerance(
    amplitude_range=(0.5, 1.5),
    relative_error=0.2,
    remedy="The body is unlike this model's prior: use model 'lognormal' for resistive or smooth "
    "regions, or 'disk' with a reference.",
)
_MIN_GRID = 24
"""A coarser image cannot predict the readings."""


def check_fit(
    voltages: Array, uniform_readings: Array, statistics: ImageStatistics
) -> list[FrameWarning]:
    """Warn unless the mean image in `statistics` explains `voltages`, (reading,)."""
    mean = statistics.maps["mean"]
    if len(mean) < _MIN_GRID:
        return []
    directions, response, _ = _linearize_benchmark()
    log_conductivity = np.log(mean.take(_locate_cells(len(mean))))
    # The readings are nearly log-linear in the log conductivity.
    predicted = uniform_readings * np.expm1(response @ log_conductivity)
    return _TOLERANCE.check_fit(
        directions @ (voltages - uniform_readings), directions @ predicted, NOISE_SD**2
    )


@cache
def _linearize_benchmark() -> tuple[Array, Array, Array]:
    """Return the best-measured directions, ∂ log reading / ∂ log σ, and the cells' centroids."""
    mesh = build_disk_mesh(RIG.electrode_count, refinement=0.5)
    fields = solve_fields(mesh, contact_impedances=CONTACT_IMPEDANCE)
    jacobian = fields.compute_jacobian(RIG)
    directions = np.linalg.svd(jacobian, full_matrices=False).U.T[:DIRECTION_COUNT]
    response = jacobian / RIG.compute_readings(fields.transfer)[:, None]
    return directions, response.astype(np.float32), mesh.centroids


@lru_cache(maxsize=8)
def _locate_cells(grid: int) -> Indices:
    """Return the flat index of the nearest pixel in the disk to each cell."""
    _, nearest = KDTree(get_pixel_centers(grid)).query(_linearize_benchmark()[2])
    indices: Indices = np.flatnonzero(get_disk_mask(grid))[nearest]
    return indices
