"""Reads a mesh with meshio, and finds the groups of boundary cells that are its electrodes."""

import io
import re
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import meshio
import numpy as np

from eitflow.eit.geometry.facets import CellFacets
from eitflow.eit.geometry.files.contents import MeshFileContents
from eitflow.eit.geometry.files.simplices import split_into_simplices
from eitflow.runtime.arrays import Indices
from eitflow.runtime.errors import InputError

_ELECTRODE_NAME = re.compile(r"e(?:l|lec|lectrode)?[ _-]?(\d+)", re.IGNORECASE)
_TAG_KEYS = ("electrode", "electrodes", "gmsh:physical", "medit:ref", "netgen:index")


def read_meshio_file(path: Path) -> MeshFileContents:
    """Read the cells of the highest dimension. Electrodes are named groups, or else tagged."""
    # meshio prints the error of each format that it tries, and exits if none fits.
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        try:
            mesh = meshio.read(path)
        except SystemExit:
            raise InputError("its contents do not match the format of its extension") from None
    dimension = max((block.dim for block in mesh.cells), default=0)
    if dimension < 2:
        raise InputError("it has no triangles or tetrahedra")
    every_cell = [np.ones(len(block), bool) for block in mesh.cells]
    cells = _select_simplices(mesh, every_cell, dimension)
    electrodes = _find_named_electrodes(mesh, dimension) or _find_tagged_electrodes(mesh, cells)
    return MeshFileContents(np.asarray(mesh.points, np.float64), cells, electrodes)


def _find_named_electrodes(mesh: meshio.Mesh, dimension: int) -> list[Indices]:
    """Return the sets with names such as "electrode 3" or "E3", in the order of their numbers."""
    groups = {name: np.reshape(nodes, (-1, 1)) for name, nodes in mesh.point_sets.items()}
    for name in filter(_ELECTRODE_NAME.fullmatch, [*mesh.cell_sets, *mesh.field_data]):
        selections = mesh.cell_sets.get(name)
        if selections is None:  # Gmsh's format 2 maps a name to a tag
            selections = [t == mesh.field_data[name][0] for t in mesh.cell_data["gmsh:physical"]]
        facets = _select_simplices(mesh, selections, dimension - 1)
        groups[name] = facets if len(facets) else _select_simplices(mesh, selections, 0)
    matches = filter(None, map(_ELECTRODE_NAME.fullmatch, groups))
    return [groups[match[0]] for match in sorted(matches, key=lambda match: int(match[1]))]


def _find_tagged_electrodes(mesh: meshio.Mesh, cells: Indices) -> list[Indices]:
    """Return the nodes or the facets with each positive tag, in the order of the tags."""
    if "electrode" in mesh.point_data:
        tags = np.ravel(mesh.point_data["electrode"])
        return [np.argwhere(tags == tag) for tag in np.unique(tags[tags > 0])]
    key = next((key for key in _TAG_KEYS if key in mesh.cell_data), None)
    if key is None:
        return []
    blocks = [np.ravel(tags) for tags in mesh.cell_data[key]]
    tags, facet_dimension = np.concatenate(blocks), cells.shape[1] - 2
    groups = [
        facets
        for tag in np.unique(tags[tags > 0])
        if len(facets := _select_simplices(mesh, [b == tag for b in blocks], facet_dimension))
    ]
    if sum(map(len, groups)) == len(CellFacets.from_cells(cells).boundary):
        del groups[np.argmax(list(map(len, groups)))]  # the insulating wall has a tag too
    return groups


def _select_simplices(mesh: meshio.Mesh, selections: list[Any], dimension: int) -> Indices:
    """Return the simplices of `dimension` that `selections`, one index per block, select."""
    parts = [
        split_into_simplices(block.type, block.data[selection].astype(np.int64))[0]
        for block, selection in zip(mesh.cells, selections, strict=True)
        if block.dim == dimension and selection is not None and len(selection)
    ]
    return np.concatenate([np.empty((0, dimension + 1), np.int64), *parts])
