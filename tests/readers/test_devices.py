from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.io import loadmat

from eitflow import InputError, load, read
from eitflow.rigs import PRESETS
from testing import device_files as files

FRAMES = np.random.default_rng(0).uniform(0.001, 0.01, (3, 208))
SENTEC_FRAMES = np.random.default_rng(1).uniform(-0.001, 0.001, (3, 1024))
ENCODED_FILES = {
    "draeger-51": (files.encode_draeger(FRAMES), FRAMES, "draeger", 20),
    "draeger-31": (files.encode_draeger(FRAMES, 31, 4112), FRAMES, "draeger", 20),
    "draeger-32-long": (files.encode_draeger(FRAMES, 32, 5200), FRAMES, "draeger", 20),
    "draeger-32-short": (files.encode_draeger(FRAMES, 32, 3200), FRAMES, "draeger", 20),
    "draeger-get": (files.encode_draeger_get(FRAMES), FRAMES, "goe-mf2", 25),
    "carefusion": (files.encode_carefusion(FRAMES), FRAMES, "carefusion", None),
    "swisstom": (files.encode_swisstom(SENTEC_FRAMES, ecg_size=40), SENTEC_FRAMES, "sentec", 20),
    "swisstom-skip": (files.encode_swisstom(SENTEC_FRAMES, 2), SENTEC_FRAMES, "sentec-skip-2", 20),
    "lq4": (files.encode_lq4(SENTEC_FRAMES), SENTEC_FRAMES, "sentec", 20),
}
CHANNEL_LINES = [
    f"MeasurementChannelsIndependentFromInjectionPattern: {str([*range(1, 33)])[1:-1]}",
    f"MeasurementChannels: {str([*range(1, 17)])[1:-1]}",
]


def stack_voltages(recording):
    return np.array([frame.voltages for frame in recording])


@pytest.mark.parametrize("suffix", [".eit", ".dat"])
@pytest.mark.parametrize("name", ENCODED_FILES)
def test_format_is_chosen_by_content_and_omits_the_patient(read_content, name, suffix):
    content, expected, rig_name, rate = ENCODED_FILES[name]
    recording = read_content(content, f"a{suffix}")
    assert (recording.length, recording.rig.name, recording.rate) == (3, rig_name, rate)
    np.testing.assert_allclose(stack_voltages(recording), expected, atol=1e-9)
    assert files.PATIENT_NAME not in repr((vars(recording), [vars(frame) for frame in recording]))


@pytest.mark.parametrize("name", [name for name in ENCODED_FILES if name != "carefusion"])
def test_truncated_last_frame_is_a_fault(read_content, name):
    recording = read_content(ENCODED_FILES[name][0][:-100], "a.eit")
    assert ["truncated" in (frame.fault or "") for frame in recording] == [False, False, True]
    assert recording.length == 3


def test_draeger_has_events_channels_and_times_across_midnight(read_content):
    content = files.encode_draeger(FRAMES, start_seconds=86_399.95, events={1: "PEEP", 2: "PEEP"})
    recording = read_content(content, "a.eit")
    midnight = datetime(2020, 9, 23, tzinfo=UTC).timestamp()
    assert [f.time - midnight for f in recording] == pytest.approx([-0.05, 0, 0.05], abs=1e-4)
    assert [(event.frame_index, event.text) for event in recording.events] == [(1, "PEEP")]
    channels = {name: values.tolist() for name, values in recording.channels.items()}
    assert channels == {"airway_pressure": [5.5] * 3, "volume": [0, 1, 2]}


def test_lq4_has_events_and_unix_times(read_content):
    recording = read_content(ENCODED_FILES["lq4"][0], "a.eit")
    assert recording.events == [(1, 1_600_000_000.05, "event 7")]


