from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eitflow import InputError
from eitflow.analysis.lungs.ventilation import compute_ventilation_indices
from eitflow.eit.body.geometry import BodyGeometry
from eitflow.eit.body.raster import BodyRaster
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.body.statistics import compute_interval_bounds
from eitflow.eit.difference.pairs import GapPairs
from eitflow.eit.forward import BatchedSolver, compute_uniform_transfer
from eitflow.eit.geometry.mesh import build_disk_mesh, build_polygon_mesh
from eitflow.eit.geometry.outline import Outline, to_points
from eitflow.numerics.medians import compute_moments
from eitflow.rigs.protocols import build_ring_rig
from eitflow_training.tasks.body.prior import BodyPriorSamples
from eitflow_training.tasks.body.simulation import SimulatedBody

L_SHAPE = [[0, 0], [4, 0], [4, 2], [2, 2], [2, 4], [0, 4]]


def build_spec(**fields):
    defaults = {
        "electrodes": 8,
        "electrode_width": 0.3,
        "prior": {"amplitudes": [1, 1], "field": {}},
    }
    return BodySpec(kind="body", **defaults | fields)


@settings(max_examples=15)
@given(st.lists(st.floats(0.55, 1), min_size=5, max_size=14), st.integers(8, 32))
def test_mesh_fills_any_star_shaped_outline(radii, electrode_count):
    outline = Outline(radii * np.exp(2j * np.pi * np.arange(len(radii)) / len(radii)))
    mesh = build_polygon_mesh(outline, np.arange(electrode_count) / electrode_count, 0.05)
    assert mesh.volumes.sum() == pytest.approx(outline.area, rel=0.01)
    assert np.array_equal(np.unique(mesh.cells), np.arange(len(mesh.nodes)))


def test_circular_outline_matches_the_disk_mesh():
    circle = Outline(np.exp(2j * np.pi * np.arange(128) / 128))
    meshes = build_polygon_mesh(circle, np.arange(16) / 16, np.pi / 16), build_disk_mesh(16)
    polygon, disk = (
        GapPairs(16).project_transfer(compute_uniform_transfer(BatchedSolver(mesh)))
        for mesh in meshes
    )
    np.testing.assert_allclose(polygon, disk, rtol=0.02)


def test_simulated_body_without_errors_matches_the_solver():
    rng = np.random.default_rng(0)
    body = SimulatedBody(
        build_spec(outline=L_SHAPE, errors={"shape": 0, "placement": 0}), 0, 1, rng
    )
    log_conductivity = body.prior_sampler(1, rng).change
    reference, _ = body.simulate_samples(
        BodyPriorSamples(log_conductivity, log_conductivity, np.ones((1, 1))), rng
    )
    exact = BatchedSolver(body.mesh).compute_transfer_matrices(np.exp(log_conductivity))
    np.testing.assert_allclose(
        GapPairs(8).project_transfer(reference),
        GapPairs(8).project_transfer(exact),
        rtol=0.1,
        atol=1e-5,
    )


def test_listed_positions_override_the_rig_orientation():
    positions = [[0, 3], [1, 4], [2, 3], [3, 2], [4, 1], [3, 0], [1, 0], [0, 1]]
    geometry = BodyGeometry.from_spec(build_spec(outline=L_SHAPE, positions=positions))
    permutation = geometry.map_electrodes(
        replace(build_ring_rig("any", 8), first_electrode_deg=10.0)
    ).permutation
    actual = geometry.outline.interpolate(geometry.arc_positions[permutation])
    np.testing.assert_allclose(actual, (to_points(positions) - (2 + 2j)) / 2, atol=1e-9)


def test_rig_angle_between_the_model_electrodes_is_rejected():
    with pytest.raises(InputError, match="first_electrode_deg"):
        BodyGeometry.from_spec(build_spec(radius=2)).map_electrodes(
            replace(build_ring_rig("any", 8), first_electrode_deg=20.0)
        )


def test_layers_and_quadrants_partition_the_body():
    raster = BodyRaster(build_spec(outline=L_SHAPE))
    areas = dict(zip(raster.regions, raster.weights.sum(axis=1), strict=True))
    expected = [1, 1 / 6, 1 / 6, 1 / 3, 1 / 3, 1 / 3, 0, 1 / 3, 1 / 3]
    assert list(areas.values()) == pytest.approx(expected, abs=1e-5)
    assert areas["top_right"] == 0


def test_ventilation_indices_match_their_definitions():
    raster = BodyRaster(build_spec(outline=[[0, 0], [4, 0], [4, 4], [0, 4]], breathes=True))
    x, y = raster.points.real, raster.points.imag
    heterogeneous = np.select([(x < 0) & (y > 0), (x > 0) & (y < 0), x < 0], [-3, -1, -0.5], 2)
    indices = compute_ventilation_indices(
        raster, np.column_stack([heterogeneous, -np.ones(len(x))]), np.eye(2)
    )
    assert indices["front_right"] == pytest.approx([3 / 4.5, 0.25])
    assert indices["left"] == pytest.approx([1 / 4.5, 0.5])
    assert indices["front_to_back"] == pytest.approx([(3 * 0.25 + 1.5 * 0.75) / 4.5, 0.5])
    assert indices["inhomogeneity"][0] > 0.3
    assert indices["inhomogeneity"][1] == pytest.approx(0, abs=1e-5)


def test_sample_statistics_match_numpy():
    samples = np.random.default_rng(0).exponential(size=(30, 1000)).astype(np.float32)
    expected = np.median(samples, axis=1), samples.mean(axis=1), samples.std(axis=1)
    np.testing.assert_allclose(compute_moments(samples), expected, atol=5e-3)
    np.testing.assert_allclose(
        compute_interval_bounds(samples), np.quantile(samples, [0.05, 0.5, 0.95], 1), 1e-5
    )
