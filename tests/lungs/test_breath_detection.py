import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eitflow.analysis.lungs.breath_detection import BreathDetector
from eitflow.analysis.lungs.detector_state import BreathDetectorState
from eitflow.eit.breathing.phantom import RIG, ChestPhantom
from eitflow.pipeline.recording import Recording
from eitflow.pipeline.reference import iter_inspirations
from eitflow.schemas import wire
from testing.datasets import drop_electrodes

PATTERN = np.random.default_rng(0).gamma(3, 1 / 3, RIG.reading_count)


def simulate_frames(levels, noise=0.002, seed=0):
    """Return frames whose log readings are `levels` times a fixed pattern, plus noise."""
    errors = np.random.default_rng(seed).normal(0, noise, (len(levels), RIG.reading_count))
    return np.exp(np.outer(levels, PATTERN) + errors)


def simulate_breathing(periods, depths):
    breaths = zip(periods, np.broadcast_to(depths, len(periods)), strict=True)
    return np.concatenate([depth * np.sin(np.pi * np.arange(n) / n) ** 2 for n, depth in breaths])


def simulate_heartbeat(count, period=9.3):
    return 0.002 * np.sin(2 * np.pi * np.arange(count) / period)


def detect_inspirations(frames, times=None):
    """Serialize the state after every frame, as gateways do."""
    detector, state, inspirations = BreathDetector(RIG), BreathDetectorState(), []
    for seq, voltages in enumerate(frames):
        time = None if times is None else times[seq]
        state, inspiration = detector.update(state, seq, voltages, time)
        state = BreathDetectorState.from_stored(
            wire.from_msgpack(wire.to_msgpack(state.to_stored()))
        )
        if inspiration:
            inspirations.append(inspiration)
    return inspirations


def detect_peaks(frames):
    return [inspiration["peak"] for inspiration in detect_inspirations(frames)]


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(8, 150), st.floats(0.025, 0.4)), min_size=1, max_size=6))
def test_irregular_breaths_are_each_detected_once(breaths):
    periods, depths = map(np.array, zip(*breaths, strict=True))
    levels = np.r_[np.zeros(3), simulate_breathing(periods, depths), np.zeros(3)]
    expected = 3 + np.cumsum(periods) - periods / 2
    peaks = detect_peaks(simulate_frames(levels + simulate_heartbeat(len(levels))))
    assert len(peaks) == len(periods)
    assert (np.abs(peaks - expected) <= 1 + 0.15 * periods).all()


@pytest.mark.parametrize("noise", [0, 0.002, 0.03])
def test_apnea_has_no_breaths(noise):
    assert not detect_peaks(simulate_frames(simulate_heartbeat(600), noise))


@pytest.mark.parametrize(
    ("peeps", "lengths"), [([0, 0.15, 0], [85, 70, 85]), ([0.15, 0, 0.1], [35, 90, 115])]
)
def test_breaths_are_detected_across_peep_steps(peeps, lengths):
    levels = simulate_breathing([20] * 12, 0.02) + np.repeat(peeps, lengths)
    assert len(detect_peaks(simulate_frames(levels))) == 12


def test_device_defects_do_not_shift_the_peaks():
    clean = simulate_frames(simulate_breathing([30] * 6, 0.04))
    corrupted = clean.copy()
    corrupted[50:] = drop_electrodes(RIG, clean[50:], [3], 0)
    corrupted[100:] = drop_electrodes(
        RIG, corrupted[100:], [9], simulate_frames(np.zeros(80), noise=0.5)
    )
    corrupted[[31, 92, 120, 145]] *= [[1.2], [0.8], [np.nan], [1000]]
    assert detect_peaks(corrupted) == pytest.approx(detect_peaks(clean), abs=2)


def test_breath_that_began_before_the_recording_is_skipped():
    frames = simulate_frames(simulate_breathing([40] * 3, 0.1))
    assert (detect_peaks(frames), detect_peaks(frames[10:])) == ([20, 60, 100], [50, 90])


