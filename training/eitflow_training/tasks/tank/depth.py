"""Simulated deep tanks."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eitflow.eit.difference.pairs import GapPairs
from eitflow.eit.tank.cylinder import Cylinder, compute_depth_term, fit_depth_operator
from eitflow.eit.tank.depth import get_depth_operator, select_cylinder
from eitflow.rigs import Rig
from eitflow.rigs.protocols import build_ring_rig
from eitflow.runtime.arrays import Array
from eitflow_training.tasks.difference.distributions import sample_log_uniform

HALF_HEIGHT_RANGE = (0.4, 1.5)
ELECTRODE_SD_RANGE = (0.05, 0.4)
MIN_OBJECT_HALF_HEIGHT = 0.1
UNRECOGNIZED_PROBABILITY = 0.1
"""Of a reference whose gains or protocol hide the depth."""


class DeepTank(NamedTuple):
    operator: Array
    """(pair, pair): maps rows of planar changes to the deep tank's, as serving corrects them."""
    is_recognized: bool


def sample_cylinder(rng: Generator) -> Cylinder:
    """Sample a tank whose objects are either rods of its full height or shorter."""
    half_height = rng.uniform(*HALF_HEIGHT_RANGE)
    short = sample_log_uniform(rng, (MIN_OBJECT_HALF_HEIGHT, half_height), 1).item()
    electrode_sd = sample_log_uniform(rng, ELECTRODE_SD_RANGE, 1).item()
    return Cylinder(half_height, electrode_sd, half_height if rng.random() < 0.4 else short)


def compute_deep_readings(rig: Rig, planar_transfers: Array, rng: Generator) -> Array:
    """Return `rig`'s readings in a random cylinder. The first transfer matrix is the reference."""
    cylinder, pairs = sample_cylinder(rng), GapPairs(rig.electrode_count)
    planar = pairs.project_transfer(planar_transfers)
    reference = planar_transfers[0] + compute_depth_term(rig.electrode_count, cylinder)
    changes = (planar / planar[0] - 1) @ fit_depth_operator(pairs, cylinder)
    sensitivity = pairs.compute_sensitivity(rig) * pairs.project_transfer(reference)
    readings: Array = rig.compute_readings(reference) + changes @ sensitivity.T
    return readings


def sample_deep_tank(planar_transfer: Array, rng: Generator) -> DeepTank:
    """Sample a cylinder, and correct its changes by the candidate that its reference selects."""
    cylinder, count = sample_cylinder(rng), len(planar_transfer)
    operator = fit_depth_operator(GapPairs(count), cylinder)
    rig = build_ring_rig("adjacent", count)
    reference = rig.compute_readings(planar_transfer + compute_depth_term(count, cylinder))
    reference *= rng.normal(1, 0.02, len(reference))
    assumed = select_cylinder(rig, reference, planar_transfer)
    if assumed is None or rng.random() < UNRECOGNIZED_PROBABILITY:
        return DeepTank(operator, is_recognized=False)
    corrected = operator @ np.linalg.inv(get_depth_operator(count, assumed))
    return DeepTank(corrected, is_recognized=True)
