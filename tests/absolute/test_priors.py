import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eitflow.eit.absolute import star
from eitflow.eit.absolute.features import SYMMETRIES, to_canonical_readings
from eitflow.eit.absolute.forward import (
    FINE_REFINEMENT,
    NOISE_SD,
    LatentSimulator,
    build_forward_model,
    compute_uniform_readings,
)
from eitflow.eit.absolute.prior import PRIORS
from eitflow.eit.imaging.grid import get_disk_mask, get_pixel_centers
from eitflow.numerics.medians import compute_medians

seeds = st.integers(0, 2**32 - 1)


def sample_latents(prior, seed, sample_count):
    return np.random.default_rng(seed).standard_normal((sample_count, prior.dimension), np.float32)


@pytest.mark.parametrize("name", PRIORS)
def test_latents_reproduce_the_benchmark_ground_truth(benchmark_data, name):
    images = PRIORS[name].rasterize(benchmark_data[name]["latent"], 64)
    truths = benchmark_data[name]["truth"][1:]
    assert np.isclose(images, truths, atol=1e-3, equal_nan=True).mean() > 0.999


@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.parametrize("grid", [9, 64, 100])
def test_image_statistics_match_the_rasterized_samples(name, grid):
    prior, mask = PRIORS[name], get_disk_mask(grid)
    latents = sample_latents(prior, seed=0, sample_count=71)
    rasterized = prior.rasterize(latents, grid)[:, mask]

    images = prior.compute_image_statistics(latents, grid, prior.threshold)

    expected = {
        "median": np.median(rasterized, axis=0),
        "mean": rasterized.mean(axis=0),
        "std": rasterized.std(axis=0),
        "inclusion_probability": (rasterized > prior.threshold).mean(axis=0),
    }
    for field, values in expected.items():
        np.testing.assert_allclose(images.maps[field][mask], values, atol=1e-5)
        assert np.isnan(images.maps[field][~mask]).all()
    np.testing.assert_allclose(images.areas, (rasterized > prior.threshold).mean(axis=1))


@pytest.mark.parametrize("scale", [1, 5])
def test_lognormal_images_are_the_exponential_of_the_field(scale):
    prior = PRIORS["lognormal"]
    latents = scale * sample_latents(prior, seed=0, sample_count=9)
    exact = np.exp(prior.field.build_evaluator(get_pixel_centers(33))(latents))
    np.testing.assert_allclose(prior.rasterize(latents, 33)[:, get_disk_mask(33)], exact, rtol=1e-5)


@given(seed=seeds, grid=st.integers(8, 128))
def test_star_polygons_match_the_level_set(seed, grid):
    prior = PRIORS["star"]
    latents = sample_latents(prior, seed, sample_count=4)
    levels = prior.build_level_set(get_pixel_centers(grid))(latents)
    covered = prior.rasterize(latents, grid)[:, get_disk_mask(grid)] == 2
    is_off_boundary = np.abs(levels) > 0.005
    assert np.array_equal(covered[is_off_boundary], levels[is_off_boundary] > 0)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_extreme_latents_stay_inside_the_image(value):
    with np.errstate(all="ignore"):
        images = PRIORS["star"].compute_image_statistics(
            np.full((3, 38), value, np.float32), 32, 1.5
        )
    assert ((images.areas >= 0) & (images.areas <= 1)).all()


@given(
    seed=seeds,
    sample_count=st.integers(1, 300),
    distinct_count=st.integers(1, 300),
    spread=st.sampled_from([0, 1e-6, 0.1, 20, 1000]),
)
def test_medians_are_exact_despite_ties_gaps_and_overflow(
    seed, sample_count, distinct_count, spread
):
    rng = np.random.default_rng(seed)
    with np.errstate(all="ignore"):
        pool = np.exp(spread * rng.standard_normal(distinct_count, np.float32))
        values = rng.choice(pool, (5, sample_count))
        medians = compute_medians(values, values.mean(axis=1), values.std(axis=1))
    np.testing.assert_array_equal(medians, np.sort(values)[:, sample_count // 2])


@pytest.mark.parametrize("symmetry_index", [1, 7, 16, 29])
def test_canonical_readings_are_invariant_under_symmetries(symmetry_index):
    shift, sign = SYMMETRIES[symmetry_index]
    latents = sample_latents(PRIORS["star"], seed=symmetry_index, sample_count=9)
    transformed = latents @ star.build_symmetry_matrix(2 * np.pi * shift / 16, sign).T
    simulate = LatentSimulator("star", build_forward_model())

    canonical = [
        to_canonical_readings(simulate(x) - compute_uniform_readings(FINE_REFINEMENT), 32)[0]
        for x in (latents, transformed)
    ]

    assert np.median(np.abs(canonical[0] - canonical[1]).max(axis=1)) < 0.3 * NOISE_SD
