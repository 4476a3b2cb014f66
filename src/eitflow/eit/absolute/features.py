"""The network's input features for a benchmark frame.

Reciprocal readings are averaged, which loses no information. If the prior is invariant under the
rig's 32 rotations and reflections, the frame is also moved to a canonical orientation, with its
strongest change at the first electrode pair. The network then learns each case once, and its
samples are transformed back.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from eitflow.runtime.arrays import Array, Arrays, Indices

ELECTRODE_COUNT = 16
SYMMETRIES = [(shift, sign) for sign in (1, -1) for shift in range(ELECTRODE_COUNT)]
"""Each moves electrode e to sign·e + shift. The first is the identity."""

# Pair p is electrodes p and p + 1, and a reading is a (drive, measure) of two disjoint pairs. A
# reading and its reciprocal are one independent reading. The last pair never drives.
_LAST_PAIR = ELECTRODE_COUNT - 1
_READINGS = [
    (drive, measure)
    for drive in range(_LAST_PAIR)
    for measure in range(ELECTRODE_COUNT)
    if (measure - drive + 1) % ELECTRODE_COUNT > 2
]
_INDEPENDENT, _INDEPENDENT_INDICES = np.unique(np.sort(_READINGS), axis=0, return_inverse=True)
_MEMBERSHIP = np.eye(len(_INDEPENDENT), dtype=np.float32)[_INDEPENDENT_INDICES]
_AVERAGING_MATRIX = _MEMBERSHIP / _MEMBERSHIP.sum(axis=0)
RECIPROCAL_PAIRS = np.array([np.flatnonzero(row) for row in _MEMBERSHIP.T if row.sum() == 2])
"""(pair, 2): the indices of two readings whose drive and measurement are exchanged."""

_MAX_COMPONENT = 30  # in standard deviations; keeps the samples finite for any frame
_STORED_KEYS = {
    "uniform_readings": "uniform",
    "center": "centre",
    "latent_transforms": "turns",
    "distance_quantiles": "radius_quantiles",
}
"""The keys in a bundle's constants that differ from their field's name."""


def _transform_pairs(pairs: Indices, shift: int, sign: int) -> Indices:
    return (pairs + shift if sign > 0 else shift - pairs - 1) % ELECTRODE_COUNT


def _build_permutation(shift: int, sign: int) -> Indices:
    """Return the original index of each independent reading of the transformed frame."""
    transformed = np.sort(_transform_pairs(_INDEPENDENT, shift, sign))
    return np.lexsort(transformed.T[::-1])


def _build_score_weights(shift: int, sign: int) -> Array:
    """Weight a change by its closeness to pair 0, slightly favoring the counterclockwise side."""
    angles = 2 * np.pi * _transform_pairs(_INDEPENDENT, shift, sign) / ELECTRODE_COUNT
    weights: Array = (np.exp(4 * (np.cos(angles) - 1)) + 0.05 * np.sin(angles)).sum(axis=1)
    return weights


_PERMUTATIONS = np.array([_build_permutation(*symmetry) for symmetry in SYMMETRIES])
_SCORE_WEIGHTS = np.array(
    [_build_score_weights(*symmetry) for symmetry in SYMMETRIES], np.float32
).T
# The last pair's readings have no reciprocal and are noisier, so its new index is a feature.
_LAST_PAIR_ONE_HOT = np.eye(ELECTRODE_COUNT, dtype=np.float32)[
    [_transform_pairs(np.array(_LAST_PAIR), *symmetry) for symmetry in SYMMETRIES]
]


def to_canonical_readings(change: Array, symmetry_count: int) -> tuple[Array, Indices]:
    """Average the reciprocals in `change` (frame, reading), and apply the best-scoring symmetry.

    Only the first `symmetry_count` of SYMMETRIES are candidates. Return the canonical readings
    (frame, independent reading), and the index of each frame's symmetry.
    """
    averaged = change @ _AVERAGING_MATRIX
    symmetry_indices = (averaged @ _SCORE_WEIGHTS[:, :symmetry_count]).argmax(axis=1)
    return np.take_along_axis(averaged, _PERMUTATIONS[symmetry_indices], axis=1), symmetry_indices


@dataclass(frozen=True)
class AbsoluteFeatureExtractor:
    """The constants of an absolute model's bundle, and the features that they define."""

    uniform_readings: Array
    """(reading,), at conductivity 1."""
    center: Array
    """(independent reading,): the prior mean of the canonical readings."""
    projection: Array
    """(independent reading, component): onto principal components of unit variance."""
    latent_transforms: Array
    """(symmetry, dimension, latent): orthogonal maps from latents to the flow's variable."""
    reading_mean: Array
    reading_sd: Array
    distance_quantiles: Array
    """Quantiles of the prior predictive distance."""

    @classmethod
    def from_constants(cls, constants: Arrays) -> Self:
        """Build the extractor from a bundle's `constants`."""
        return cls(*(constants[_STORED_KEYS.get(field.name, field.name)] for field in fields(cls)))

    def to_constants(self) -> dict[str, Array]:
        """Return the fields under the keys that a bundle stores."""
        return {_STORED_KEYS.get(name, name): value for name, value in vars(self).items()}

    def extract_features(self, voltages: Array) -> tuple[Array, Indices]:
        """Map `voltages` (frame, reading) to features (frame, feature) and symmetry indices."""
        symmetry_count = len(self.latent_transforms)
        change = voltages - self.uniform_readings
        readings, symmetry_indices = to_canonical_readings(change, symmetry_count)
        components = (readings - self.center) @ self.projection
        features = components.clip(-_MAX_COMPONENT, _MAX_COMPONENT)
        if symmetry_count > 1:
            features = np.hstack([features, _LAST_PAIR_ONE_HOT[symmetry_indices]])
        return features, symmetry_indices
