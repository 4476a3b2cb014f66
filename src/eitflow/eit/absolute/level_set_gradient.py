"""An approximate gradient of the level set's log-likelihood, which needs no forward solve.

Near a posterior the readings are almost linear in the log conductivity. The nonlinearity that
matters, from the field to each cell's area fraction, is kept exact.
"""

import numpy as np

from eitflow.eit.absolute.fields import LevelSetPrior
from eitflow.eit.absolute.forward import CONTACT_IMPEDANCE, NOISE_SD, RIG, BenchmarkForwardModel
from eitflow.eit.forward import compute_area_fractions, solve_fields
from eitflow.eit.forward.cut_elements import backpropagate_area_fractions
from eitflow.runtime.arrays import Array

_DIRECTION_COUNT = 56
"""Of the readings. In the others, a whole cell's change is below the noise."""


class LevelSetGradient:
    """Linearizes the readings of `forward_model` about `latents`, (sample, latent).

    `transform`, (latent, parameter), maps latents to the prior's parameters.
    """

    def __init__(
        self,
        forward_model: BenchmarkForwardModel,
        transform: Array,
        voltages: Array,
        latents: Array,
    ) -> None:
        mesh = forward_model.mesh
        self._cells = mesh.cells
        self._modes = LevelSetPrior.field.build_evaluator(mesh.nodes)(transform)
        conductivity = 1 + compute_area_fractions(latents @ self._modes, self._cells)
        log_mean = np.log(conductivity).mean(axis=0)
        jacobian = solve_fields(mesh, np.exp(log_mean), CONTACT_IMPEDANCE).compute_jacobian(RIG)
        jacobian *= forward_model.correction[:, None] / NOISE_SD
        directions = np.linalg.eigh(jacobian @ jacobian.T).eigenvectors[:, -_DIRECTION_COUNT:]
        self._response = (jacobian.T @ directions).astype(np.float32)
        exact = (voltages - forward_model(conductivity)) / NOISE_SD @ directions
        predicted = np.log(conductivity) @ self._response
        self._data = (exact + predicted).mean(axis=0).astype(np.float32)
        errors = np.sum((self._data - predicted) ** 2 - exact**2, axis=1) / 2
        self.error = float(errors.std())

    def __call__(self, latents: Array) -> Array:
        """Return the gradient at each of `latents`: (sample, latent) -> (sample, latent)."""
        levels = latents @ self._modes
        conductivity = 1 + compute_area_fractions(levels, self._cells)
        residuals = self._data - np.log(conductivity) @ self._response
        weights = residuals @ self._response.T / conductivity
        gradients: Array = (
            backpropagate_area_fractions(levels, self._cells, weights) @ self._modes.T
        )
        return gradients
