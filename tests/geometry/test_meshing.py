"""Meshes generated from recipes."""

import numpy as np
import pytest

from eitflow import InputError
from eitflow.eit.body.meshed_body import build_body
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.geometry.grid import build_grid
from eitflow.eit.geometry.mesh import compute_facet_measures
from eitflow.eit.geometry.mesh_validation import validate_cells, validate_electrodes
from eitflow.pipeline.recipe_file import read_recipe_file
from eitflow.runtime.validation import parse_model
from testing.measured_bodies import RECIPE_DIRECTORY

HOLE = [[1, 1], [1.5, 1], [1.5, 1.5], [1, 1.5]]
SECTION = {
    "outline": [[0, 0], [4, 0], [4, 2], [2, 2], [2, 4], [0, 4]],
    "holes": [HOLE],
    "interior_electrodes": [4],
}
# The electrodes are on a corner, a wall, a hole and a rod, and in 3D on both caps.
PLANAR = SECTION | {"positions": [[0, 0], [4, 1], [1.2, 1], [1, 3]]}
SOLID = SECTION | {
    "height": 2,
    "electrodes": 6,
    "electrode_height": 0.5,
    "positions": [[0, 0, 1], [4, 1, 1.75], [1.2, 1, 1], [1, 3, 1], [3, 1, 0], [0.5, 0.5, 2]],
}
CYLINDER = {"radius": 2, "height": 2, "positions": [[2, 0, 1], [0, 2, 1], [-2, 0, 1], [0, -2, 1]]}


def parse_spec(keys):
    return parse_model(BodySpec, {"kind": "body", "electrodes": 4, "electrode_width": 0.3} | keys)


def measure_body(body):
    """Return the volume and each electrode's area, in the recipe's units."""
    mesh, nodes = body.mesh, body.radius * body.mesh.nodes
    validate_electrodes(mesh, validate_cells(nodes, mesh.cells).boundary)
    areas = [compute_facet_measures(nodes[facets]).sum() for facets in mesh.electrode_facets]
    return mesh.volumes.sum() * body.radius**mesh.dimension, areas


@pytest.mark.parametrize(
    ("name", "volume", "area", "length_meters"),
    [
        ("rpi", np.pi * 15**2, 2.5, 0.016),
        ("pail", np.pi * 15**2 * 30, 1, 0.15),
        ("act5", 17 * 25.5 * 17, 64, 0.1275),
    ],
)
def test_recipe_gives_a_mesh_of_its_dimensions(name, volume, area, length_meters):
    spec = read_recipe_file(RECIPE_DIRECTORY / f"{name}.toml").problem
    body = build_body(spec)
    actual_volume, areas = measure_body(body)
    assert actual_volume == pytest.approx(volume, rel=0.01)
    assert areas == pytest.approx([area] * spec.electrodes, rel=0.002)
    assert body.length_meters == pytest.approx(length_meters)
    angles = np.radians(spec.angles or [])
    expected = spec.positions or 15 * np.column_stack([np.cos(angles), np.sin(angles)])
    centers = body.center + body.radius * body.mesh.electrode_centers
    np.testing.assert_allclose(centers, expected, atol=0.03)


@pytest.mark.parametrize(
    ("keys", "volume", "areas"),
    [
        (PLANAR, 11.75 - np.pi * 0.15**2, [0.3, 0.3, 0.3, np.pi * 0.3]),
        (SOLID, 23.5 - np.pi * 0.15**2 * 0.5, [0.15, 0.15, 0.15, np.pi * 0.195, 0.15, 0.15]),
    ],
    ids=["2D", "3D"],
)
def test_holes_and_interior_electrodes_are_cut_out(keys, volume, areas):
    body = build_body(parse_spec(keys))
    actual_volume, actual_areas = measure_body(body)
    assert actual_volume == pytest.approx(volume, rel=1e-3)
    assert actual_areas == pytest.approx(areas, rel=0.04)
    holes = body.build_layout(np.arange(len(areas))).holes
    corners = [sorted((body.center[:2] + body.radius * hole).round(3).tolist()) for hole in holes]
    assert sorted(HOLE) in corners


@pytest.mark.parametrize("keys", [{"radius": 2}, CYLINDER], ids=["2D", "3D"])
def test_mesh_is_graded_toward_the_electrodes_and_reproducible(keys):
    mesh, again = (build_body(parse_spec(keys)).mesh for _ in range(2))
    np.testing.assert_array_equal(mesh.nodes, again.nodes)
    sizes = mesh.volumes ** (1 / mesh.dimension)
    is_at_electrode = np.isin(mesh.cells, np.concatenate(mesh.electrode_facets)).any(axis=1)
    is_central = np.linalg.norm(mesh.centroids, axis=1) < 0.4
    assert np.median(sizes[is_at_electrode]) < 0.55 * np.median(sizes[is_central])


def test_grid_has_the_axes_z_y_x_with_row_0_at_the_top():
    body = build_body(parse_spec(SOLID), refinement=0.5)
    grid = build_grid(body.mesh, 8)
    x, y, z = grid.to_images((body.center + body.radius * grid.points).T)
    assert (x[2, 0, 1], y[2, 0, 1], z[2, 0, 1]) == pytest.approx((0.75, 3.75, 0.25))
    assert grid.mask.sum() == 4 * (48 - 1)
    vertices = body.mesh.nodes[body.mesh.cells[grid.cell_indices]]
    assert np.all(vertices.min(axis=1) - 1e-9 < grid.points)
    assert np.all(grid.points < vertices.max(axis=1) + 1e-9)
    with pytest.raises(InputError, match="maximum for a 3D body is 128"):
        build_grid(body.mesh, 129)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"radius": 2, "box": [1, 1, 1]}, "exactly one of"),
        ({"box": [4, 4, 4], "height": 2}, "box excludes height"),
        ({"box": [4, 4, 0.001]}, "thick"),
        ({"box": [4, 4]}, "box"),
        ({"radius": 2, "unit": "inch"}, "unit"),
        ({"radius": 2, "electrode_height": 1}, "electrode_height does not apply to a 2D"),
        ({"radius": 2, "height": 1, "depth": 1}, "height excludes depth"),
        ({"radius": 1, "holes": [HOLE]}, "holes.0 is not inside"),
        ({"radius": 4, "holes": [HOLE, HOLE]}, "holes.1"),
        (CYLINDER | {"positions": PLANAR["positions"]}, "positions.0 has 2 coordinates"),
        (CYLINDER | {"radius": 3}, "off the boundary, at distance 1;"),
        (CYLINDER | {"electrode_height": 2.5}, "electrode 1 extends beyond"),
        (CYLINDER | {"electrode_width": 3.2, "electrode_height": 1}, "overlap"),
        (CYLINDER | {"electrodes": 5}, "positions has 4 entries"),
        (PLANAR | {"interior_electrodes": []}, "electrode 4 off the boundary"),
        (PLANAR | {"interior_electrodes": [2, 4]}, "electrode 2 extends beyond"),
        (PLANAR | {"interior_electrodes": [5]}, "numbers from 1 to 4"),
    ],
)
def test_invalid_geometry_is_refused_with_the_cause(keys, message):
    with pytest.raises(InputError, match=message):
        parse_spec(keys)


def test_added_keys_enter_the_cache_key_only_when_set():
    assert "height" not in repr(parse_spec({"radius": 2}))
    assert "height=3.0" in repr(parse_spec({"radius": 2, "height": 3}))
