"""The tank model's numerical components, compared with direct reference computations."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from eitflow.eit.difference.estimator import LinearEstimator
from eitflow.eit.difference.pairs import GapPairs
from eitflow.eit.difference.residuals import Residuals
from eitflow.eit.imaging.grid import get_pixel_centers
from eitflow.eit.tank.harmonics import get_harmonics
from eitflow.eit.tank.raster import get_rasterizer
from eitflow.rigs import Rig
from eitflow_training.tasks.tank.prior import CLEARANCE, sample_prior

generators = st.integers(0, 2**32).map(np.random.default_rng)


@given(generators, st.integers(8, 20))
def test_gap_pairs_and_contact_impedances_determine_every_reading(rng, electrode_count):
    centering = np.eye(electrode_count) - 1 / electrode_count
    rig = Rig("any", *rng.standard_normal((2, 3 * electrode_count, electrode_count)) @ centering)
    root = rng.standard_normal((electrode_count, electrode_count))
    transfer, pairs = centering @ (root + root.T) @ centering, GapPairs(electrode_count)
    remainder = rig.compute_readings(transfer) - pairs.compute_sensitivity(
        rig
    ) @ pairs.project_transfer(transfer)
    contacts = rig.drive * rig.measure
    np.testing.assert_allclose(
        contacts @ np.linalg.lstsq(contacts, remainder)[0], remainder, atol=1e-9
    )


def test_modes_are_orthonormal():
    values = get_harmonics(120).evaluate_modes(get_pixel_centers(200))
    np.testing.assert_allclose(values @ values.T / values.shape[1], np.eye(len(values)), atol=0.01)


@given(generators, st.floats(-7, 7), st.booleans())
def test_transforming_coefficients_equals_transforming_points(rng, angle, mirror):
    modes, points = get_harmonics(40), get_pixel_centers(8) @ [1, 1j]
    image = rng.standard_normal(len(modes))
    transformed = np.exp(1j * angle) * (points.conj() if mirror else points)
    values = modes.transform_coefficients(image, angle, mirror) @ modes.evaluate_modes(
        np.column_stack([transformed.real, transformed.imag])
    )
    np.testing.assert_allclose(
        values, image @ modes.evaluate_modes(get_pixel_centers(8)), atol=1e-3
    )


@pytest.mark.parametrize(("grid", "sample_count"), [(8, 2), (33, 64), (64, 201)])
def test_quadrant_counts_match_rasterized_samples(grid, sample_count):
    rasterizer = get_rasterizer(120, grid)
    images = np.random.default_rng(0).normal(0, 0.06, (sample_count, len(get_harmonics(120))))
    conductive, resistive, areas = rasterizer.compute_class_probabilities(images.astype(np.float32))
    # Rounding to 16 bits may reclassify only a value within 0.06% of the threshold.
    fewer, more = (rasterizer.rasterize_classes(images * factor) for factor in (0.9994, 1.0006))
    in_disk = ~np.isnan(fewer[0])
    np.testing.assert_array_equal(~np.isnan(conductive + resistive), in_disk)
    for label, probabilities in ((1, conductive), (-1, resistive)):
        counts = np.rint(sample_count * probabilities[in_disk])
        assert np.all((fewer == label).sum(axis=0)[in_disk] <= counts)
        assert np.all(counts <= (more == label).sum(axis=0)[in_disk])
    low, high = (np.abs(bound[:, in_disk]).mean(axis=1) for bound in (fewer, more))
    np.testing.assert_allclose(areas, areas.clip(low, high), atol=1e-5)


@pytest.mark.parametrize(("scale", "noise"), [(1, 0.003), (0.1, 0.003), (5, 0.3)])
def test_estimator_recovers_scale_and_noise(scale, noise):
    rng, eigenvalues = np.random.default_rng(0), np.geomspace(100, 1e-7, 100)
    change = rng.normal(0, scale, (200, 100))
    z = np.sqrt(eigenvalues) * change + rng.normal(0, noise, change.shape)
    estimate = LinearEstimator(eigenvalues, np.eye(100)).estimate_change(z)
    assert np.median(estimate.scale) == pytest.approx(scale, rel=0.1)
    assert np.median(estimate.scale * estimate.noise_ratio) == pytest.approx(noise, rel=0.1)
    errors = np.mean((estimate.change - change) ** 2)
    assert errors == pytest.approx(scale**2 * np.mean(1 - estimate.explained_variance), rel=0.1)


@given(generators)
def test_downdated_residuals_match_a_refit(rng):
    design, readings = rng.standard_normal((80, 20)), rng.standard_normal(80)
    basis, dropped = np.linalg.qr(design).Q.T, rng.permutation(80) < 15
    residuals = Residuals(readings - readings @ basis.T @ basis, basis, np.ones(80, bool), 60)
    fitted = design @ np.linalg.lstsq(design[~dropped], readings[~dropped])[0]
    downdated = residuals.exclude_readings(dropped)
    np.testing.assert_allclose(downdated.values[~dropped], (readings - fitted)[~dropped], atol=2e-3)
    assert downdated.degrees_of_freedom == pytest.approx(45, abs=0.1)


def test_prior_objects_are_separated_inside_the_tank_and_match_their_outlines():
    samples, points = sample_prior(200, np.random.default_rng(0)), get_pixel_centers(32)
    assert set(np.count_nonzero(samples.log_contrasts, axis=1)) == {0, 1, 2, 3, 4}
    for outlines, contrasts, classes in zip(
        samples.outlines, samples.log_contrasts, samples.classify_points(points), strict=True
    ):
        outlines, signs = outlines[contrasts != 0], np.sign(contrasts[contrasts != 0])
        assert (np.abs(outlines) <= 1).all()
        for index, outline in enumerate(outlines):
            assert (np.abs(outlines[:index, :, None] - outline) >= CLEARANCE).all()
        masks = [Path(np.column_stack([o.real, o.imag])).contains_points(points) for o in outlines]
        np.testing.assert_array_equal(classes, signs @ np.reshape(masks, (-1, len(points))))


@given(generators, st.integers(8, 20), st.integers(0, 19), st.sampled_from([-1, 1]))
def test_permuting_coordinates_equals_permuting_electrodes(rng, electrode_count, shift, direction):
    root, pairs = rng.standard_normal((electrode_count, electrode_count)), GapPairs(electrode_count)
    transfer = root + root.T
    permutation = (shift + direction * np.arange(electrode_count)) % electrode_count
    np.testing.assert_allclose(
        pairs.project_transfer(transfer)[pairs.permute_coordinates(permutation)],
        pairs.project_transfer(transfer[np.ix_(permutation, permutation)]),
        atol=1e-12,
    )
