"""The model of a deep tank."""

import numpy as np
import pytest

from eitflow.eit.difference.pairs import GapPairs
from eitflow.eit.tank.cylinder import (
    PLANAR,
    Cylinder,
    compute_depth_term,
    compute_jacobian,
    fit_depth_operator,
)
from eitflow.eit.tank.depth import CANDIDATES, select_cylinder
from eitflow.rigs.protocols import build_ring_rig

PAIRS = GapPairs(16)


@pytest.mark.parametrize("cylinder", [PLANAR, Cylinder(0.8, 0.15, 0.8)])
def test_readings_are_inversely_proportional_to_a_uniform_conductivity(cylinder):
    """The grid omits the outermost 5% of the radius, which matters most to the closest pairs."""
    sums = compute_jacobian(PAIRS, cylinder).sum(axis=1)
    np.testing.assert_allclose(sums, -1, atol=0.1)
    assert np.median(sums) == pytest.approx(-1, abs=0.03)


def test_the_operator_predicts_a_short_object_better_than_any_scaling():
    cylinder = Cylinder(1, 0.05, 0.13)
    planar, deep = compute_jacobian(PAIRS, PLANAR), compute_jacobian(PAIRS, cylinder)
    scaled = planar * np.sum(planar * deep) / np.sum(planar**2)
    predicted = fit_depth_operator(PAIRS, cylinder).T @ planar
    assert np.linalg.norm(predicted - deep) < 0.4 * np.linalg.norm(scaled - deep)


@pytest.mark.parametrize("drive_step", [1, 4, 8])
@pytest.mark.parametrize("cylinder", [None, CANDIDATES[1], CANDIDATES[-1]])
def test_the_reference_selects_its_cylinder(tank16, simulate_frame, drive_step, cylinder):
    rig, planar = build_ring_rig("ring", drive_step=drive_step), tank16.constants["uniform"]
    reference = simulate_frame(rig)
    if cylinder:
        reference = reference + rig.compute_readings(compute_depth_term(16, cylinder))
    reference *= np.random.default_rng(0).normal(-40, 0.4, len(reference))
    assert select_cylinder(rig, reference, planar) == cylinder
