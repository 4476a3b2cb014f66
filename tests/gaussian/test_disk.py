import gc
import weakref
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from eitflow import InputError
from eitflow.eit.forward import FieldSolver
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow.rigs.protocols import build_product_rig
from eitflow.schemas.requests import Setup
from testing.datasets import drop_electrodes
from testing.measured_bodies import get_centroid
from testing.simulated_tanks import (
    build_adjacent_rig,
    compute_relative_error,
    measure_coverage,
    simulate_cases,
)


def image_case(model, rig, case, **options):
    return model.posterior(case.voltages, rig=rig, reference=case.reference, **options)


def correlate_images(image, other):
    is_inside = np.isfinite(image)
    return np.corrcoef(image[is_inside], other[is_inside])[0, 1]


@cache
def simulate_trigonometric_case():
    """Return a single-ended rig that drives all 16 electrodes at once, and a case."""
    angles = np.outer(np.arange(1, 9), 2 * np.pi * np.arange(16) / 16)
    rig = build_product_rig("trig", np.vstack([np.cos(angles), np.sin(angles[:-1])]), np.eye(16))
    rig = replace(rig, first_electrode_deg=0.0, clockwise=False)
    return rig, simulate_cases(rig, 1, seed=5, noise=1e-4)[0]


def test_intervals_cover_the_truth_despite_misplaced_electrodes(disk, rig, cases):
    results = [image_case(disk, rig, case) for case in cases]
    pixel_coverage, position_coverage = measure_coverage(cases, results)
    assert 0.85 < pixel_coverage < 0.95
    assert 0.85 < position_coverage < 0.99  # about 80 coordinates, so its sd is 0.03
    assert not any(result.warnings for result in results)