@pytest.mark.parametrize(
    "options",
    [
        {"version": 1},
        {},
        {"channel_count": 32},
        {"channel_count": 32, "optional_lines": CHANNEL_LINES},
        {"channel_count": 32, "optional_lines": ["1.0", "1", "1", *CHANNEL_LINES[::-1]]},
    ],
)
def test_sciospec_is_read_with_any_header(read_content, options):
    potentials = SENTEC_FRAMES[0, :256]
    recording = read_content(files.encode_sciospec(potentials.reshape(16, 16), **options), "a.eit")
    np.testing.assert_array_equal(stack_voltages(recording), [potentials])
    np.testing.assert_array_equal(recording.rig.measure, PRESETS["sciospec"].measure)
    assert recording.rate == 10


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.bin", bytes(2 * 4358), "Dräger .bin file, which contains reconstructed images"),
        ("a.zri", b"\2\0\0", "Sentec .zri file, which contains reconstructed images"),
        ("a.csv", "-1000," * 1024 + "5.5,0.1,30,0,1,0\n", "Timpel export"),
        ("a.eit", b"\1\0\0\0" + bytes(99), "LQ1"),
        ("a.eit", files.encode_draeger(FRAMES, version=60), "format 60 is unsupported"),
        ("a.eit", files.encode_draeger(FRAMES, 51, 4112), "lack the timestamps"),
    ],
    ids=range(6),
)
def test_unsupported_device_file_is_rejected_by_name(read_content, name, content, message):
    with pytest.raises(InputError, match=message):
        read_content(content, name)


@pytest.mark.parametrize(
    ("file", "length", "rate", "rig_name"),
    [
        ("clinical/ID_SC_10_60.eit", 60, 20, "draeger"),
        ("clinical/r-phantom.eit", 100, 10, "sentec"),
        ("clinical/landquart_data_2014.mat", 310, pytest.approx(5.626), "sentec-736"),
        ("injury/1-control.RAW", 241, None, "sheffield"),
        ("lungs/CHB_CONV05-ref.get", 1320, None, "goe-mf2"),
        ("manchester/water_1.txt", 1, None, "eidors"),
    ],
)
def test_measured_file_obeys_reciprocity_on_its_rig(get_dataset_path, file, length, rate, rig_name):
    recording = read(get_dataset_path(file))
    assert (recording.length, recording.rate, recording.rig.name) == (length, rate, rig_name)
    is_measured = recording.rig.measure.any(axis=1)
    rig, frame = recording.rig.select_readings(is_measured), recording.mean()[is_measured]
    swapped_rig = type(rig)("swapped", -rig.measure, -rig.drive)
    assert np.median(np.abs(frame[swapped_rig.find_readings_in(rig)] / frame - 1)) < 0.05


def test_act5_has_voltages_on_its_own_patterns(get_dataset_path):
    path = get_dataset_path("act5/ACT5_05282021_100_saline_opt_gr.mat")
    recording, variables = read(path), loadmat(path)
    np.testing.assert_array_equal(
        stack_voltages(recording).reshape(100, 31, 32), variables["frame_voltage"].T
    )
    np.testing.assert_array_equal(recording.rig.drive[::32], variables["current_patterns"].T)


def test_matlab_73_array_is_read(get_dataset_path):
    voltages = stack_voltages(read(get_dataset_path("matlab73/Average_Healthy.mat")))
    assert (voltages.shape, voltages[0, 0]) == ((17, 930), pytest.approx(7.7217736))


def test_draeger_breath_has_two_lungs_and_precedes_the_reported_volume(get_dataset_path):
    recording = read(get_dataset_path("clinical/ID_SC_10_60.eit"))
    results = list(load("lungs16").results(recording, samples=100, grid=16))
    (breath,) = [result.breath for result in results if result.breath]
    assert 0.35 < breath.shares["right"].median < 0.65
    impedance = [-result.signals["global"].median for result in results]
    delay = 5  # frames by which the ventilator's samples lag in this file
    assert np.corrcoef(impedance[:-delay], recording.channels["volume"][delay:])[0, 1] > 0.9


@pytest.mark.parametrize("file", ["lungs/CHB_CONV05-ref.get", "injury/1-control.RAW"])
def test_104_readings_are_imaged_without_warnings(get_dataset_path, file):
    recording = read(get_dataset_path(file))
    frames = stack_voltages(recording)[:200:20]
    results = load("lungs16").results(frames, rig=recording.rig, samples=50, grid=16)
    assert [result.warnings for result in results] == [[]] * 10
