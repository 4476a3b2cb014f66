"""Covariance inflation, for a model whose simulated errors are smaller than a real device's."""

from eitflow.runtime.arrays import Array


def inflate_samples(samples: Array, factor: float) -> Array:
    """Scale `samples`, (sample, dimension), by `factor` about their mean, on the host or GPU."""
    if factor == 1:
        return samples
    inflated: Array = samples * factor
    inflated += samples.sum(axis=0) * ((1 - factor) / len(samples))
    return inflated
