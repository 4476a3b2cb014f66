"""The exact likelihood of a frame: the complete electrode model, with Gaussian errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eitflow.eit.forward import map_solves
from eitflow.eit.gaussian.body import GaussianBody
from eitflow.inference.mcmc.chains import compute_half_squared_norm
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array

MODEL_ERROR = 0.3
"""The sd of each measured direction's error, relative to its prior sd.

Misplaced electrodes, channel gains and the mesh distort a signal in proportion to its size.
"""


@dataclass(frozen=True, eq=False)
class TransferLikelihood:
    """`data` = `whitening` @ the readings of `rig` on `body`, plus standard normal errors."""

    body: GaussianBody
    rig: Rig
    whitening: Array
    """(value, reading)"""
    data: Array
    """(value,)"""
    contact_impedances: Array
    """(electrode,): relative to the background's resistivity, in body radii."""

    def compute_log_likelihood(self, parameters: Array) -> Array:
        """Return the log likelihood up to a constant: (sample, parameter) -> (sample,)."""
        solver, projection = self.body.solver, self._projection

        def compute_chunk(chunk: Array) -> Array:
            conductivity = np.exp(chunk[:, :-1] @ self.body.cell_modes.T)
            transfer = solver.compute_transfer_matrices(conductivity, self.contact_impedances)
            values = transfer.reshape(len(chunk), -1) @ projection * np.exp(-chunk[:, -1:])
            return -compute_half_squared_norm(values - self.data)

        return map_solves(compute_chunk, parameters)

    def linearize_residuals(self, parameters: Array) -> tuple[Array, Array]:
        """Return the residuals at `parameters`, (value,), and the Jacobian, (value, parameter)."""
        fields = self.body.solve_field(parameters[:-1], self.contact_impedances)
        whitening = self.whitening * np.exp(-parameters[-1])
        values = whitening @ self.rig.compute_readings(fields.transfer)
        jacobian = whitening @ fields.compute_jacobian(self.rig, self.body.cell_modes)
        return values - self.data, np.column_stack([jacobian, -values])

    @cached_property
    def _projection(self) -> Array:
        """(electrode², value): maps a flattened transfer matrix to whitened values."""
        measure, drive = self.rig.measure, self.rig.drive
        return np.column_stack([((measure.T * row) @ drive).ravel() for row in self.whitening])
