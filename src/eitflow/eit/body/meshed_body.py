"""A recipe's body as a mesh in normalized coordinates, with its scale."""

from dataclasses import dataclass, replace
from importlib.util import find_spec

import numpy as np
import shapely

from eitflow.eit.body.geometry import map_electrodes
from eitflow.eit.body.mesh_file import load_mesh
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.geometry.electrodes import ElectrodePlacement
from eitflow.eit.geometry.facets import CellFacets
from eitflow.eit.geometry.mesh import ElectrodeMesh, compute_signed_volumes, get_bounding_cube
from eitflow.eit.geometry.outline import Outline, to_pairs, to_points
from eitflow.eit.geometry.spec import METERS_PER_UNIT
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.errors import InputError
from eitflow.schemas.results import Layout


@dataclass(frozen=True, eq=False)
class MeshedBody:
    spec: BodySpec
    mesh: ElectrodeMesh
    """Its bounding box is centered, and spans [−1, 1] along its longest side."""
    center: Array
    """(dimension,)"""
    radius: float
    """A point x of `mesh` is at `center` + `radius` x in the recipe's coordinates."""

    @property
    def length_meters(self) -> float:
        """The divisor that gives ohms from a transfer matrix of `mesh` at conductivities in S/m."""
        length = self.radius if self.mesh.dimension == 3 else self.spec.depth
        if self.spec.unit is None or length is None:
            key = "unit" if self.spec.unit is None else "depth"
            raise InputError(f"conductivity in S/m needs the body's size; set problem.{key}")
        return length * METERS_PER_UNIT[self.spec.unit]

    def map_electrodes(self, rig: Rig) -> Indices:
        """Return the index in `mesh` of each electrode of `rig`."""
        return map_electrodes(rig, self.spec.has_listed_electrodes).permutation

    def build_layout(self, permutation: Indices) -> Layout:
        """Describe the body for a rig whose electrode k is the mesh's `permutation[k]`."""
        positions = self.mesh.electrode_centers[permutation]
        points = to_points(positions[:, :2])
        width, (outline, *holes) = self.spec.electrode_width, self._trace_rings()
        return Layout(
            electrodes=len(positions),
            first_electrode_deg=round(float(np.degrees(np.angle(points[0]))), 1) % 360,
            clockwise=Outline(points).area < 0,
            outline=outline,
            holes=holes or None,
            positions=positions,
            electrode_width=width and width / self.radius,
            center=self.center.tolist(),
            scale=self.radius,
            unit=self.spec.unit,
        )

    def _trace_rings(self) -> list[Array]:
        """Return the outline of the body as seen along z, then its holes, each (vertex, 2)."""
        facets = self.mesh.nodes[CellFacets.from_cells(self.mesh.cells).boundary, :2]
        if self.mesh.dimension == 2:
            silhouette = shapely.build_area(shapely.multilinestrings(facets))
        else:
            projected = facets[compute_signed_volumes(facets) ** 2 > 1e-18]
            silhouette = shapely.union_all(shapely.polygons(projected), grid_size=1e-6)
        largest = max(shapely.get_parts(silhouette), key=shapely.area)
        rings = [ring for ring in shapely.get_rings(largest) if shapely.Polygon(ring).area > 1e-5]
        outlines = [Outline.from_points(to_points(ring.coords)) for ring in rings]
        return [to_pairs(outline.simplify(1e-3).vertices) for outline in outlines]


def build_body(spec: BodySpec, refinement: float = 1) -> MeshedBody:
    """Mesh the body of `spec`, or read its mesh file.

    The node spacing of a generated mesh is divided by `refinement` and `spec.mesh_refinement`.
    """
    if spec.mesh is not None:
        mesh = load_mesh(spec)
        center, radius = get_bounding_cube(mesh.nodes)
        return MeshedBody(spec, replace(mesh, nodes=(mesh.nodes - center) / radius), center, radius)
    if find_spec("netgen") is None:
        raise InputError(
            "meshing a body needs the package netgen-mesher, which has no wheel for Linux on ARM; "
            "build it, or set problem.mesh to a mesh file"
        )
    # Netgen takes half a second to import, which other bodies and cached models do not need.
    from eitflow.eit.geometry.mesher import generate_mesh

    placement = ElectrodePlacement.from_spec(spec)
    mesh = generate_mesh(placement, refinement * spec.mesh_refinement)
    return MeshedBody(spec, mesh, placement.shape.center, placement.shape.radius)
