"""The tank model's training task."""

import numpy as np
import pytest

from eitflow.eit.difference.pairs import GapPairs
from eitflow.eit.geometry.mesh import build_disk_mesh
from eitflow.eit.tank.harmonics import get_harmonics
from eitflow.eit.tank.spec import TankSpec
from eitflow_training.tasks.tank import TankTask, scoring
from eitflow_training.tasks.tank.prior import TankPriorSamples
from eitflow_training.tasks.tank.simulation import SimulatedTank


def test_features_and_images_share_the_canonical_orientation():
    """The strongest change is rotated to gap 0, so the objects must concentrate there."""
    rng = np.random.default_rng(0)
    task = TankTask(TankSpec(kind="tank", electrodes=9, modes=30, mesh_refinement=0.5, protocols=8))
    simulations = task.simulate(2000, rng)
    constants = task.fit_constants(simulations, rng)
    features, x = task.create_example_generator(constants)(simulations, rng)
    assert np.isfinite(features).all()
    assert np.median(features.std(axis=0)) == pytest.approx(1, rel=0.2)
    near_gap, opposite = np.mean(
        np.abs(
            x
            * constants["image_sd"]
            @ get_harmonics(30).evaluate_modes(np.array([[0.6, 0], [-0.6, 0]]))
        ),
        axis=0,
    )
    assert near_gap > 2 * opposite


@pytest.mark.parametrize("log_contrast", [-6, -2, 2, 6])
def test_training_mesh_gives_a_disk_the_readings_of_a_fine_mesh(log_contrast):
    """A bias in the size of the change would become one in every area that the model reports."""
    rng, pairs = np.random.default_rng(0), GapPairs(32)
    centers = 0.6 * np.sqrt(rng.random(16)) * np.exp(2j * np.pi * rng.random(16))
    outlines = centers[:, None, None] + 0.15 * np.exp(2j * np.pi * np.arange(48) / 48)
    disks = TankPriorSamples(outlines.astype(np.complex64), np.full((16, 1), log_contrast, "f"))

    def simulate_changes(refinement):
        tank = SimulatedTank(build_disk_mesh(32, 0.5, refinement), contact_impedance=0.01)
        transfers, _ = tank.simulate_samples(disks, np.random.default_rng(0))
        return pairs.project_transfer(transfers) / pairs.project_transfer(tank.empty_transfer) - 1

    coarse, fine = simulate_changes(1.3), simulate_changes(3)
    assert np.sum(coarse * fine) / np.sum(fine**2) == pytest.approx(1, abs=0.03)


def test_probabilities_are_calibrated_on_shapes_outside_the_prior(tank16, monkeypatch):
    monkeypatch.setattr(scoring, "DEEP_PROBABILITY", 0)
    task = TankTask(tank16.manifest.recipe.problem)
    scores = task.score_model(tank16, 160, np.random.default_rng(0), None)
    assert scores["worst_calibration_gap"] < 0.1
