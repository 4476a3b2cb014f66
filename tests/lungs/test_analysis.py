"""`eitflow.analyze` on a simulated PEEP trial."""

import numpy as np
import pytest

from eitflow import InputError
from eitflow.analysis.lungs.peep_trial import compute_compliance_losses, find_crossing_peep
from eitflow.pipeline.recording import Frame, Recording
from testing.datasets import drop_electrodes
from testing.peep_trials import BREATHS_PER_STEP, FRAME_RATE


@pytest.fixture(scope="module")
def steady_frames(trial, trial_frames):
    return trial_frames[: trial.step_starts[1]]


def test_breaths_steps_and_rates_are_found(analysis, trial):
    assert len(analysis.breaths) == 3 * BREATHS_PER_STEP
    assert [step.start for step in analysis.steps] == pytest.approx(trial.step_starts, abs=5)
    assert analysis.breathing_rate.median == pytest.approx(60 * FRAME_RATE / trial.period, rel=0.02)
    assert analysis.heart_rate.median == pytest.approx(trial.heart_rate, rel=0.02)
    assert (analysis.apneas, analysis.warnings) == ([], [])


def test_layers_add_up_to_the_global_impedance(analysis):
    waveforms = analysis.compute_regional_impedance()
    total = sum(waveforms[f"layer_{number}"] for number in range(1, 5))
    np.testing.assert_allclose(total, analysis.impedance, atol=1e-5)
    assert np.ptp(waveforms["layer_1"]) < np.ptp(waveforms["layer_3"])


@pytest.mark.parametrize(
    ("name", "tolerance"),
    [("eeli", 0.02), ("collapse", 0.08), ("overdistension", 0.08), ("ventilation_delay_sd", 0.06)],
)
def test_figures_follow_the_truth(analysis, trial, lungs16, name, tolerance):
    truths = trial.compute_true_figures(lungs16.manifest.recipe.problem)
    medians = [getattr(step, name).median for step in analysis.steps]
    assert medians == pytest.approx([truth[name] for truth in truths], abs=tolerance)


def test_tidal_change_is_the_change_of_the_global_signal(analysis):
    changes = [analysis.impedance[b.start] - analysis.impedance[b.peak] for b in analysis.breaths]
    assert [b.tidal_change.median for b in analysis.breaths] == pytest.approx(changes, rel=0.05)


def test_cardiac_image_shows_the_heart_empty_and_the_lungs_fill(analysis):
    image = analysis.cardiac_image
    assert image[10:13, 15:19].mean() < 0 < image[17:22, 6:10].mean()


def test_shared_errors_cancel_between_equal_steps(analyze_frames, steady_frames):
    halves = analyze_frames(steady_frames, steps=[len(steady_frames) // 2])
    level, change = halves.steps[0].shares["left"], halves.compare_steps(0, 1).shares["left"]
    assert change.low < 0 < change.high
    assert change.high - change.low < 0.3 * (level.high - level.low)


def test_user_region_and_sampled_images_agree_with_the_built_in_figures(
    analyze_frames, steady_frames
):
    analysis = analyze_frames(steady_frames, regions={"half": np.indices((50, 50))[1] < 25})
    shares, breath = analysis.steps[0].shares, analysis.breaths[2]
    assert shares["half"].median == pytest.approx(shares["right"].median, abs=0.01)
    means = np.nanmean(analysis.sample_breath_images(2), axis=(1, 2))
    assert np.median(means) == pytest.approx(breath.tidal_change.median, rel=0.05)


def test_dead_electrode_is_excluded_and_unreadable_frames_are_interpolated(
    analyze_frames, steady_frames, trial, analysis
):
    frames = drop_electrodes(trial.rig, steady_frames, [4], 0)
    frames[trial.period + 6] = np.nan
    degraded = analyze_frames(frames)
    assert [(w.code, w.electrodes) for w in degraded.warnings] == [
        ("bad_electrode", [5]),
        ("frames_skipped", None),
    ]
    expected = analysis.steps[0].tidal_change.median
    assert degraded.steps[0].tidal_change.median == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("lag", [-2, 3])
def test_airway_pressure_gives_the_steps_and_their_pressures(
    analyze_frames, trial, trial_frames, lag
):
    indices = np.arange(4 * trial.period, len(trial_frames) - 4 * trial.period)
    phases = (indices - lag) / trial.period
    peeps = np.array(trial.peeps)[(phases // BREATHS_PER_STEP).astype(int)]
    # Volume control: a ramp to a peak of 16 above PEEP, and then a plateau of 12.
    ramp = np.interp(phases % 1, [0.07, 0.08, 0.2, 0.21, 0.38, 0.39], [0, 5, 16, 12, 12, 0])
    frames = [
        Frame(voltages, channels={"airway_pressure": pressure})
        for voltages, pressure in zip(trial_frames[indices], peeps + ramp, strict=True)
    ]
    result = analyze_frames(Recording(frames.__iter__, len(frames)), samples=20)
    assert [(s.peep, s.driving_pressure) for s in result.steps] == [(p, 12) for p in trial.peeps]
    expected = trial.step_starts[1:] - indices[0]
    assert [step.start for step in result.steps[1:]] == pytest.approx(expected, abs=trial.period)
    assert result.steps[2].collapse.median > result.steps[1].collapse.median > 0


def test_frames_without_times_have_no_rates(analyze_frames, steady_frames, trial):
    result = analyze_frames(steady_frames[: 3 * trial.period], rate=None, samples=20)
    assert [warning.code for warning in result.warnings] == ["no_frame_rate"]
    assert (result.breathing_rate, result.heart_rate, result.breaths[1].rate) == (None,) * 3
    assert result.breaths[1].period_frames.median == pytest.approx(trial.period, abs=1)


def test_apnea_is_reported(analyze_frames, steady_frames, trial):
    index, rng = 4 * trial.period, np.random.default_rng(0)
    pause = steady_frames[index] * rng.normal(1, 0.001, (15 * FRAME_RATE, trial.rig.reading_count))
    result = analyze_frames(np.insert(steady_frames, index, pause, axis=0))
    (apnea,) = result.apneas
    assert (apnea.phase, apnea.seconds) == ("expiration", pytest.approx(17, abs=2))
    assert result.breathing_rate.median == pytest.approx(60 * FRAME_RATE / trial.period, rel=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"peep": [10, 5]}, "`peep` has 2 values, but there are 1 steps"),
        ({"driving_pressure": 0}, "driving_pressure"),
        ({"steps": [10**6]}, "`steps` has frame 1000000"),
        ({"regions": {"a": np.ones((3, 4))}}, "must be a square image"),
        ({"rig": None}, "needs a `rig`; rigs with 208 readings"),
    ],
)
def test_invalid_option_is_named(analyze_frames, steady_frames, options, message):
    with pytest.raises(InputError, match=message):
        analyze_frames(steady_frames[:60], **options)


def test_costa_losses_and_their_crossing():
    ventilation, peeps = np.array([[[1, 4]], [[2, 2]], [[2, 0.5]]]), np.array([20.0, 10, 0])
    losses = compute_compliance_losses(ventilation, peeps, np.array([1, 1, 0.5]))
    np.testing.assert_allclose(np.squeeze(losses), [[0, 2 / 8, 3 / 8], [3 / 8, 2 / 8, 0]])
    assert find_crossing_peep(*losses, peeps) == pytest.approx([10])
