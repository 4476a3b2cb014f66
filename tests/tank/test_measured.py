"""The shipped models on public data, with default settings."""

import numpy as np
import pytest
from scipy.io import loadmat

from eitflow.io.readers import read
from eitflow.schemas.requests import Setup
from testing.datasets import KIT4_PROTOCOLS, KtcDataset


@pytest.mark.parametrize("protocol", KIT4_PROTOCOLS)
def test_kit4_targets_are_found_without_warnings(tank16, kit4, protocol):
    results = kit4.reconstruct_cases(tank16, protocol, kit4.targets)
    assert kit4.compute_mean_dice(results) >= 0.82
    assert sum(bool(result.warnings) for result in results.values()) <= 1


def test_kit4_targets_are_found_with_a_dead_electrode(tank16, kit4):
    scores = [
        kit4.compute_mean_dice(kit4.reconstruct_cases(tank16, "adjacent", kit4.targets, dead))
        for dead in (0, 5, 10)
    ]
    assert np.mean(scores) >= 0.78


def test_foam_and_pumpkin_are_outside_the_prior(tank16, kit4):
    results = kit4.reconstruct_cases(tank16, "all", kit4.out_of_prior_cases).values()
    assert sum("outside_prior" in [w.code for w in result.warnings] for result in results) >= 4


def test_ktc2023_reaches_its_score_and_reports_missing_electrodes(tank32, get_dataset_path):
    challenge, scores = KtcDataset(get_dataset_path("ktc2023")), []
    for level in (1, 4, 7):
        results = challenge.reconstruct_level(tank32, level)
        scores.append(challenge.score_results(results))
        missing = [list(range(1, 2 * level - 1))] if level > 1 else []
        for result in results:
            assert [warning.electrodes for warning in result.warnings] == missing
    assert np.mean(scores) >= 0.91


def test_sciospec_moving_cup_causes_no_warning(tank16, get_dataset_path):
    recording = read(get_dataset_path("sciospec/adjacent"))
    session = tank16.create_session(
        Setup(rig=recording.rig, reference=recording.mean(0, 20), samples=2)
    )
    assert [session.sample_posterior(frame.voltages).warnings for frame in recording] == [[]] * 255


def test_montreal_rod_completes_a_circle_with_per_reading_gains(tank16, get_dataset_path):
    file = loadmat(get_dataset_path("eidors/montreal_data_1995.mat"))
    setup = Setup(rig="eidors-256", reference=file["zc_h_demo3"].ravel(), samples=100)
    session = tank16.create_session(setup)
    results = list(map(session.sample_posterior, file["zc_demo3"].T[::3].astype(float)))
    assert not any(result.warnings for result in results)
    rows, columns = np.divmod([np.nanargmax(r.resistive_probability) for r in results], 64)
    angles = np.unwrap(np.arctan2(31.5 - rows, columns - 31.5))
    assert angles[0] - angles[-1] == pytest.approx(2 * np.pi, abs=0.8)
