"""Reads and validates a mesh file of any format."""

from pathlib import Path

import numpy as np

from eitflow.eit.geometry.files.contents import MeshFileContents
from eitflow.eit.geometry.files.eidors import read_eidors_model
from eitflow.eit.geometry.files.meshio_formats import read_meshio_file
from eitflow.eit.geometry.mesh import ElectrodeMesh
from eitflow.eit.geometry.mesh_validation import (
    validate_cells,
    validate_electrodes,
    validate_node_indices,
    validate_nodes,
)
from eitflow.eit.geometry.patches import select_electrode_patches
from eitflow.eit.geometry.spec import GeometrySpec
from eitflow.eit.geometry.spec_validation import validate_dimension
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.errors import InputError

MAX_FILE_BYTES = 200_000_000


def read_mesh_file(path: Path, spec: GeometrySpec) -> ElectrodeMesh:
    """Read the mesh at `path`. Its electrodes are those of the file, or at `spec.positions`.

    Raise InputError, naming the file and the cause, if the mesh or its electrodes are invalid.
    """
    try:
        return _build_mesh(_read_contents(path), spec)
    except ValueError as error:
        raise InputError(f"mesh file '{path.name}': {error}") from None


def _read_contents(path: Path) -> MeshFileContents:
    if not path.is_file():
        raise InputError(f"there is no such file in {path.parent}")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise InputError(f"it has {size:,} bytes (maximum {MAX_FILE_BYTES:,}); coarsen the mesh")
    try:
        return (read_eidors_model if path.suffix.lower() == ".mat" else read_meshio_file)(path)
    except InputError:
        raise
    except Exception as error:  # The parsers raise any type of exception on a corrupt file.
        raise InputError(f"it cannot be read ({type(error).__name__}: {error})") from None


def _build_mesh(contents: MeshFileContents, spec: GeometrySpec) -> ElectrodeMesh:
    nodes, cells, electrodes = contents
    validate_node_indices(cells, len(nodes), "a cell")
    used_nodes = np.unique(cells)
    new_indices = np.full(len(nodes), -1)
    new_indices[used_nodes] = np.arange(len(used_nodes))
    validate_nodes(nodes[used_nodes])
    nodes, cells = _drop_constant_z(nodes[used_nodes], cells.shape[1] - 1), new_indices[cells]
    facets = validate_cells(nodes, cells)
    validate_dimension(spec, nodes.shape[1])
    if spec.positions is not None:
        electrodes = select_electrode_patches(nodes, facets, spec)
    else:
        for number, electrode in enumerate(electrodes, start=1):
            validate_node_indices(electrode, len(new_indices), f"electrode {number}")
        electrodes = [_to_facets(new_indices[entry], facets.boundary) for entry in electrodes]
    mesh = ElectrodeMesh(nodes, cells, tuple(electrodes))
    validate_electrodes(mesh, facets.boundary)
    return mesh


def _drop_constant_z(nodes: Array, dimension: int) -> Array:
    if nodes.ndim != 2 or not 2 <= dimension <= nodes.shape[1] <= 3:
        raise InputError("its cells are not triangles in 2D or tetrahedra in 3D")
    if np.ptp(nodes[:, dimension:], axis=0).sum() > 1e-9 * np.ptp(nodes, axis=0).max():
        raise InputError("it has triangles that are not in one plane z; mesh the volume inside")
    return nodes[:, :dimension]


def _to_facets(electrode: Indices, boundary: Indices) -> Indices:
    """Convert the nodes of `electrode`, (node, 1), to the facets of `boundary` among them.

    Nodes that span no facet, or that are not all on the boundary, remain points.
    """
    if electrode.shape[1] > 1:
        return electrode
    facets: Indices = boundary[np.isin(boundary, electrode).all(axis=1)]
    if len(facets) and np.isin(electrode, boundary).all():
        return facets
    return electrode.repeat(boundary.shape[1], axis=1)
