"""How well the model `disk` explains a frame whose tank image does not."""

from weakref import WeakKeyDictionary

import numpy as np

from eitflow.eit.difference.calibrated_estimator import FrameFit
from eitflow.eit.difference.observation_model import LinearObservationModel
from eitflow.eit.imaging.fit_check import DIRECTION_COUNT
from eitflow.runtime.arrays import Array

DISK_RESPONSE_KEY = "disk_response"
"""In a bundle's constants: (mode, whitened coordinate), the change from each of disk's modes."""

_MAX_UNEXPLAINED_FRACTION = 0.2

_axes_by_model = WeakKeyDictionary[LinearObservationModel, Array]()


def describe_remedy(disk_response: Array, fit: FrameFit) -> str:
    """Return the last sentence of a tank's warning `poor_fit`, which names the model to use."""
    fraction = _compute_unexplained_fraction(disk_response, fit)
    if fraction < _MAX_UNEXPLAINED_FRACTION:
        return (
            f"A smooth image leaves only {fraction:.0%}: use model 'disk', or for a chest a lung "
            "model."
        )
    return (
        f"A smooth image from model 'disk' leaves {fraction:.0%}, so check the electrodes and the "
        "rig, and take a new reference."
    )


def _compute_unexplained_fraction(disk_response: Array, fit: FrameFit) -> float:
    """Return the relative norm of `fit.z` outside the directions that `disk` measures best.

    With all its directions, `disk` also fits drifting gains, by a rough image at the wall.
    """
    if (axes := _axes_by_model.get(fit.model)) is None:
        tank = fit.model.estimator
        jacobian = np.sqrt(tank.eigenvalues)[:, None] * tank.directions @ disk_response.T
        axes = np.linalg.svd(jacobian, full_matrices=False).U[:, :DIRECTION_COUNT].copy()
        _axes_by_model[fit.model] = axes
    return float(np.linalg.norm(fit.z - axes @ (fit.z @ axes)) / np.linalg.norm(fit.z))
