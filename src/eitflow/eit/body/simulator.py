"""The forward model of any body and rig, in physical units."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from eitflow.eit.body.meshed_body import MeshedBody
from eitflow.eit.forward import FieldSolver, create_solver
from eitflow.eit.forward.solver import DEFAULT_CONTACT_IMPEDANCE, ContactSolver
from eitflow.eit.geometry.grid import sample_images_at_points
from eitflow.eit.geometry.spec import METERS_PER_UNIT
from eitflow.numerics.network import SOLVE_CHUNK_SIZE
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError
from eitflow.runtime.threads import map_in_chunks

Conductivity = ArrayLike | Callable[[Array], ArrayLike]
"""In S/m: a number, values by cell, images, or a function of the cells' centroids."""

MAX_JACOBIAN_ENTRIES = 250_000_000

_MIN_RELATIVE_CONTACT_IMPEDANCE = 1e-5
"""In body radii times the resistivity. A lower one would only add rounding errors."""


class BodySimulator:
    """Solves the complete electrode model on one mesh. It is thread-safe."""

    def __init__(self, body: MeshedBody, rig: Rig, contact_impedance: ArrayLike | None) -> None:
        """`contact_impedance`, in Ω m², is one value or (electrode,)."""
        spec, self.rig = body.spec, rig
        if rig.electrode_count != spec.electrodes:
            raise InputError(
                f"`rig` has {rig.electrode_count} electrodes, but `body` has {spec.electrodes}"
            )
        self._mesh = mesh = body.mesh.permute_electrodes(body.map_electrodes(rig))
        self.nodes = body.center + body.radius * mesh.nodes
        """(node, dimension), in the body's unit."""
        self.cells = mesh.cells
        """(cell, dimension + 1): node indices."""
        self.centroids = body.center + body.radius * mesh.centroids
        """(cell, dimension), in the body's unit."""
        meters = METERS_PER_UNIT[spec.unit or "m"]
        self._length = meters * (body.radius if mesh.dimension == 3 else spec.depth or 1 / meters)
        self._contacts = np.full(spec.electrodes, DEFAULT_CONTACT_IMPEDANCE)
        if contact_impedance is not None:
            contacts = _to_positive_array(contact_impedance, "contact_impedance")
            if contacts.shape not in ((), self._contacts.shape):
                raise InputError(f"`contact_impedance` must hold 1 or {spec.electrodes} values")
            self._contacts[:] = contacts / (meters * body.radius)

    def compute_readings(self, conductivity: Conductivity) -> Array:
        """Return the readings in volts, (..., reading), for drive currents in amperes.

        `conductivity` is a number, (..., cell), images as in a result, or a function that maps
        `centroids` to (..., cell). Leading axes are a batch, which is solved on all cores.
        """
        values = self._to_cell_values(conductivity)
        rows = values.reshape(-1, len(self.cells))
        solver = self._batch_solver if len(rows) > SOLVE_CHUNK_SIZE else self._single_solver

        def solve_chunk(chunk: Array) -> Array:
            scales, contacts = self._normalize_conductivity(chunk)
            transfers = solver.compute_transfer_matrices(chunk / scales, contacts)
            return self.rig.compute_readings(transfers) / (scales * self._length)

        chunk_size = SOLVE_CHUNK_SIZE if len(rows) > SOLVE_CHUNK_SIZE else SOLVE_CHUNK_SIZE // 4
        readings = map_in_chunks(solve_chunk, rows, chunk_size)
        readings = readings.reshape(*values.shape[:-1], self.rig.reading_count)
        return np.abs(readings) if self.rig.magnitudes else readings

    def compute_jacobian(self, conductivity: Conductivity = 1.0) -> Array:
        """Return each reading's derivative by each cell's conductivity, in volts per S/m.

        `conductivity` is as for `compute_readings`, and the result is (..., reading, cell).
        """
        values, rig = self._to_cell_values(conductivity), self.rig
        if (size := values.size * rig.reading_count) > MAX_JACOBIAN_ENTRIES:
            raise InputError(
                f"the Jacobian would have {size:,} entries (maximum {MAX_JACOBIAN_ENTRIES:,}); "
                "use fewer conductivities, readings or cells"
            )
        jacobians = np.empty((*values.shape[:-1], rig.reading_count, len(self.cells)))
        for index in np.ndindex(values.shape[:-1]):
            scale, contacts = self._normalize_conductivity(values[index])
            fields = self._field_solver.solve_fields(values[index] / scale, contacts)
            jacobians[index] = fields.compute_jacobian(rig)
            jacobians[index] /= scale * self._length * values[index]
            if rig.magnitudes:
                jacobians[index] *= np.sign(rig.compute_readings(fields.transfer))[:, None]
        return jacobians

    @cached_property
    def _batch_solver(self) -> ContactSolver:
        return create_solver(self._mesh)

    @cached_property
    def _single_solver(self) -> ContactSolver:
        return create_solver(self._mesh, sample_count=1)

    @cached_property
    def _field_solver(self) -> FieldSolver:
        return FieldSolver(self._mesh)

    def _normalize_conductivity(self, values: Array) -> tuple[Array, Array]:
        """Return the scales of `values`, (..., 1), and the contact impedances at scale 1."""
        scales = np.exp(np.log(values).mean(axis=-1, keepdims=True))
        return scales, np.maximum(scales * self._contacts, _MIN_RELATIVE_CONTACT_IMPEDANCE)

    def _to_cell_values(self, conductivity: Conductivity) -> Array:
        values = conductivity(self.centroids) if callable(conductivity) else conductivity
        cell_count, dimension, shape = len(self.cells), self._mesh.dimension, np.shape(values)
        if not shape:
            values = np.full(cell_count, values)
        elif shape[-1] != cell_count:
            if shape[-dimension:] != shape[-1:] * dimension or not shape[-1]:
                raise InputError(
                    f"`conductivity` has shape {shape}; expected a number, (..., {cell_count}) "
                    f"with a value for each cell, or images with {dimension} equal sides"
                )
            values = sample_images_at_points(np.asarray(values, float), self._mesh.centroids)
        return _to_positive_array(values, "conductivity")


def _to_positive_array(values: ArrayLike, name: str) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "iuf" or not np.all((array > 0) & (array < np.inf)):
        raise InputError(f"`{name}` must hold real numbers that are positive and finite")
    return array.astype(np.float64, copy=False)
