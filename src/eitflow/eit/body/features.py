"""A body's features, normalized for amplitude.

The features and the image are both divided by the signed scale of the change, so that the network
learns each image once, instead of once for every amplitude.
"""

from dataclasses import replace

import numpy as np

from eitflow.eit.difference.estimator import LinearEstimate
from eitflow.eit.difference.features import stack_features
from eitflow.runtime.arrays import Array


def extract_normalized_features(
    estimate: LinearEstimate, pooled_variance: Array, components: Array, rotations: Array
) -> tuple[Array, Array]:
    """Return the features, (frame, feature), and the signed scales, (frame,).

    `rotations`, (frame,), holds each frame's `ElectrodeMapping.rotation`.
    """
    signs = np.copysign(1, estimate.change @ components[:, 0])
    normalized = replace(estimate, change=signs[:, None] * estimate.change)
    # Resistive changes saturate sooner than conductive ones, so the sign matters at large scales.
    nonlinearity = signs * np.tanh(estimate.scale)
    features = stack_features(normalized, pooled_variance, components)
    return np.column_stack([features, nonlinearity, rotations]), signs * estimate.scale
