"""The causal figures of a chest, which files and streams share."""

import numpy as np
import pytest

from eitflow.analysis.lungs.live.history import ReadingHistory
from eitflow.analysis.lungs.live.monitor import ChestMonitor
from eitflow.eit.breathing.phantom import RIG, breathing_chest
from testing.datasets import drop_electrodes
from testing.peep_trials import FRAME_RATE, PeepTrial


@pytest.fixture(scope="module")
def live_trial():
    return PeepTrial(1, peeps=(20, 8))


@pytest.fixture(scope="module")
def results(lungs16, live_trial):
    frames = live_trial.simulate_frames(pause_seconds=12)
    return list(lungs16.results(frames, rig=RIG, rate=FRAME_RATE, samples=50, grid=8))


def test_tidal_change_is_the_change_of_the_global_signal(results):
    signal = np.array([result.signals["global"].median for result in results])
    breaths = [result.breath for result in results if result.breath]
    expected = [signal[breath.peak] - signal[breath.start] for breath in breaths]
    assert [breath.tidal_change.median for breath in breaths] == pytest.approx(expected, rel=0.025)


def test_heart_rate_is_reported_with_and_without_breaths(results, live_trial):
    rates = {result.seq: result.heart_rate for result in results if result.heart_rate}
    medians = [rate.median for rate in rates.values()]
    assert medians == pytest.approx([live_trial.heart_rate] * len(rates), rel=0.05)
    assert max(rates) > len(results) - 6 * FRAME_RATE
    assert "%" not in str(rates[max(rates)])


def test_delay_and_pendelluft_follow_the_truth(results, live_trial, lungs16):
    truths = live_trial.compute_true_figures(lungs16.manifest.recipe.problem)
    breaths = [result.breath for result in results if result.breath]
    for truth, selected in zip(truths, (breaths[3:7], breaths[-4:]), strict=True):
        for name, tolerance in (("ventilation_delay_sd", 0.04), ("pendelluft", 0.025)):
            median = np.median([getattr(breath, name).median for breath in selected])
            assert median == pytest.approx(truth[name], abs=tolerance)


def test_apnea_is_reported_from_its_tenth_second(results):
    apneas = [result.apnea for result in results if result.apnea]
    assert {(apnea.start, apnea.phase) for apnea in apneas} == {(apneas[0].start, "expiration")}
    assert apneas[0].seconds == pytest.approx(10, abs=0.1)
    assert (apneas[-1].end, apneas[-1].seconds) == (len(results), pytest.approx(13, abs=1))


def find_apnea_phases(frames, times):
    monitor, state, phases = ChestMonitor(RIG), None, set()
    for seq, (voltages, time) in enumerate(zip(frames, times, strict=True)):
        state, report = monitor.update(state, seq, voltages, time, None)
        phases |= {report["apnea"]["phase"]} if report and "apnea" in report else set()
    return phases


def test_slow_breaths_and_missing_frames_are_not_apneas_but_a_hold_is():
    frames = breathing_chest(breaths=2, period=64)
    times = np.arange(len(frames)) / 4
    assert not find_apnea_phases(frames, times)
    assert not find_apnea_phases(frames, times + 60 * (times > 15))
    hold = np.vstack([frames[:27], [frames[27]] * 48])
    assert find_apnea_phases(hold, times[: len(hold)]) == {"inspiration"}
    assert not find_apnea_phases(hold, [None] * len(hold))


def test_dead_electrode_leaves_delay_unset(lungs16):
    frames = drop_electrodes(RIG, breathing_chest(breaths=1, period=30), [3], 0)
    (breath,) = lungs16.breaths(frames, rig=RIG, samples=20)
    assert (breath.warnings[0].electrodes, breath.ventilation_delay_sd) == ([4], None)


def test_history_averages_fast_frames_without_drift():
    history, values = ReadingHistory.create_empty(1), np.sin(np.arange(2001) / 30)
    for step in np.diff(values):
        history = history.append_frame(np.array([1, 0.02, step]))
    seqs, times, levels = history.decode_rows().T
    np.testing.assert_allclose(np.diff(times), 0.06, atol=1e-3)
    np.testing.assert_allclose(levels + values[-1], np.sin((2000 + seqs) / 30), atol=1e-3)
