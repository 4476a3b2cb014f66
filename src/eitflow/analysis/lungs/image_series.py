"""The joint posterior of the images of every frame of a recording.

Each frame is a combination of a few patterns of readings, and each pattern is imaged once. Sample k
of any frame combines sample k of those images, so an error that two frames share cancels in their
difference. The errors of the coefficients are sampled anew for each frame or mean, and do not.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from eitflow.analysis.lungs.reading_basis import ReadingBasis
from eitflow.eit.body.model import BodyModel
from eitflow.runtime.arrays import Array

_MAX_AUTOCORRELATION = 0.9


def sample_component_images(
    model: BodyModel, basis: ReadingBasis, amplitude: float, rng: Generator
) -> Array:
    """Image each component of `basis` at `amplitude`; return (component, sample, mode) per unit.

    The reference of `model` is the origin of `basis`.
    """
    images = []
    for frame in basis.synthesize_frames(amplitude * np.eye(len(basis))):
        # Every frame is sampled from one noise bank; shuffling makes the components independent.
        images.append(rng.permutation(model.sample_parameters(model.extract_features(frame))))
    return np.array(images, np.float32) / np.float32(amplitude)


@dataclass(frozen=True, eq=False)
class ImageSeries:
    model: BodyModel
    components: Array
    """(component, sample, mode)"""
    coefficients: Array
    """(frame, component), relative to the reference."""
    noise_sd: float
    """Of one frame's coefficients."""

    @cached_property
    def impedance_weights(self) -> Array:
        """(component,): maps coefficients to the posterior mean of minus the global signal."""
        weights: Array = self.components.mean(axis=1) @ -self.model.signal_matrix[0]
        return weights

    @cached_property
    def impedance(self) -> Array:
        """(frame,)"""
        return self.coefficients @ self.impedance_weights

    def to_parameters(self, coefficients: Array) -> Array:
        """Combine the components' images: (sample, ..., component) -> (sample, ..., mode)."""
        rows = coefficients.reshape(len(coefficients), -1, len(self.components)).astype(np.float32)
        parameters: Array = rows @ self.components.transpose(1, 0, 2)
        return parameters.reshape(*coefficients.shape[:-1], -1)

    def sample_noise(self, rng: Generator, *shape: int) -> Array:
        """Return one frame's errors of the coefficients: (sample, *`shape`, component)."""
        component_count, sample_count, _ = self.components.shape
        size = (sample_count, *shape, component_count)
        return self.noise_sd * rng.standard_normal(size, np.float32)

    def sample_frame(self, index: int, seed: int) -> Array:
        """Return the coefficients of frame `index`, (sample, component). They are reproducible."""
        noise = self.sample_noise(np.random.default_rng([seed, index]))
        samples: Array = self.coefficients[index] + noise
        return samples

    def sample_mean(self, breaths: Array, rng: Generator) -> Array:
        """Sample the mean of `breaths`: (breath, phase, component) -> (sample, phase, component).

        It has a multivariate t distribution from the scatter between the breaths, which includes
        the subject's own variability. A single breath has only the noise.
        """
        mean, count = breaths.mean(axis=0), len(breaths)
        if count == 1:
            single: Array = mean + self.sample_noise(rng, len(mean))
            return single
        deviations = (breaths - mean).reshape(count, -1)
        effective_count = _estimate_effective_count(deviations)
        sample_count, degrees = self.components.shape[1], max(effective_count - 1, 1)
        errors = rng.standard_normal((sample_count, count), np.float32) @ deviations
        errors /= np.sqrt((count - 1) * effective_count)
        errors *= np.sqrt(degrees / rng.chisquare(degrees, (sample_count, 1)))
        samples: Array = mean + errors.reshape(sample_count, *mean.shape)
        return samples


def interpolate_frames(coefficients: Array, times: Array) -> Array:
    """Interpolate `coefficients` at fractional frame indices: (...,) -> (..., component)."""
    lower = np.floor(times).astype(int).clip(0, len(coefficients) - 2)
    fractions = (times - lower).clip(0, 1)[..., None].astype(np.float32)
    values: Array = (1 - fractions) * coefficients[lower] + fractions * coefficients[lower + 1]
    return values


def _estimate_effective_count(deviations: Array) -> float:
    """Return the number of independent rows in `deviations`, as a first-order autoregression."""
    count = len(deviations)
    correlation = np.sum(deviations[1:] * deviations[:-1]) / (np.sum(deviations**2) + 1e-30)
    correlation = np.clip(correlation + 1 / count, 0, _MAX_AUTOCORRELATION)  # without its bias
    return max(float(count * (1 - correlation) / (1 + correlation)), min(count, 3))
