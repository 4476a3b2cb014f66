"""A meshed body with the modes of its prior: what all frames of a Gaussian model share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eitflow.eit.body.meshed_body import MeshedBody
from eitflow.eit.forward import create_solver
from eitflow.eit.forward.fields import Fields, FieldSolver
from eitflow.eit.forward.solver import ContactSolver
from eitflow.eit.gaussian.prior import LANDMARKS_PER_MODE, MaternModes
from eitflow.eit.geometry.grid import get_grid_points
from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.runtime.arrays import Array, Mask
from eitflow.schemas.recipes import GaussianSpec
from eitflow.schemas.results import Layout

_DEFAULT_MODE_COUNTS = {2: 256, 3: 512}
_DEFAULT_CORRELATION_LENGTHS = {2: 0.25, 3: 0.4}


@dataclass(frozen=True, eq=False)
class GaussianBody:
    """A body within [−1, 1] on each axis, with its electrodes in the order of a rig."""

    mesh: ElectrodeMesh
    network: GaussianSpec
    get_mask: Callable[[int], Mask]
    """Maps a grid size to the mask of the pixels in the body."""
    layout: Layout | None = None
    source: MeshedBody | None = None
    """With `layout`, None for the unit disk."""

    @cached_property
    def modes(self) -> MaternModes:
        dimension = self.mesh.dimension
        count = self.network.modes or _DEFAULT_MODE_COUNTS[dimension]
        length = self.network.correlation_length or _DEFAULT_CORRELATION_LENGTHS[dimension]
        size = 2 * (LANDMARKS_PER_MODE * count / self.mesh.volumes.sum()) ** (1 / dimension)
        return MaternModes(get_grid_points(self.get_mask(int(np.ceil(size)))), length, count)

    @cached_property
    def cell_modes(self) -> Array:
        """(cell, mode)"""
        return self.modes.evaluate_modes(self.mesh.centroids)

    @cached_property
    def identity(self) -> Array:
        """(mode, mode)"""
        return np.eye(len(self.modes), dtype=np.float32)

    @cached_property
    def field_solver(self) -> FieldSolver:
        return FieldSolver(self.mesh)

    @cached_property
    def uniform_fields(self) -> Fields:
        return self.field_solver.solve_fields()

    @cached_property
    def solver(self) -> ContactSolver:
        return create_solver(self.mesh)

    def solve_field(self, coefficients: Array, contact_impedances: Array) -> Fields:
        """Solve for the modes' `coefficients`, (mode,), and `contact_impedances`, (electrode,)."""
        conductivity = np.exp(self.cell_modes @ coefficients.astype(np.float32))
        return self.field_solver.solve_fields(conductivity, contact_impedances)
