"""Splits the cells of meshio's types into simplices. Higher-order nodes are ignored."""

import re

import numpy as np

from eitflow.runtime.arrays import Indices
from eitflow.runtime.errors import InputError

_SIMPLEX_SIZES = {"vertex": 1, "line": 2, "triangle": 3, "tetra": 4}
_OUTWARD_FACES = {
    "hexahedron": ("0321", "4567", "0154", "1265", "2376", "3047"),
    "wedge": ("021", "345", "0143", "1254", "2035"),
    "pyramid": ("0321", "014", "124", "234", "304"),
}


def split_into_simplices(cell_type: str, cells: Indices) -> tuple[Indices, Indices]:
    """Return the simplices of `cells`, (cell, node), and the cell index of each simplex.

    Every face is split at its lowest-numbered node, so that neighboring cells agree.
    """
    name, indices = re.sub(r"\d+$", "", cell_type), np.arange(len(cells))
    if name in _SIMPLEX_SIZES:
        return cells[:, : _SIMPLEX_SIZES[name]], indices
    if name == "quad":
        rotated = np.take_along_axis(cells, (cells[:, :4].argmin(1)[:, None] + range(4)) % 4, 1)
        return rotated[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3), indices.repeat(2)
    if name not in _OUTWARD_FACES:
        raise InputError(f"cells of type '{cell_type}' are not supported; use simplices")
    faces = [cells[:, list(map(int, face))] for face in _OUTWARD_FACES[name]]
    split_faces = [
        split_into_simplices("quad" if f.shape[1] == 4 else "triangle", f) for f in faces
    ]
    triangles, parents = map(np.concatenate, zip(*split_faces, strict=True))
    # The cell is the union of the cones from its lowest-numbered node to the faces without it.
    apexes = np.hstack(faces).min(axis=1)[parents]
    is_cone = (triangles != apexes[:, None]).all(axis=1)
    return np.column_stack([apexes, triangles])[is_cone], parents[is_cone]
