"""The shipped models against the reference posteriors. Frame 0 is the two disks."""

from functools import cache, partial

import numpy as np
import pytest

import eitflow
from eitflow.eit.absolute.forward import LatentSimulator, add_noise, build_forward_model
from eitflow.eit.absolute.prior import PRIORS
from eitflow.eit.imaging.grid import get_disk_mask
from eitflow.eit.phantoms import ellipse_readings
from eitflow.schemas.requests import Setup

DISK_MASK = get_disk_mask(64)
load = cache(eitflow.load)


def compute_correlation(image, reference):
    return np.corrcoef(image[DISK_MASK], reference[DISK_MASK])[0, 1]


def get_warning_codes(result):
    return [warning.code for warning in result.warnings]


def test_star_matches_the_reference_posteriors(star, benchmark_data):
    frames = benchmark_data["star"]
    correlations = [
        compute_correlation(star.posterior(voltages).inclusion_probability, mean)
        for voltages, mean in zip(frames["voltages"], frames["mean"], strict=True)
    ]
    assert correlations[0] >= 0.998
    assert np.mean(correlations) >= 0.993


@pytest.mark.parametrize(
    ("name", "frame_indices", "min_acceptance"),
    [("star", [0], 0.40), ("star", range(1, 8), 0.12), ("lognormal", [0], 0.35)],
)
def test_imh_acceptance(benchmark_data, name, frame_indices, min_acceptance):
    results = [
        load(name).refine(voltages, method="imh", proposals=2000, max_seconds=60)
        for voltages in benchmark_data[name]["voltages"][frame_indices]
    ]
    assert np.mean([result.refinement.acceptance for result in results]) >= min_acceptance


@pytest.mark.parametrize(
    ("name", "frame", "max_seconds"), [("star", 0, 60), ("star", 3, 6), ("lognormal", 1, 60)]
)
def test_refinement_reaches_the_reference(benchmark_data, name, frame, max_seconds):
    frames = benchmark_data[name]
    result = load(name).refine(frames["voltages"][frame], samples=4000, max_seconds=max_seconds)
    assert compute_correlation(result.mean, frames["mean"][frame]) >= 0.99
    assert result.std[DISK_MASK].mean() / frames["sd"][frame][DISK_MASK].mean() == pytest.approx(
        1, abs=0.15
    )


def test_level_set_refinement_converges_on_the_two_disks(benchmark_data):
    frames = benchmark_data["levelset"]
    result = load("levelset").refine(frames["voltages"][0], samples=4000, max_seconds=120)
    assert (result.refinement.method, result.refinement.converged) == ("hmc", True)
    assert compute_correlation(result.mean, frames["mean"][0]) >= 0.998
    sd_ratio = result.std[DISK_MASK].mean() / frames["sd"][0][DISK_MASK].mean()
    assert sd_ratio == pytest.approx(1, abs=0.05)


def test_level_set_refinement_avoids_an_inaccurate_gradient(benchmark_data):
    result = load("levelset").refine(benchmark_data["levelset"]["voltages"][4], max_seconds=3)
    assert result.refinement.method != "hmc"


def test_stuck_chain_is_not_reported_as_converged(benchmark_data):
    voltages = benchmark_data["levelset"]["voltages"][0]
    result = load("levelset").refine(voltages, method="imh", proposals=500)
    assert not result.refinement.converged
    assert "not_converged" in get_warning_codes(result)


@pytest.mark.parametrize("name", PRIORS)
def test_high_contrast_disk_is_outside_the_prior(name):
    disks = np.array([[[x, y, 0.6, 0.6]] for x, y in [(0, 0), (0.3, 0), (-0.1, 0.3)]])
    for voltages in add_noise(ellipse_readings(disks, contrast=10), np.random.default_rng(0)):
        codes = set(get_warning_codes(load(name).posterior(voltages)))
        assert codes - {"poor_fit"} == {"outside_prior"}


@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize("factor", [0, 1e-3, -1e3, 1e14])
def test_frame_far_outside_the_prior_warns_and_stays_finite(benchmark_data, name, factor):
    voltages = factor * benchmark_data[name]["voltages"][0].astype(float)
    for result in (load(name).posterior(voltages), load(name).refine(voltages, max_seconds=0.5)):
        assert get_warning_codes(result)[:2] == ["wrong_scale", "outside_prior"]
        assert np.isfinite([result.mean[DISK_MASK], result.std[DISK_MASK]]).all()
        assert result.median[DISK_MASK].min() > 0
    assert result.refinement.acceptance < 0.01


@pytest.mark.parametrize("contrast", [0.7, 1, 1.3, 2])
@pytest.mark.parametrize("grid", [16, 64])
def test_lognormal_warns_of_objects_in_a_uniform_background_and_covers_their_area(contrast, grid):
    ellipses = np.array([[[0.3, -0.2, 0.35, 0.2]], [[-0.5, 0.1, 0.15, 0.3]]])
    frames = add_noise(ellipse_readings(ellipses, contrast), np.random.default_rng(0))
    for voltages, ((*_, width, height),) in zip(frames, ellipses, strict=True):
        result = load("lognormal").posterior(voltages, grid=grid)
        assert any("more uniform" in warning.message for warning in result.warnings)
        true_area = width * height * (contrast > 1)
        assert true_area / 10 <= result.area.low <= true_area + 0.001  # a few pixels of noise
        assert true_area <= result.area.high


def test_seed_determines_the_result(star, benchmark_data):
    voltages = benchmark_data["star"]["voltages"][0]
    refine = partial(star.refine, max_seconds=60)  # A run that hits its deadline is not repeatable.
    for method in (star.posterior, refine):
        first, repeated, other = (method(voltages, seed=seed).mean[DISK_MASK] for seed in (1, 1, 2))
        assert np.array_equal(first, repeated)
        assert not np.array_equal(first, other)


def test_samples_are_latents_of_the_images(star, benchmark_data):
    voltages = benchmark_data["star"]["voltages"][2]
    result = star.posterior(voltages, samples=50, grid=32, include=["samples", "sample_images"])
    rasterized = PRIORS["star"].rasterize(result.samples, 32)
    np.testing.assert_allclose(rasterized.mean(axis=0), result.mean, atol=1e-6)
    np.testing.assert_array_equal(rasterized[:4], result.sample_images)


def test_threshold_defines_the_inclusions(benchmark_data):
    voltages = benchmark_data["lognormal"]["voltages"][1]
    low, high = (load("lognormal").posterior(voltages, threshold=t).area for t in (1.05, 1.3))
    assert high.high < low.low


@pytest.mark.parametrize("name", PRIORS)
def test_area_interval_has_90_percent_coverage(name):
    prior, rng = PRIORS[name], np.random.default_rng(0)
    latents = rng.standard_normal((2000, prior.dimension), np.float32)
    frames = add_noise(LatentSimulator(name, build_forward_model(2))(latents), rng)
    session = load(name).create_session(Setup(samples=400))

    results = [session.sample_posterior(voltages) for voltages in frames]

    truths = prior.compute_image_statistics(latents, 64, prior.threshold).areas
    covered = [r.area.low <= truth <= r.area.high for r, truth in zip(results, truths, strict=True)]
    assert 0.86 <= np.mean(covered) <= 0.94
    assert np.mean(["outside_prior" in get_warning_codes(result) for result in results]) <= 0.025
    assert {code for result in results for code in get_warning_codes(result)} <= {"outside_prior"}