def test_rate_interval_covers_the_true_rate():
    levels = 0.03 * np.sin(np.pi * np.arange(3000) / 41.3) ** 2 + simulate_heartbeat(3000)
    rates = [
        inspiration["rate"]
        for inspiration in detect_inspirations(simulate_frames(levels), np.arange(3000) / 10)[1:]
    ]
    assert np.mean([rate["low"] < 600 / 41.3 < rate["high"] for rate in rates]) > 0.85
    assert all(rate["high"] / rate["low"] < 1.15 for rate in rates)


@pytest.mark.parametrize("jump", [60, -60])
def test_no_period_spans_a_pause(jump):
    times = np.arange(120) / 10 + jump * (np.arange(120) >= 57)
    has_rate = [
        "rate" in inspiration
        for inspiration in detect_inspirations(
            simulate_frames(simulate_breathing([30] * 4, 0.05)), times
        )
    ]
    assert has_rate == [False, True, False, True]


def test_update_does_not_modify_its_input_state():
    detector, state = BreathDetector(RIG), BreathDetectorState()
    for seq, voltages in enumerate(simulate_frames(simulate_breathing([20] * 3, 0.1))):
        serialized = wire.to_msgpack(state.to_stored())
        next_state, _ = detector.update(state, seq, voltages, seq / 10)
        assert wire.to_msgpack(state.to_stored()) == serialized
        state = next_state
    assert len(state.recent_rises) == 3


@pytest.mark.parametrize("noise", [0.0005, 0.002])
def test_gain_swing_is_not_a_breath(noise):
    gains = np.exp(simulate_breathing([30] * 6, 0.03))[:, None]
    assert not detect_peaks(gains * simulate_frames(np.zeros(180), noise))


def test_strong_heartbeat_in_an_apnea_is_not_a_breath():
    chest = ChestPhantom(np.random.default_rng(0), refinement=1)
    expiration, inspiration = chest.simulate_readings(np.array([0, 0.1]))
    pattern = np.log(inspiration / expiration)
    levels = simulate_breathing([40] * 3 + [11] * 20 + [40], [0.03] * 3 + [0.012] * 20 + [0.03])
    frames = expiration * np.exp(np.outer(levels, pattern / pattern.mean()))
    peaks = [item["peak"] for item in detect_inspirations(frames, np.arange(380) / 13)]
    assert peaks == [20, 60, 100, 360]


def test_focal_breaths_are_detected():
    chest = ChestPhantom(np.random.default_rng(0), refinement=1)
    is_ventilated = np.abs(chest.disk_centroids - (-0.45 + 0.35j)) < 0.25
    changes = np.outer(simulate_breathing([16] * 3, -0.6), is_ventilated)
    assert detect_peaks(chest.simulate_changes(changes)) == [8, 24, 40]


@pytest.mark.parametrize(("times", "count"), [(np.arange(40.0), 9), (None, 8)])
def test_breaths_that_peak_in_one_frame_are_not_glitches(times, count):
    frames = simulate_frames(np.tile([0, 0, 0.04, 0.002], 10))
    assert len(detect_inspirations(frames, times)) == count


@pytest.mark.parametrize("residual", [0.3, 0.6])
def test_breaths_without_a_full_expiration_between_them_are_not_merged(residual):
    levels = simulate_breathing([30] * 5, 0.05)
    levels[45:76] = 0.05 * residual + (1 - residual) * levels[45:76]
    assert detect_peaks(simulate_frames(levels)) == pytest.approx([15, 45, 75, 105, 135], abs=2)


@pytest.mark.parametrize(("frame_count", "expected"), [(100, 3), (105, 4), (108, 4), (120, 4)])
def test_inspiration_at_the_end_of_a_recording_counts_once_it_is_full(frame_count, expected):
    frames = simulate_frames(simulate_breathing([30] * 4, 0.05))[:frame_count]
    assert len(list(iter_inspirations(Recording.from_array(frames), RIG))) == expected
