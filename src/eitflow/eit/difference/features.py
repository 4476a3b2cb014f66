"""The network's input, which has the same layout for every rig.

It consists of the linear estimate of the change and the variance that the rig's readings explain.
"""

import numpy as np

from eitflow.eit.difference.estimator import LinearEstimate
from eitflow.runtime.arrays import Array


def stack_features(estimate: LinearEstimate, pooled_variance: Array, components: Array) -> Array:
    """Return (frame, feature) from `estimate` and its `pooled_variance`, (frame, pool)."""
    change = estimate.change @ components / estimate.scale[:, None]
    return np.column_stack(
        [change, pooled_variance, np.log(estimate.scale), np.log(estimate.noise_ratio)]
    )
