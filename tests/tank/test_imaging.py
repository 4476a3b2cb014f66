"""The shipped tank16 on simulated frames of many rigs."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eitflow.eit.imaging.grid import get_pixel_axis
from eitflow.rigs.protocols import build_product_rig, build_ring_rig
from eitflow.runtime.errors import InputError
from eitflow.schemas.requests import Setup
from testing.datasets import drop_electrodes

METAL, PLASTIC = (0.45 + 0.2j, 0.2, 1), (-0.2 - 0.4j, 0.25, -1)
ADJACENT = build_ring_rig("adjacent")
_ANGLES = np.outer(np.arange(1, 8), 2 * np.pi * np.arange(16) / 16)
_SINUSOIDS = np.vstack([np.cos(_ANGLES), np.sin(_ANGLES)])
RIGS = [
    ADJACENT,
    build_ring_rig("rotating", order="rotating", sign=-1),
    build_ring_rig("skip-4", drive_step=5, measure_step=5),
    build_ring_rig("with driven", drive_step=3, driven="present"),
    build_ring_rig("single-ended", measure_step=None, driven="present"),
    build_ring_rig("opposite", drive_step=8),
    build_product_rig("trigonometric", _SINUSOIDS, _SINUSOIDS),
]


def compute_centroid(probability):
    """Return the centroid, as x + iy, of the pixels where `probability` exceeds 0.5."""
    rows, columns = np.nonzero(probability > 0.5)
    axis = get_pixel_axis(len(probability))
    return complex(axis[columns].mean(), -axis[rows].mean())


@pytest.fixture(scope="module")
def reconstruct(tank16, simulate_frame):
    def reconstruct_disks(rig, *disks, device=lambda readings: readings, **options):
        rig = replace(
            rig, **{"first_electrode_deg": 0.0, "clockwise": False} | options.pop("layout", {})
        )
        frame, reference = device(simulate_frame(rig, *disks)), device(simulate_frame(rig))
        return tank16.posterior(frame, rig=rig, reference=reference, samples=200, **options)

    return reconstruct_disks


@pytest.mark.parametrize("rig", RIGS, ids=lambda rig: rig.name)
def test_every_protocol_locates_the_objects(reconstruct, rig):
    result = reconstruct(rig, METAL, PLASTIC)
    assert compute_centroid(result.conductive_probability) == pytest.approx(METAL[0], abs=0.05)
    assert compute_centroid(result.resistive_probability) == pytest.approx(PLASTIC[0], abs=0.05)
    assert result.area.median == pytest.approx(0.2**2 + 0.25**2, rel=0.25)
    assert result.warnings == []


@pytest.mark.parametrize("rig", RIGS, ids=lambda rig: rig.name)
def test_frame_equal_to_reference_has_no_inclusions(reconstruct, rig):
    result = reconstruct(rig)
    assert np.nanmax(result.inclusion_probability) < 0.1
    assert result.warnings == []


@settings(max_examples=10)
@given(st.floats(-360, 360), st.booleans())
def test_image_is_equivariant_to_electrode_orientation(reconstruct, degrees, clockwise):
    result = reconstruct(
        ADJACENT, METAL, layout={"first_electrode_deg": degrees, "clockwise": clockwise}
    )
    expected = np.exp(1j * np.radians(degrees)) * (METAL[0].conjugate() if clockwise else METAL[0])
    assert compute_centroid(result.conductive_probability) == pytest.approx(expected, abs=0.04)


@settings(max_examples=10)
@given(st.floats(-6, 6), st.sampled_from([-1, 1]))
def test_image_is_invariant_to_common_units_and_polarity(reconstruct, power, sign):
    scaled = reconstruct(
        ADJACENT, METAL, PLASTIC, device=lambda readings: sign * 10**power * readings
    )
    np.testing.assert_allclose(scaled.mean, reconstruct(ADJACENT, METAL, PLASTIC).mean, atol=0.02)


def test_image_is_robust_to_per_reading_gains(reconstruct):
    gains = np.random.default_rng(0).lognormal(0, 0.7, ADJACENT.reading_count)
    result = reconstruct(ADJACENT, METAL, PLASTIC, device=lambda readings: gains * readings)
    assert np.nanmean(np.abs(result.mean - reconstruct(ADJACENT, METAL, PLASTIC).mean)) < 0.01
    assert result.warnings == []


@pytest.mark.parametrize("declared", [True, False])
def test_signs_are_restored_from_magnitudes(reconstruct, declared):
    result = reconstruct(replace(RIGS[5], magnitudes=declared), METAL, PLASTIC, device=np.abs)
    np.testing.assert_allclose(result.mean, reconstruct(RIGS[5], METAL, PLASTIC).mean, atol=0.02)


@pytest.mark.parametrize("rig", [ADJACENT, RIGS[5]], ids=lambda rig: rig.name)
@pytest.mark.parametrize("sign", [-1, 1])
def test_centered_object_stays_centered_when_readings_are_rounded(reconstruct, rig, sign):
    result = reconstruct(rig, (0, 0.35, sign), device=lambda readings: readings.round(2))
    assert abs(compute_centroid(sign * result.mean)) < 0.08


def test_clipped_driven_readings_are_ignored(reconstruct):
    rig = build_ring_rig("all 256", driven="present")
    clipped = reconstruct(rig, METAL, PLASTIC, device=lambda readings: readings.clip(-0.3, 0.3))
    np.testing.assert_allclose(clipped.mean, reconstruct(rig, METAL, PLASTIC).mean, atol=0.02)


def test_less_data_or_more_noise_widens_the_posterior(reconstruct):
    def compute_mean_std(**options):
        return np.nanmean(reconstruct(ADJACENT, METAL, PLASTIC, **options).std)

    assert (
        compute_mean_std(device=lambda readings: drop_electrodes(ADJACENT, readings, [0, 1, 2]))
        > 1.1 * compute_mean_std()
    )
    assert compute_mean_std(noise=0.1) > 1.3 * compute_mean_std()


def test_maps_are_consistent_with_sample_images(reconstruct):
    result = reconstruct(ADJACENT, METAL, PLASTIC, include=["samples", "sample_images"], grid=33)
    class_total = result.conductive_probability + result.resistive_probability
    np.testing.assert_allclose(result.inclusion_probability, class_total, atol=1e-6)
    np.testing.assert_allclose(result.std**2 + result.mean**2, class_total, atol=1e-6)
    assert np.nanmean(np.abs(result.sample_images - result.median)) < 0.05
    assert len(result.samples) == 200


def test_session_is_thread_safe(tank16, simulate_frame):
    session = tank16.create_session(
        Setup(rig=ADJACENT, reference=simulate_frame(ADJACENT), samples=50)
    )
    frames = [
        drop_electrodes(ADJACENT, simulate_frame(ADJACENT, METAL), [dead]) for dead in range(12)
    ]
    with ThreadPoolExecutor(4) as pool:
        for frame, result in zip(frames, pool.map(session.sample_posterior, frames), strict=True):
            np.testing.assert_array_equal(result.mean, session.sample_posterior(frame).mean)


@settings(max_examples=100)
@given(st.integers(0, 2**32), st.sampled_from(RIGS))
def test_any_frame_gives_a_finite_image_or_an_input_error(tank16, simulate_frame, seed, rig):
    rng = np.random.default_rng(seed)

    def corrupt_readings(readings):
        invalid_value = rng.choice([0, 1e15, -1e-300, np.nan, 1, rng.normal(0, 0.05)])
        values = invalid_value * (
            rng.uniform(-1, 1, rig.reading_count) if rng.random() < 0.5 else 1
        )
        return np.where(
            rng.random(rig.reading_count) < rng.choice([0, 0.02, 0.5, 0.9, 1]), values, readings
        )

    try:
        result = tank16.posterior(
            corrupt_readings(simulate_frame(rig)),
            rig=rig,
            reference=corrupt_readings(simulate_frame(rig)),
            samples=4,
            grid=8,
            include=["samples"],
        )
    except InputError:
        return
    assert np.isfinite(result.samples).all()
    assert np.isfinite(result.radius.value)


def test_rounding_as_large_as_the_change_causes_a_warning(reconstruct):
    result = reconstruct(ADJACENT, METAL, device=lambda readings: readings.round(2))
    assert [warning.code for warning in result.warnings] == ["coarse_readings"]
    assert "0.01" in result.warnings[0].message


def test_frame_rounding_is_detected_with_an_averaged_reference(tank16, simulate_frame):
    empty = simulate_frame(ADJACENT)
    noise = np.random.default_rng(0).normal(0, 0.002, (30, len(empty)))
    frames = (empty + noise).round(2)
    for frame in frames[20:]:
        result = tank16.posterior(frame, rig=ADJACENT, reference=frames[:20].mean(axis=0))
        assert [warning.code for warning in result.warnings] == ["coarse_readings"]


@pytest.mark.parametrize(("measure_step", "expected"), [(1, ""), (3, "skip_sensing_")])
def test_skip_sensing_has_its_own_calibration(tank16, simulate_frame, measure_step, expected):
    rig = build_ring_rig("ring", drive_step=3, measure_step=measure_step)
    session = tank16.create_session(Setup(rig=rig, reference=simulate_frame(rig)))
    assert session.adapter.calibration_group == expected
    assert session.adapter.calibration.area_scale == tank16.constants[f"{expected}area_scale"]
