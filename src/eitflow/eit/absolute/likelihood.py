"""The benchmark's likelihood: independent Gaussian noise on the coarse mesh's readings."""

import numpy as np

from eitflow.eit.absolute.forward import NOISE_SD, BenchmarkForwardModel
from eitflow.eit.absolute.gpu import create_simulator
from eitflow.eit.absolute.spec import PriorName
from eitflow.eit.absolute.validation import restore_polarity
from eitflow.eit.geometry.outline import to_points
from eitflow.runtime.arrays import Array
from eitflow.runtime.gpu import Gpu
from eitflow.runtime.threads import map_in_chunks

_WINDOW_CENTERS = np.r_[0, 0.55 * np.exp(2j * np.pi * np.arange(6) / 6)]
_WINDOW_SD = 0.25


class BenchmarkLikelihood:
    """The `FrameLikelihood` of a prior's latents. It solves on `gpu` if one is given."""

    def __init__(
        self, prior_name: PriorName, forward_model: BenchmarkForwardModel, gpu: Gpu | None = None
    ) -> None:
        self.is_scale_invariant = prior_name == "levelset"  # Only the field's sign matters.
        self._simulator = create_simulator(gpu, prior_name, forward_model)
        distances = np.abs(to_points(forward_model.mesh.centroids) - _WINDOW_CENTERS[:, None])
        self._windows = np.exp(-0.5 * (distances.T / _WINDOW_SD) ** 2).astype(np.float32)

    def __call__(self, voltages: Array, parameters: Array) -> Array:
        """Return log p(`voltages` | `parameters`) + constant: (sample, latent) -> (sample,)."""
        # −|y − f|² without the constant −|y|², which for an extreme frame would swamp the rest.
        predicted = self._simulator(parameters).astype(np.float64)
        fit = np.einsum("sr,sr->s", predicted, 2 * restore_polarity(voltages) - predicted)
        log_likelihood: Array = fit / (2 * NOISE_SD**2)
        return log_likelihood

    def compute_monitored_quantities(self, parameters: Array) -> Array:
        """Sum the excess conductivity in Gaussian windows: (sample, latent) -> (sample, 7).

        One window is at the center, and six are on a ring around it.
        """
        compute_conductivity = self._simulator.compute_conductivity
        return map_in_chunks(
            lambda chunk: (compute_conductivity(chunk) - 1) @ self._windows, parameters, 256
        )