@pytest.mark.parametrize(("count", "min_correlation"), [(4, 0), (7, 0.4), (24, 0.5), (128, 0.75)])
def test_images_any_electrode_count(disk, count, min_correlation):
    rig = build_adjacent_rig(count)
    rig = rig.select_readings(np.arange(0, rig.reading_count, 1 + rig.reading_count // 2000))
    (case,) = simulate_cases(rig, 1, seed=5)
    result = image_case(disk, rig, case)
    assert result.layout.electrodes == count
    assert correlate_images(result.mean, case.rasterize_truth()) > min_correlation


def test_image_follows_the_orientation_of_the_rig(disk, rig, cases):
    turned_rig = replace(rig, first_electrode_deg=90.0, clockwise=True)
    expected = np.rot90(image_case(disk, rig, cases[0]).mean[::-1])
    assert correlate_images(image_case(disk, turned_rig, cases[0]).mean, expected) > 0.995


def test_closed_form_maps_equal_the_statistics_of_the_samples(disk, rig, cases):
    setup = Setup(rig=rig, reference=cases[0].reference, samples=4000, grid=24, include=["samples"])
    session = disk.create_session(setup)
    result = session.sample_posterior(cases[0].voltages)
    sampled = session.adapter.compute_image_statistics(result.samples).maps
    for name in ("mean", "std", "low", "high"):
        assert np.nanmax(np.abs(getattr(result, name) - sampled[name]) / result.std) < 0.15
    assert np.nanmean(result.inclusion_probability) == pytest.approx(result.area.median, rel=0.1)


def test_probabilities_and_areas_match_the_objects(disk, rig, cases):
    singles = [case for case in cases if len(case.inclusions) == 1][:8]
    results = [image_case(disk, rig, case) for case in singles]
    assert min(np.nanmax(result.inclusion_probability) for result in results) > 0.99
    # An object below the resolution appears too large, so only the total is compared.
    true_area = sum(case.inclusions[0].radius ** 2 for case in singles)
    assert sum(result.area.median for result in results) == pytest.approx(true_area, rel=0.25)


def test_fine_grid_interpolates_the_same_image(disk, rig, cases):
    coarse, fine = (image_case(disk, rig, cases[0], grid=grid).mean for grid in (40, 200))
    assert np.nanmax(np.abs(fine[2::5, 2::5] - coarse)) < 0.02 * np.nanmax(np.abs(coarse))


@pytest.mark.parametrize(("factor", "noise"), [(1, 0), (1, 0.003), (1.03, 0.003)])
def test_noise_and_drift_are_not_objects(disk, rig, cases, factor, noise):
    reference = cases[0].reference
    frames = reference * np.random.default_rng(0).normal(factor, noise, (20, len(reference)))
    for result in disk.results(frames, rig=rig, reference=reference):
        assert (result.objects, result.warnings) == ([], [])
        assert np.nanmax(np.abs(result.mean)) < 0.01


def test_dead_electrode_is_reported_and_excluded(disk, rig, cases):
    damaged = replace(cases[0], voltages=drop_electrodes(rig, cases[0].voltages, [4], 0))
    result = image_case(disk, rig, damaged)
    assert result.bad_electrodes == [5]
    assert correlate_images(result.mean, image_case(disk, rig, cases[0]).mean) > 0.9


@pytest.mark.parametrize("gain", [0, 0.7, np.nan])
def test_bad_channel_is_excluded_when_every_pattern_drives_it(disk, gain):
    rig, case = simulate_trigonometric_case()
    voltages = np.where(rig.measure[:, 6], gain * case.voltages, case.voltages)
    result = image_case(disk, rig, replace(case, voltages=voltages))
    assert result.bad_electrodes == [7]
    expected = get_centroid(image_case(disk, rig, case).objects[0])
    assert min(np.linalg.norm(get_centroid(item) - expected) for item in result.objects) < 0.1


@pytest.mark.parametrize(("gain", "expected_electrodes"), [(1.01, []), (1.03, [7]), (0.97, [7])])
def test_small_gain_change_of_a_single_ended_channel_leaves_the_image(
    disk, gain, expected_electrodes
):
    rig, case = simulate_trigonometric_case()
    voltages = np.where(rig.measure[:, 6], gain * case.voltages, case.voltages)
    result, expected = (
        image_case(disk, rig, replace(case, voltages=v)) for v in (voltages, case.voltages)
    )
    assert result.bad_electrodes == expected_electrodes
    assert len(result.objects) == len(expected.objects)
    assert correlate_images(result.mean, expected.mean) > 0.95


def test_small_gain_change_of_a_differential_channel_is_reported(disk, rig, cases):
    reference = cases[0].reference
    gains = np.where((rig.measure == rig.measure[3]).all(axis=1), 1.012, 1)
    voltages = reference * np.random.default_rng(0).normal(gains, 5e-4)
    (warning,) = disk.posterior(voltages, rig=rig, reference=reference).warnings
    assert "has changed by +1%" in warning.message


def test_evicted_reference_is_freed_without_garbage_collection(disk, rig, cases):
    def get_axes(case):
        adapter = disk.create_session(Setup(rig=rig, reference=case.reference * 2)).adapter
        return weakref.ref(adapter.encode_observation(case.voltages * 2).spread.axes)

    gc.disable()
    try:
        references = [get_axes(case) for case in cases[:12]]
        assert references[0]() is None
    finally:
        gc.enable()


def test_sparse_prior_sharpens_objects_and_is_not_used_for_a_smooth_change(disk, rig, cases):
    errors = [
        compute_relative_error(image_case(disk, rig, case).mean, case.rasterize_truth())
        for case in cases
    ]
    assert np.mean(errors) < 0.49  # 0.54 with the stationary prior alone

    solver = FieldSolver(build_disk_mesh(16, refinement=1.5))
    x, y = solver.mesh.centroids.T
    reference, voltages = (
        rig.compute_readings(solver.solve_fields(conductivity).transfer)
        for conductivity in (1, np.exp(0.2 * np.sin(4 * x + y) + 0.2 * np.cos(5 * y - x)))
    )
    adapter = disk.create_session(Setup(rig=rig, reference=reference)).adapter
    voltages *= np.random.default_rng(0).normal(1, 0.002, len(voltages))
    assert adapter.encode_observation(voltages).sparsity < 0.2


def test_reciprocal_errors_that_no_image_explains_are_reported(disk, rig, cases):
    errors = np.random.default_rng(0).normal(size=(16, 16))
    factors = 1 + 0.03 * np.tanh(rig.compute_readings(errors + errors.T))
    reference = cases[0].reference
    result = disk.posterior(factors * reference, rig=rig, reference=reference)
    assert "poor_fit" in [warning.code for warning in result.warnings]


def test_position_intervals_widen_if_the_reference_misfits_the_geometry(disk, rig, cases):
    """In a deep tank the current spreads, so distant readings are weaker than in 2D."""
    case = cases[0]
    distortion = np.abs(case.reference) ** 0.3
    distorted = replace(
        case, reference=distortion * case.reference, voltages=distortion * case.voltages
    )
    narrow, wide = (
        image_case(disk, rig, item).objects[0].centroid["x"] for item in (case, distorted)
    )
    assert wide.high - wide.low > 1.5 * (narrow.high - narrow.low)


def test_tank_model_points_to_disk_for_another_electrode_count(tank16):
    rig = build_adjacent_rig(12)
    with pytest.raises(InputError, match=r"has 12 electrodes.*'disk'"):
        tank16.posterior(np.ones(108), rig=rig, reference=np.ones(108))
