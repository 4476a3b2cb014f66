"""Meshes a body with Netgen, graded toward the edges of the electrodes."""

import threading
from typing import Any

import numpy as np
from netgen import occ
from netgen.meshing import NgException

from eitflow.eit.geometry.electrodes import ElectrodePlacement
from eitflow.eit.geometry.mesh import MAX_NODES, ElectrodeMesh
from eitflow.eit.geometry.solid import build_planar_shape, build_solid_shape, get_electrode_name
from eitflow.runtime.errors import InputError

_INTERIOR_NODE_COUNT = {2: 600, 3: 700}
"""By dimension: the body's volume over that of a cube whose side is the maximum node spacing."""
_GRADING = {2: 0.3, 3: 0.6}
"""By dimension: the growth of the node spacing per unit of distance."""
_MAX_EDGE_NODES = 2000
"""Along the edges of all electrodes of a 3D body, at refinement 1."""

_netgen_lock = threading.Lock()
"""Netgen keeps its parameters and its shapes' attributes in global variables."""


def generate_mesh(placement: ElectrodePlacement, refinement: float = 1) -> ElectrodeMesh:
    """Mesh the body of `placement`. `refinement` divides the node spacing."""
    shape, dimension = placement.shape, placement.shape.dimension
    max_spacing = (shape.volume / _INTERIOR_NODE_COUNT[dimension]) ** (1 / dimension)
    edge_spacing = _choose_edge_spacing(placement, max_spacing) / refinement
    build_shape = build_planar_shape if dimension == 2 else build_solid_shape
    with _netgen_lock:
        try:
            geometry = occ.OCCGeometry(build_shape(placement, edge_spacing), dim=dimension)
            netgen_mesh = geometry.GenerateMesh(
                maxh=max_spacing / refinement,
                grading=min(_GRADING[dimension] / refinement**0.5, 0.9),
                curvaturesafety=2.5 * refinement,
                segmentsperedge=0.3,
                closeedgefac=None,
                optsteps2d=2,
                optsteps3d=1,
                parallel_meshing=False,  # keeps the mesh reproducible
            )
        except (NgException, RuntimeError) as error:
            raise InputError(f"cannot mesh the body ({error}); simplify it") from None
        mesh = _convert_mesh(netgen_mesh, dimension, len(placement.centers))
    if len(mesh.nodes) > MAX_NODES:
        raise InputError(
            f"the mesh has {len(mesh.nodes):,} nodes (maximum {MAX_NODES:,}); lower mesh_refinement"
        )
    return mesh


def _choose_edge_spacing(placement: ElectrodePlacement, max_spacing: float) -> float:
    """Resolve the electrodes and the gaps between them, where the current density is singular."""
    width, height, gap = placement.width, placement.height, float(placement.compute_gaps().min())
    if placement.shape.dimension == 2:
        return min(width / 4, gap / 3, max_spacing / 4)
    edge_length = 2 * (width + height) * len(placement.centers)
    spacing = min(width / 3, height / 3, 2 * gap, max_spacing / 2)
    return max(spacing, edge_length / _MAX_EDGE_NODES)


def _convert_mesh(netgen_mesh: Any, dimension: int, electrode_count: int) -> ElectrodeMesh:
    """Copy Netgen's arrays, whose indices are one-based."""
    elements = [netgen_mesh.Elements1D, netgen_mesh.Elements2D, netgen_mesh.Elements3D]
    facets, cells = (get_elements().NumPy() for get_elements in elements[dimension - 2 : dimension])
    names = np.array(netgen_mesh.GetRegionNames(codim=1))[facets["index"] - 1]
    facet_nodes = facets["nodes"][:, :dimension].astype(np.int64) - 1
    return ElectrodeMesh(
        np.array(netgen_mesh.Coordinates()),
        cells["nodes"][:, : dimension + 1].astype(np.int64) - 1,
        tuple(facet_nodes[names == get_electrode_name(i)] for i in range(electrode_count)),
    )
