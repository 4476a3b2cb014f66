"""Recognition of a deep tank from its reference, and the measurement prior for such a tank.

Around a small electrode in deep water the current spreads in three dimensions, which raises the
readings next to the drive by a factor of up to 3. A planar model images that as a halo of the
opposite class around each object.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from eitflow.eit.difference.observation_model import select_non_driven_readings
from eitflow.eit.difference.pairs import GapPairs
from eitflow.eit.difference.prior import MeasurementPrior
from eitflow.eit.tank.cylinder import Cylinder, compute_depth_term, fit_depth_operator
from eitflow.rigs import DifferentialTransform, Rig
from eitflow.runtime.arrays import Array

CANDIDATES = tuple(Cylinder(1.0, sd, 0.3) for sd in (0.4, 0.32, 0.26, 0.2, 0.14, 0.07))
"""Their objects have an intermediate height; the network accounts for rods and for balls."""

_MAX_MISFIT_RATIO = 0.6
"""A cylinder is selected if it reduces the planar tank's misfit to this fraction."""
_MIN_MAGNITUDE = 0.05
"""Relative to the median reading. Smaller readings are mostly error."""


def select_cylinder(rig: Rig, reference: Array, planar_transfer: Array) -> Cylinder | None:
    """Return the candidate that explains `reference`, (reading,), or None for a planar tank."""
    to_differential = DifferentialTransform(rig)
    is_selected = select_non_driven_readings(to_differential.rig)
    rig = to_differential.rig.select_readings(is_selected)
    if np.any(rig.drive * rig.measure):
        return None  # Contact impedance raises readings on driven electrodes as depth does.
    terms = [np.zeros_like(planar_transfer)]
    terms += [compute_depth_term(rig.electrode_count, cylinder) for cylinder in CANDIDATES]
    expected = np.abs([rig.compute_readings(planar_transfer + term) for term in terms])
    measured = np.abs(to_differential(reference)[is_selected])
    is_valid = (measured > 0) & (expected.min(axis=0) > _MIN_MAGNITUDE * np.median(expected))
    if not is_valid.any():
        return None
    ratios = np.log(measured[is_valid] / expected[:, is_valid])
    planar_misfit, *misfits = np.abs(ratios - np.median(ratios, axis=1, keepdims=True)).mean(axis=1)
    best = int(np.argmin(misfits))
    return CANDIDATES[best] if misfits[best] < _MAX_MISFIT_RATIO * planar_misfit else None


def adapt_prior(prior: MeasurementPrior, cylinder: Cylinder) -> MeasurementPrior:
    """Return the prior for `cylinder`, with the whitened coordinates of the planar `prior`."""
    count = len(prior.reference_transfer)
    return replace(
        prior,
        reference_transfer=prior.reference_transfer + compute_depth_term(count, cylinder),
        covariance_root=get_depth_operator(count, cylinder).T @ prior.covariance_root,
    )


@lru_cache(maxsize=2 * len(CANDIDATES))
def get_depth_operator(electrode_count: int, cylinder: Cylinder) -> Array:
    """Return the cached `fit_depth_operator` for `electrode_count` electrodes."""
    return fit_depth_operator(GapPairs(electrode_count), cylinder)
