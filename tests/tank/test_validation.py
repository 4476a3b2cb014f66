"""Warnings and errors for invalid input and device defects, injected into measured frames."""

import numpy as np
import pytest

from eitflow.io.readers import read
from eitflow.rigs import PRESETS
from eitflow.rigs.protocols import build_ring_rig
from eitflow.runtime.errors import InputError
from testing.datasets import KIT4_PROTOCOLS, drop_electrodes

KIT4 = PRESETS["kit4"]
FIXED, ROTATING = build_ring_rig("fixed"), build_ring_rig("rotating", order="rotating")
DEFECT_VALUES = {
    "zero": 0,
    "missing": np.nan,
    "saturated": 5,
    "floating": np.random.default_rng(0).normal(0, 0.02, KIT4.reading_count),
}


@pytest.fixture
def frames(kit4):
    return kit4.get_frame("4_2"), kit4.get_frame("1_0")


@pytest.fixture
def get_warnings(tank16):
    def get_frame_warnings(frame, reference, rig=KIT4, **options):
        return tank16.posterior(frame, reference=reference, rig=rig, samples=2, **options).warnings

    return get_frame_warnings


@pytest.mark.parametrize("protocol", ["all", "adjacent", "skip-2"])
@pytest.mark.parametrize("defect", DEFECT_VALUES)
@pytest.mark.parametrize("location", ["frame", "reference", "both"])
@pytest.mark.parametrize("electrode", [0, 9])
def test_dead_electrode_is_reported(get_warnings, frames, protocol, defect, location, electrode):
    indices, (frame, reference) = KIT4_PROTOCOLS[protocol], frames
    if location != "reference":
        frame = drop_electrodes(KIT4, frame, [electrode], DEFECT_VALUES[defect])
    if location != "frame":
        reference = drop_electrodes(KIT4, reference, [electrode], np.flip(DEFECT_VALUES[defect]))
    (warning,) = get_warnings(frame[indices], reference[indices], KIT4.select_readings(indices))
    assert (warning.code, warning.electrodes) == ("bad_electrode", [electrode + 1])


@pytest.mark.parametrize("defect", DEFECT_VALUES)
def test_two_dead_electrodes_are_reported_and_excluded(tank16, frames, defect):
    frame, reference = frames
    detected, declared = (
        tank16.posterior(
            drop_electrodes(KIT4, frame, [2, 11], value), reference=reference, samples=50
        )
        for value in (DEFECT_VALUES[defect], np.nan)
    )
    assert [warning.electrodes for warning in detected.warnings] == [[3, 12]]
    np.testing.assert_array_equal(detected.mean, declared.mean)


@pytest.mark.parametrize("potential", [0, 1.26, 10, np.nan])
def test_dead_channel_of_single_ended_device_is_reported(get_warnings, get_dataset_path, potential):
    recording = read(get_dataset_path("sciospec/adjacent"))
    frame = recording.mean(100, 101)
    frame[6::16] = potential
    (warning,) = get_warnings(frame, recording.mean(0, 20), recording.rig)
    assert warning.electrodes == [7]


def test_missing_reading_is_reported(get_warnings, frames):
    frames[0][16 + 7] = np.nan
    (warning,) = get_warnings(*frames)
    assert warning.code == "missing_readings"
    assert "drive [2, 3], measure [8, 9]" in warning.message


def test_channel_gain_change_is_reported(get_warnings, frames):
    frames[0][9::16] *= 1.05
    (warning,) = get_warnings(*frames)
    assert warning.code == "inconsistent_frame"
    assert "[10, 11] has changed by +5%" in warning.message


def test_noisy_frame_is_inconsistent_unless_noise_is_specified(get_warnings, frames):
    frame, reference = frames
    frame += np.random.default_rng(0).normal(0, 0.01, len(frame))
    assert [warning.code for warning in get_warnings(frame, reference)] == ["inconsistent_frame"]
    assert get_warnings(frame, reference, noise=0.08) == []


def test_changed_current_is_reported_and_divided_out(tank16, frames):
    frame, reference = frames
    doubled, original = (
        tank16.posterior(k * frame, reference=reference, samples=50) for k in (2, 1)
    )
    assert [warning.code for warning in doubled.warnings] == ["background_changed", "outside_prior"]
    assert np.nanmean(np.abs(doubled.mean - original.mean)) < 0.002


@pytest.mark.parametrize(
    ("factor", "message"),
    [
        (1e3, "1000 times"),
        (1e-3, "0.001 times"),
        (10, " 10 times"),
        (0.1, " 0.1 times"),
        (-1, "opposite sign"),
        (0, "0 readings"),
    ],
)
def test_unit_or_polarity_mismatch_with_reference_is_rejected(
    get_warnings, frames, factor, message
):
    with pytest.raises(InputError, match=message):
        get_warnings(factor * frames[0], frames[1])


@pytest.mark.parametrize(("declared", "actual"), [(FIXED, ROTATING), (ROTATING, FIXED)])
@pytest.mark.parametrize("label", ["frame", "reference"])
def test_error_names_the_matching_reading_order(get_warnings, frames, declared, actual, label):
    frame = frames[0][actual.find_readings_in(KIT4)]
    reference = frames[1][(declared if label == "frame" else actual).find_readings_in(KIT4)]
    with pytest.raises(InputError, match=f"the {label} .* fits when read in {actual.name} order"):
        get_warnings(frame, reference, declared)


def test_error_identifies_a_transposed_matrix(get_warnings, frames):
    with pytest.raises(InputError, match="transposed"):
        get_warnings(*(frame.reshape(79, 16).T.ravel() for frame in frames))


@pytest.mark.parametrize(("declared", "actual"), [("adjacent", "skip-1"), ("skip-3", "skip-2")])
def test_error_names_the_matching_protocol(get_warnings, frames, declared, actual):
    readings = (frame[KIT4_PROTOCOLS[actual]] for frame in frames)
    with pytest.raises(InputError, match=rf"electrode i to i \+ {int(actual[-1]) + 1} "):
        get_warnings(*readings, KIT4.select_readings(KIT4_PROTOCOLS[declared]))
