"""Collapse and overdistension in a PEEP trial (Costa et al., Intensive Care Med 35:1132)."""

import numpy as np

from eitflow.runtime.arrays import Array


def compute_compliance_losses(
    ventilation: Array, peeps: Array, driving_pressures: Array
) -> tuple[Array, Array]:
    """Return collapse and overdistension as fractions, each (step, sample).

    `ventilation` is (step, sample, lung cell), and the pressures are (step,).
    """
    compliances = np.maximum(ventilation, 0) / driving_pressures[:, None, None]
    best = compliances.max(axis=0)
    losses = (best - compliances) / (best.sum(axis=1, keepdims=True) + 1e-30)
    excess_peeps = peeps[:, None, None] - peeps[compliances.argmax(axis=0)]
    return (losses * (excess_peeps < 0)).sum(axis=2), (losses * (excess_peeps > 0)).sum(axis=2)


def find_crossing_peep(collapse: Array, overdistension: Array, peeps: Array) -> Array:
    """Return the lowest PEEP at which `collapse` has fallen to `overdistension`, (sample,).

    Both are (step, sample). Steps with equal PEEP are averaged.
    """
    levels, labels = np.unique(peeps, return_inverse=True)
    excess = collapse - overdistension
    means = np.array([excess[labels == label].mean(axis=0) for label in range(len(levels))])
    rising = np.maximum.accumulate(-means)
    return np.array([np.interp(0, curve, levels) for curve in rising.T])
