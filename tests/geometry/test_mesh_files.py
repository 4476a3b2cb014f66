"""Users' meshes, through meshio and from EIDORS."""

import meshio
import numpy as np
import pytest
from scipy.io import savemat
from skfem import MeshHex, MeshTri

import eitflow
from eitflow import InputError
from eitflow.eit.geometry.facets import CellFacets
from eitflow.eit.geometry.files.simplices import split_into_simplices
from eitflow.eit.geometry.mesh import MAX_NODES, build_disk_mesh, compute_signed_volumes
from eitflow.pipeline.recipe_file import read_recipe_file

RIG = {"protocol": "adjacent", "electrodes": 8, "first_electrode_deg": 0, "clockwise": False}
DISK = build_disk_mesh(8, refinement=0.5)
FACETS = np.concatenate(DISK.electrode_facets)
TAGS = np.repeat(np.arange(1, 9), len(FACETS) // 8)
ELECTRODE_NODES = [np.unique(facets) for facets in DISK.electrode_facets]


def write_meshio_file(path, **options):
    file_format = options.pop("file_format", None)
    cells = [("triangle", DISK.cells), ("line", FACETS)]
    meshio.Mesh(np.pad(DISK.nodes, [(0, 0), (0, 1)]), cells, **options).write(path, file_format)


def write_eidors_file(path, nodes=DISK.nodes, cells=DISK.cells, electrodes=ELECTRODE_NODES):
    structs = np.array([(indices + 1.0,) for indices in electrodes], [("nodes", object)])
    model = {"nodes": nodes, "elems": cells + 1.0, "electrode": structs}
    savemat(path, {"img": {"name": "image", "fwd_model": model}})


def write_named_groups(path):
    tags = [np.ones(len(DISK.cells), int), 20 - TAGS]
    names = {f"Electrode {number}": np.array([20 - number, 1]) for number in range(1, 9)}
    cell_data = {"gmsh:physical": tags, "gmsh:geometrical": tags}
    write_meshio_file(path, cell_data=cell_data, field_data=names, file_format="gmsh22")


def write_tags(path):
    write_meshio_file(path, cell_data={"electrode": [np.zeros(len(DISK.cells), int), TAGS]})


def write_node_sets(path):
    write_meshio_file(path, point_sets={f"E{i + 1}": n for i, n in enumerate(ELECTRODE_NODES)})


def compute_conductivity(points):
    return 1 + (points[:, 0] > 0.2) + 2 * (points[:, 1] > 0.4)


def read_recipe_for(path, extra_keys=""):
    recipe = f'name = "body"\nnetwork.kind = "gaussian"\n[problem]\nkind = "body"\n{extra_keys}\n'
    (path.parent / "body.toml").write_text(f'{recipe}mesh = "{path.name}"')
    return read_recipe_file(path.parent / "body.toml")


@pytest.mark.parametrize(
    ("name", "write_file"),
    [
        ("model.mat", write_eidors_file),
        ("named.msh", write_named_groups),
        ("tagged.vtu", write_tags),
        ("sets.inp", write_node_sets),
    ],
)
def test_electrodes_come_from_the_file(tmp_path, name, write_file):
    write_file(tmp_path / name)
    assert read_recipe_for(tmp_path / name).problem.electrodes == 8
    readings = eitflow.simulate(tmp_path / "body.toml", RIG, compute_conductivity)
    expected = eitflow.simulate("disk", RIG, compute_conductivity)
    np.testing.assert_allclose(readings, expected, rtol=0.06)


def test_point_electrodes_give_the_analytic_readings(tmp_path):
    mesh = build_disk_mesh(8)
    centers = [facets[len(facets) // 2, :1] for facets in mesh.electrode_facets]
    write_eidors_file(tmp_path / "model.mat", mesh.nodes, mesh.cells, centers)
    simulator = eitflow.create_simulator({"mesh": tmp_path / "model.mat"}, RIG)
    points = np.exp(2j * np.pi * np.arange(8) / 8)
    transfer = -np.log(np.abs(points[:, None] - points) + np.eye(8)) / np.pi
    expected = simulator.rig.compute_readings(transfer)
    np.testing.assert_allclose(simulator.compute_readings(1), expected, rtol=0.01)


def test_positions_select_rectangles_on_a_hexahedral_mesh(tmp_path):
    grid = MeshHex.init_tensor(*[np.linspace(-2, 2, 9)] * 3)
    meshio.Mesh(grid.p.T, [("hexahedron", grid.t.T[:, [0, 3, 6, 2, 1, 5, 7, 4]])]).write(
        tmp_path / "cube.vtk"
    )
    positions = [[2, 0, 0], [0, 2, 0.5], [-2, 0, -1], [1, 0, 2]]
    keys = {"positions": positions, "electrode_width": 1, "electrode_height": 2}
    rig = {"protocol": "adjacent", "electrodes": 4}
    readings = eitflow.simulate(keys | {"mesh": tmp_path / "cube.vtk"}, rig)
    np.testing.assert_allclose(readings, eitflow.simulate(keys | {"box": [4] * 3}, rig), rtol=0.1)


@pytest.mark.parametrize(
    ("cell_type", "corners", "volume", "triangle_count"),
    [
        ("hexahedron", "000 100 110 010 001 101 111 011", 1, 12),
        ("wedge", "000 100 010 001 101 011", 1 / 2, 8),
        ("pyramid", "000 100 110 010 001", 1 / 3, 6),
    ],
)
def test_split_cells_keep_their_volume_and_orientation(cell_type, corners, volume, triangle_count):
    points = np.array([list(corner) for corner in corners.split()], float)
    cell = np.random.default_rng(0).permutation(len(points))
    tetrahedra, _ = split_into_simplices(cell_type, cell[None])
    volumes = compute_signed_volumes(points[cell.argsort()][tetrahedra])
    assert volumes.min() > 0
    assert volumes.sum() == pytest.approx(volume)
    assert len(CellFacets.from_cells(tetrahedra).boundary) == triangle_count


def replace_row(array, index, row):
    changed = array.copy()
    changed[index] = row
    return changed


CENTER_NODE = len(DISK.nodes) - 1
ISLAND = {
    "nodes": np.vstack([DISK.nodes, [[3, 0], [4, 0], [3, 1]]]),
    "cells": np.vstack([DISK.cells, len(DISK.nodes) + np.arange(3)]),
}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"nodes": replace_row(DISK.nodes, -1, [0.3, 0.1])}, "inverted cells .* overlapping"),
        ({"cells": replace_row(DISK.cells, 5, DISK.cells[5, ::-1])}, r"inverted cells \(1, orient"),
        ({"cells": np.vstack([DISK.cells, DISK.cells[:1]])}, "overlapping a neighbor"),
        ({"cells": replace_row(DISK.cells, 5, [1, 1, 2])}, "degenerate cells"),
        (ISLAND, r"disconnected cells \(1, .* near \(3.333, 0.3333\)"),
        ({"nodes": replace_row(DISK.nodes, 3, np.nan)}, "not finite"),
        ({"nodes": DISK.nodes[:-1]}, "a cell refers to a node that is not among"),
        ({"nodes": np.column_stack([DISK.nodes, DISK.nodes[:, 0]])}, "not in one plane"),
        ({"electrodes": [*ELECTRODE_NODES, np.r_[CENTER_NODE]]}, "electrode 9 is off the boundary"),
        ({"electrodes": [*ELECTRODE_NODES, ELECTRODE_NODES[2]]}, "electrodes 3 and 9 overlap"),
        ({"electrodes": ELECTRODE_NODES[:3]}, "marks 3 electrodes"),
    ],
)
def test_invalid_mesh_is_refused_with_the_cause(tmp_path, fault, message):
    write_eidors_file(tmp_path / "model.mat", **fault)
    with pytest.raises(InputError, match=f"model.mat.*{message}"):
        read_recipe_for(tmp_path / "model.mat")


