import numpy as np
from scipy import stats

from eitflow.inference.mcmc.swap import run_metropolis_swaps


def test_swaps_preserve_the_target_and_remove_outliers():
    rng, target = np.random.default_rng(0), stats.norm(0.5, 0.7)
    samples = target.rvs((20_000, 1), rng)

    def swap_samples(samples):
        return run_metropolis_swaps(rng, samples, lambda x: target.logpdf(x[:, 0])).ravel()

    assert stats.kstest(swap_samples(samples), target.cdf).pvalue > 0.01
    samples[:500] = 6
    assert swap_samples(samples).max() < 5


def test_far_outliers_are_removed_from_a_target_wider_than_the_standard_normal():
    rng, target = np.random.default_rng(0), stats.norm(0, 1.3)
    samples = np.vstack([target.rvs((950, 1), rng), np.full((50, 1), 15)])
    assert run_metropolis_swaps(rng, samples, lambda x: target.logpdf(x[:, 0])).max() < 6
