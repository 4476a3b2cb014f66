"""The error of a body's geometry, which a reference reveals and a change does not."""

import numpy as np

from eitflow.eit.difference.observation_model import select_non_driven_readings
from eitflow.eit.difference.prior import NoiseModel
from eitflow.eit.gaussian.body import GaussianBody
from eitflow.eit.gaussian.electrode_errors import compute_error_jacobian, list_neighbors
from eitflow.rigs import DifferentialTransform, Rig
from eitflow.runtime.arrays import Array

_MAX_POSITION_SD = 0.08
"""In body radii. A larger misfit comes from the device's gains, which a change cancels."""
_POSITION_SD_PER_MISFIT = 3.0
_MESH_MISFIT = 0.002
"""The misfit of a simulation on a finer mesh, which `MODEL_ERROR` already covers."""
_MAX_RELATIVE_ERROR = 1.0
_RIDGE = 1e-5


def estimate_position_sd(
    body: GaussianBody, rig: Rig, reference: Array, noise_model: NoiseModel
) -> float:
    """Return the sd, in body radii, of the error that the geometry adds to an object's position.

    It is proportional to the median misfit of `reference`, (reading,), to a uniform `body` with
    imperfect electrodes. What they cannot explain, such as the depth of a tank that is modeled in
    2D, distorts the image.
    """
    to_differential = DifferentialTransform(rig)
    readings = np.abs(to_differential(reference))
    is_usable = select_non_driven_readings(to_differential.rig) & (readings > 0)
    is_usable &= np.isfinite(readings)
    rig, transfer = to_differential.rig.select_readings(is_usable), body.uniform_fields.transfer
    expected, readings = rig.compute_readings(transfer), readings[is_usable]
    readings *= np.median(np.abs(expected)) / np.median(readings)

    weights = 1 / noise_model.compute_sd(expected)
    errors = weights * (np.copysign(readings, expected) - expected)
    errors = errors.clip(-_MAX_RELATIVE_ERROR, _MAX_RELATIVE_ERROR)
    electrode_jacobian = compute_error_jacobian(rig, transfer, list_neighbors(body.mesh))
    jacobian = weights[:, None] * np.column_stack([expected, electrode_jacobian])
    gram = jacobian.T @ jacobian + _RIDGE * np.eye(jacobian.shape[1])
    residuals = errors - jacobian @ np.linalg.solve(gram, errors @ jacobian)
    misfit = max(float(np.median(np.abs(residuals))) - _MESH_MISFIT, 0)
    return min(_POSITION_SD_PER_MISFIT * misfit, _MAX_POSITION_SD)
