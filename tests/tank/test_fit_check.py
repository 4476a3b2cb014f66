"""The check of each image against its data, and measured deep tanks."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.io import loadmat

from eitflow.eit.absolute.forward import add_noise, build_forward_model
from eitflow.eit.forward import BatchedSolver
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow.rigs import PRESETS


@pytest.mark.parametrize(("angle", "clockwise"), [(0, False), (90, True), (200, False)])
def test_objects_fit_in_any_orientation(tank16, simulate_frame, angle, clockwise):
    rig = replace(PRESETS["eidors"], first_electrode_deg=angle, clockwise=clockwise)
    frame = simulate_frame(rig, (0.3 - 0.4j, 0.2, -1), (-0.5, 0.15, 1))
    assert not tank16.posterior(frame, reference=simulate_frame(rig), rig=rig).warnings


def test_a_smooth_change_that_the_image_omits_points_to_disk(tank16):
    mesh, rig = build_disk_mesh(16), PRESETS["eidors"]
    conductivity = np.exp(np.outer([0, 0.1], mesh.centroids[:, 0]), dtype=np.float32)
    readings = rig.compute_readings(BatchedSolver(mesh).compute_transfer_matrices(conductivity))
    reference, frame = readings * np.random.default_rng(0).normal(1, 1e-3, readings.shape)
    (warning,) = tank16.posterior(frame, reference=reference, rig=rig).warnings
    assert warning.code == "poor_fit"
    assert "use model 'disk'" in warning.message


def test_a_change_that_no_model_explains_points_to_the_device(tank16, simulate_frame):
    rig = PRESETS["eidors"]
    reference, gains = simulate_frame(rig), np.random.default_rng(4).normal(1, 0.03, 16)
    frame = reference * gains[rig.drive.argmax(axis=1)] * gains[rig.measure.argmin(axis=1)]
    (warning,) = tank16.posterior(frame, reference=reference, rig=rig).warnings
    assert warning.code == "poor_fit"
    assert "check the electrodes" in warning.message


@pytest.mark.parametrize(
    ("center", "radius", "contrast", "is_poor_fit"),
    [((0.4, 0.3), 0.2, 0.5, True), ((0.6, 0), 0.15, 0.1, True), ((0.4, 0.3), 0.3, 2, False)],
)
def test_star_warns_of_a_resistive_disk(star, center, radius, contrast, is_poor_fit):
    forward_model = build_forward_model()
    is_inside = np.linalg.norm(forward_model.mesh.centroids - center, axis=1) < radius
    readings = forward_model(np.where(is_inside, contrast, 1)[None].astype(np.float32))[0]
    result = star.posterior(add_noise(readings, np.random.default_rng(0)))
    assert any(warning.code == "poor_fit" for warning in result.warnings) == is_poor_fit


@pytest.mark.parametrize(("case", "ball_count"), [(1, 1), (2, 1), (3, 2)])
def test_golf_balls_in_a_deep_pail_are_found(tank16, get_dataset_path, case, ball_count):
    frames = loadmat(get_dataset_path("ottawa/avgdata_ph3t2.mat"))
    frame, reference = (frames[name].ravel().real for name in (f"vvAvg{case}", "vvRef"))
    result = tank16.posterior(frame, reference=reference, rig="eidors-256")
    kinds = [found.kind for found in result.objects if found.probability > 0.5]
    assert kinds == ["resistive"] * ball_count
    assert np.nanmax(result.resistive_probability) > 0.5


@pytest.mark.parametrize(
    ("name", "expected"), [("plastic_1", [0, 1]), ("metal_1", [1, 0]), ("water_2", [0, 0])]
)
def test_rods_in_a_deep_tank_have_no_ghost(tank16, get_dataset_path, name, expected):
    paths = (get_dataset_path(f"manchester/{stem}.txt") for stem in (name, "water_1"))
    frame, reference = (np.loadtxt(path)[:208, 0] for path in paths)
    result = tank16.posterior(frame, reference=reference, rig="eidors")
    peaks = np.nanmax([result.conductive_probability, result.resistive_probability], axis=(1, 2))
    np.testing.assert_allclose(peaks, expected, atol=0.1)
