"""A body and its electrodes as an Open CASCADE shape, whose boundary entities carry names."""

from itertools import pairwise
from typing import Any

import numpy as np
from netgen import occ

from eitflow.eit.geometry.electrodes import CAP, ROD, ElectrodePlacement
from eitflow.eit.geometry.outline import Points
from eitflow.eit.geometry.shape import MIN_FEATURE_SIZE, Shape

OccShape = Any


def get_electrode_name(index: int) -> str:
    return f"electrode{index}"


def build_planar_shape(placement: ElectrodePlacement, edge_spacing: float) -> OccShape:
    """Return the 2D body, with the node spacing `edge_spacing` at the ends of the electrodes."""
    ring_count = len(placement.shape.rings)
    outline, *holes = (_build_planar_ring(placement, i, edge_spacing) for i in range(ring_count))
    for index in np.flatnonzero(placement.surfaces == ROD).tolist():
        circle = _build_rod_circle(placement, index)
        circle.edges.name, circle.edges.maxh = get_electrode_name(index), placement.width / 4
        holes.append(circle)
    return _build_face(outline, holes)


def build_solid_shape(placement: ElectrodePlacement, edge_spacing: float) -> OccShape:
    """Return the 3D body, with the node spacing `edge_spacing` along the edges of electrodes."""
    shape = placement.shape
    assert shape.height is not None
    outline, *holes = (occ.Wire(_build_arc(shape, i, 0, 1)) for i in range(len(shape.rings)))
    solid = _extrude_shape(_build_face(outline, holes), 0, shape.height)
    patches = []
    for index, surface in enumerate(placement.surfaces):
        electrode = _build_electrode(placement, index)
        electrode.faces.name, electrode.edges.maxh = get_electrode_name(index), edge_spacing
        if surface == ROD:
            solid = solid - electrode
        else:
            patches.append(electrode)
    return occ.Glue([solid, *patches]).solids[0]


def _build_electrode(placement: ElectrodePlacement, index: int) -> OccShape:
    """Return the faces of an electrode on the boundary, or the solid of a rod."""
    width, height, (x, y, z) = placement.width, placement.height, placement.centers[index]
    surface = placement.surfaces[index]
    if surface == ROD:
        return _extrude_shape(occ.Face(_build_rod_circle(placement, index)), z, height)
    if surface == CAP:
        corners = (occ.Pnt(x + side * width / 2, y - height / 2, z) for side in (-1, 1))
        return occ.Segment(*corners).Extrude(occ.Vec(0, height, 0))
    edges = _build_arc(placement.shape, surface, *_get_arc_limits(placement, index))
    return _extrude_shape(occ.Wire(edges), z, height)


def _build_planar_ring(
    placement: ElectrodePlacement, ring_index: int, edge_spacing: float
) -> OccShape:
    shape, order = placement.shape, placement.arc_positions.argsort()
    electrodes = order[placement.surfaces[order] == ring_index].tolist()
    if not electrodes:
        return occ.Wire(_build_arc(shape, ring_index, 0, 1))
    limits = np.array([_get_arc_limits(placement, index) for index in electrodes])
    next_starts = [*limits[1:, 0], limits[0, 0] + 1]
    edges: list[OccShape] = []
    spans = []
    for (start, end), next_start in zip(limits, next_starts, strict=True):
        arc = _build_arc(shape, ring_index, start, end)
        spans.append(slice(len(edges), len(edges) + len(arc)))
        edges += [*arc, *_build_arc(shape, ring_index, end, next_start)]
    wire = occ.Wire(edges)
    edges = list(wire.edges)  # copies of the above, in the same order
    for index, span in zip(electrodes, spans, strict=True):
        for edge in edges[span]:
            edge.name = get_electrode_name(index)
        edges[span][0].vertices[0].maxh = edges[span][-1].vertices[1].maxh = edge_spacing
    return wire


def _get_arc_limits(placement: ElectrodePlacement, index: int) -> tuple[float, float]:
    half_width = placement.width / placement.shape.rings[placement.surfaces[index]].length / 2
    return placement.arc_positions[index] - half_width, placement.arc_positions[index] + half_width


def _build_arc(shape: Shape, ring_index: int, start: float, end: float) -> list[OccShape]:
    """Return the edges of a ring between the arc positions `start` < `end`."""
    ring = shape.rings[ring_index]
    if shape.is_round and ring_index == 0:
        point_count = 5 if end - start > 0.5 else 3  # three points cannot define a full circle
        angles = 2 * np.pi * np.linspace(start, end, point_count)
        points = _to_occ_points(abs(ring.vertices[0]) * np.exp(1j * angles))
        return [occ.ArcOfCircle(*points[i : i + 3]) for i in range(0, point_count - 1, 2)]
    margin = 1e-3 * MIN_FEATURE_SIZE
    corners = np.sort((ring.vertex_positions - start) % 1) + start
    corners = corners[(corners > start + margin) & (corners < end - margin)]
    points = _to_occ_points(ring.interpolate(np.array([start, *corners, end])))
    return [occ.Segment(first, second) for first, second in pairwise(points)]


def _build_rod_circle(placement: ElectrodePlacement, index: int) -> OccShape:
    x, y, _ = placement.centers[index]
    return occ.Wire([occ.Circle(occ.Pnt(x, y, 0), occ.Z, placement.width / 2)])


def _build_face(outline: OccShape, holes: list[OccShape]) -> OccShape:
    face = occ.Face(outline)
    for hole in holes:
        face = face - occ.Face(hole)
    return face


def _extrude_shape(planar_shape: OccShape, center_z: float, height: float) -> OccShape:
    return planar_shape.Move(occ.Vec(0, 0, center_z - height / 2)).Extrude(occ.Vec(0, 0, height))


def _to_occ_points(points: Points) -> list[OccShape]:
    return [occ.Pnt(point.real, point.imag, 0) for point in points]
