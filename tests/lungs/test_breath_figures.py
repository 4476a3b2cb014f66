"""The figures of single breaths, which streams also report."""

import numpy as np
import pytest

from eitflow.eit.body.pixels import get_pixel_points
from eitflow.eit.breathing.phantom import RIG, ChestPhantom, add_relative_noise, breathing_chest
from eitflow.pipeline.recording import Recording
from eitflow.pipeline.reference import find_resting_frame

DEPTHS = np.array([0, 0, 0.1, 0.25, 0.3, 0.25, 0.1, 0, 0])


def simulate_breath(weights, seed=0):
    rng = np.random.default_rng(seed)
    chest = ChestPhantom(rng, refinement=1)
    chest.ventilation_weights[:] = weights
    return add_relative_noise(chest.simulate_readings(DEPTHS), rng)


def test_a_silent_lung_raises_inhomogeneity_and_silent_spaces(lungs16):
    (both,), (one,) = (lungs16.breaths(simulate_breath(w), rig=RIG) for w in ((1, 1), (1, 0)))
    assert one.global_inhomogeneity.median > both.global_inhomogeneity.median + 0.4
    assert one.silent_spaces.median == pytest.approx(0.5, abs=0.15)


def test_share_of_a_weak_lung_is_unbiased(lungs16):
    errors = []
    for seed in range(6):
        (breath,) = lungs16.breaths(simulate_breath((0.25, 1), seed), rig=RIG)
        chest = ChestPhantom(np.random.default_rng(seed), refinement=1)
        points = get_pixel_points(64).ravel()
        right, left = [0.25, 1] * chest.compute_lung_masks(points).sum(axis=1)
        errors.append(breath.shares["right"].median - right / (right + left))
    assert abs(np.mean(errors)) < 0.03


def test_pyeit_preset_starts_at_the_sternum_unless_an_angle_is_given(lungs16):
    frames = simulate_breath((1, 0.1))
    angles = [
        lungs16.posterior(frames[4], reference=frames[0], rig=rig).layout.first_electrode_deg
        for rig in ("pyeit", {"preset": "pyeit", "first_electrode_deg": 180})
    ]
    assert angles == pytest.approx([90, 180], abs=3)


def test_rate_is_not_printed_as_a_percentage(lungs16):
    breath = lungs16.breaths(breathing_chest(breaths=2, period=20), rig=RIG, rate=10)[1]
    assert str(breath.rate).startswith(f"{breath.rate.median:.3g} (")


@pytest.mark.parametrize("offset", range(3, 15, 3))
def test_reference_of_a_file_that_starts_in_inspiration_is_an_end_expiration(offset):
    frames = breathing_chest(breaths=3, period=40)
    reference = find_resting_frame(Recording.from_array(frames[offset:]), RIG)
    assert np.mean(reference / frames[0] - 1) < 0.2 * np.mean(frames[17] / frames[0] - 1)