def test_mesh_without_an_orientation_convention_is_accepted(tmp_path):
    write_eidors_file(tmp_path / "model.mat", cells=np.sort(DISK.cells))
    assert read_recipe_for(tmp_path / "model.mat").problem.electrodes == 8


def test_mesh_above_the_node_limit_is_refused(tmp_path):
    grid = MeshTri.init_tensor(*[np.linspace(0, 1, int(MAX_NODES**0.5) + 1)] * 2)
    write_eidors_file(tmp_path / "model.mat", grid.p.T, grid.t.T)
    with pytest.raises(InputError, match=r"50,176 nodes \(maximum 50,000\)"):
        read_recipe_for(tmp_path / "model.mat")


@pytest.mark.parametrize(
    ("extra_keys", "message"),
    [
        ("positions = [[1, 0], [0, 1], [0, 0], [0, -1]]", "electrode 3 off the boundary"),
        ("positions = [[1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]]", "the body is 2D"),
        ("electrodes = 16", "marks 8 electrodes, but electrodes is 16"),
    ],
)
def test_recipe_that_contradicts_its_mesh_is_refused(tmp_path, extra_keys, message):
    write_eidors_file(tmp_path / "model.mat")
    with pytest.raises(InputError, match=message):
        read_recipe_for(tmp_path / "model.mat", extra_keys)


@pytest.mark.parametrize("name", ["text.msh", "text.vtu", "text.mat", "text.xyz", "absent.vtk"])
def test_unreadable_file_is_refused_by_name(tmp_path, name, capsys):
    (tmp_path / name.replace("absent", "other")).write_text("not a mesh")
    with pytest.raises(InputError, match=f"mesh file '{name}'"):
        read_recipe_for(tmp_path / name)
    assert capsys.readouterr() == ("", "")


def test_edited_file_gives_a_new_model(tmp_path):
    write_eidors_file(tmp_path / "model.mat")
    before = eitflow.simulate({"mesh": tmp_path / "model.mat"}, RIG, compute_conductivity)
    write_eidors_file(tmp_path / "model.mat", nodes=-DISK.nodes)
    after = eitflow.simulate({"mesh": tmp_path / "model.mat"}, RIG, compute_conductivity)
    assert np.abs(after / before - 1).max() > 0.2
