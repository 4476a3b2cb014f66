"""The forward model against an independent solver, in units of the noise sd."""

import numpy as np
import pytest

from eitflow.eit.absolute.forward import (
    FINE_REFINEMENT,
    NOISE_SD,
    LatentSimulator,
    build_forward_model,
)
from eitflow.eit.forward.cut_elements import backpropagate_area_fractions, compute_area_fractions
from eitflow.eit.phantoms import PHANTOMS, ellipse_readings, phantom_frames, rasterize_ellipses


def compute_error(readings, expected):
    return np.linalg.norm(readings - expected, axis=-1).mean() / NOISE_SD


def test_two_disks_match_on_the_training_mesh(benchmark_data):
    readings = ellipse_readings(PHANTOMS["two-disks"], refinement=1)
    assert compute_error(readings, benchmark_data["forward"]["two_disks"]) < 1


@pytest.mark.parametrize(
    ("prior", "refinement"), [("star", 1), ("lognormal", 1), ("levelset", FINE_REFINEMENT)]
)
def test_prior_samples_match(benchmark_data, prior, refinement):
    readings = LatentSimulator(prior, build_forward_model(refinement))(
        benchmark_data[prior]["latent"]
    )
    assert compute_error(readings, benchmark_data["forward"][prior]) < 1


def test_two_disks_match_the_benchmark_ground_truth(benchmark_data):
    image = rasterize_ellipses(PHANTOMS["two-disks"])[0]
    np.testing.assert_array_equal(image, benchmark_data["star"]["truth"][0])


def test_orbit_rotates_clockwise_and_ends_at_the_center():
    centers = PHANTOMS["orbit"][:, 0, :2]
    np.testing.assert_allclose(
        centers[[0, 12, 47, 71]].round(1), [[0.5, 0], [0, -0.5], [0.5, 0.1], [0, 0]]
    )
    assert phantom_frames("orbit").shape == (72, 195)


def test_area_fraction_gradient_matches_finite_differences():
    rng, mesh = np.random.default_rng(0), build_forward_model().mesh
    levels, direction = rng.standard_normal((2, 3, len(mesh.nodes)))
    weights = rng.standard_normal((3, len(mesh.cells)))
    before, after = (
        compute_area_fractions(levels + step * direction, mesh.cells) for step in (-1e-4, 1e-4)
    )
    gradients = backpropagate_area_fractions(levels, mesh.cells, weights)
    expected = np.sum(weights * (after - before), axis=1) / 2e-4
    assert np.sum(gradients * direction, axis=1) == pytest.approx(expected, abs=0.3)
    assert np.abs(expected).max() > 10
