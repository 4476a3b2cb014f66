"""Inputs that release 0.2 read as something else without an error, or rejected misleadingly."""

from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.io import savemat

from eitflow import InputError, read
from eitflow.pipeline.recording import Recording
from eitflow.rigs import PRESETS, parse_rig
from eitflow.schemas.requests import parse_readings

FRAMES = np.random.default_rng(0).uniform(0.1, 1, (4, 208)).round(4)
NAMES = [f"v{number}" for number in range(208)]
START = datetime(2025, 2, 14, 23, 59, 58, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("marker", ["ERR", "OVF", "-", "--", "Error", "#VALUE!", "overload", "?"])
@pytest.mark.parametrize("index", [0, 1, 3])
@pytest.mark.parametrize("has_header", [False, True])
def test_failed_row_keeps_its_index(read_table, marker, index, has_header):
    rows = [[marker] * 208 if n == index else frame for n, frame in enumerate(FRAMES)]
    if has_header:
        rows = [["time", *NAMES], *([n / 2, *row] for n, row in enumerate(rows))]
    recording = read_table(rows)
    assert [bool(frame.fault) for frame in recording] == [n == index for n in range(4)]
    assert recording.length == 4
    with pytest.raises(InputError, match="is not a number"):
        recording.mean()


@pytest.mark.parametrize("row", [["ERR"], ["0.5", "timeout"], ["unplugged"] * 208])
def test_failed_row_of_any_form_keeps_its_index(read_table, row):
    recording = read_table([FRAMES[0], row, ["cup inserted"], FRAMES[1]])
    assert [bool(frame.fault) for frame in recording] == [False, True, False]


@pytest.mark.parametrize("label", ["Avg", "AVG.", "Mean:", "Std Dev", "Durchschnitt", "平均"])
@pytest.mark.parametrize("key", ["{}", "0.{}5", "12:00:0{}"])
@pytest.mark.parametrize("header", [[], [["time", *NAMES]]])
def test_summary_row_is_no_frame(read_table, label, key, header):
    rows = [[key.format(n), *frame] for n, frame in enumerate(FRAMES)]
    recording = read_table([*header, *rows, [label, *FRAMES.mean(axis=0)]])
    np.testing.assert_array_equal([frame.voltages for frame in recording], FRAMES)
    assert recording.length == 4


@pytest.mark.parametrize("name", ["T (°C)", "T", "settling time", "Settling_Time_ms", "t_amb"])
def test_other_quantity_is_not_the_time(read_table, name):
    rows = [[21 + n / 10, n / 2, *frame] for n, frame in enumerate(FRAMES)]
    assert [f.time for f in read_table([[name, "time", *NAMES], *rows])] == [0, 0.5, 1, 1.5]


@pytest.mark.parametrize("name", ["T (°C)", "T [K]", "time (ticks)"])
def test_unknown_unit_gives_no_time(read_table, name):
    rows = [[21 + n / 10, *frame] for n, frame in enumerate(FRAMES)]
    assert read_table([[name, *NAMES], *rows]).rate is None


@pytest.mark.parametrize(
    ("header", "start", "step"),
    [
        ([], 1_739_539_190_000, 50),
        (["timestamp"], 1_739_539_190_000, 50),
        (["timestamp"], 1_739_539_190_000_000, 50_000),
        (["epoch"], 1_739_539_190_000_000_000, 50_000_000),
        *(([name], 0, 50) for name in ("timeMs", "TIMEMS", "tMs", "t_msec", "Zeit [ms]", "millis")),
        (["time (h)"], 0, 0.05 / 3600),
        (["elapsed_minutes"], 0, 0.05 / 60),
        (["time", "ms"], 0, 50),
        (["t", "[µs]"], 0, 50_000),
    ],
)
def test_time_unit_gives_the_rate(read_table, header, start, step):
    header_rows = zip(header, (NAMES, ["V"] * 208), strict=False)
    rows = [[start + n * step, *frame] for n, frame in enumerate(FRAMES)]
    recording = read_table([*([name, *rest] for name, rest in header_rows), *rows])
    assert recording.rate == pytest.approx(20, rel=1e-4)


@pytest.mark.parametrize(
    ("names", "template", "offset_hours"),
    [
        (["time"], "%Y-%m-%d %H:%M:%S GMT+1", 1),
        (["time"], "%Y-%m-%d %H:%M:%S UTC-05:30", -5.5),
        (["time"], "%a %b %d %Y %H:%M:%S GMT+0100 (CET)", 1),
        (["time"], "%d.%m.%Y %H:%M:%S CET", 1),
        (["Time", "Date"], "%H:%M:%S;%Y-%m-%d", 0),
        (["Uhrzeit", "Datum"], "%H:%M:%S;%d.%m.%Y", 0),
        (None, "%H:%M:%S;%Y-%m-%d", 0),
    ],
)
def test_dates_and_zones_give_unix_time(read_table, names, template, offset_hours):
    clocks = [datetime.fromtimestamp(START + n + 3600 * offset_hours, UTC) for n in range(4)]
    rows = [[clock.strftime(template), *row] for clock, row in zip(clocks, FRAMES, strict=True)]
    recording = read_table([names + NAMES, *rows] if names else rows, ";")
    assert [frame.time - START for frame in recording] == [0, 1, 2, 3]


@pytest.mark.parametrize("template", ["%H:%M:%S", "%I:%M:%S %p", "%M:%S.0"])
def test_clock_keeps_increasing_at_midnight(read_table, template):
    clocks = [datetime.fromtimestamp(START + n, UTC).strftime(template) for n in range(4)]
    recording = read_table([[clock, *row] for clock, row in zip(clocks, FRAMES, strict=True)])
    assert np.diff([frame.time for frame in recording]).tolist() == [1, 1, 1]


def test_complex_readings_in_python_equal_those_of_a_file(tmp_path):
    frames = FRAMES * np.exp(0.5j)
    np.save(tmp_path / "a.npy", frames)
    expected = read(tmp_path / "a.npy").mean(0, 1)
    for values in (frames[0], frames[0].tolist(), list(frames[0])):
        np.testing.assert_array_equal(parse_readings(values), expected)
    np.testing.assert_array_equal(Recording.from_array(frames.astype(object)).mean(0, 1), expected)


@pytest.mark.parametrize("rig", ["eidors", {"preset": "EIDORS"}, PRESETS["eidors"]])
def test_read_takes_any_form_of_rig(read_table, rig):
    assert read_table(FRAMES, rig=rig).rig.name == "eidors"


def test_rig_names_are_free_text_and_protocols_ignore_case():
    rig = parse_rig({"name": "Tank (16)", "protocol": "ADJACENT", "sense": "Skip 0", "sign": -1})
    assert rig.name == "Tank (16)"
    np.testing.assert_array_equal(rig.measure, PRESETS["eidors"].measure)
    with pytest.raises(InputError, match="protocol: must be adjacent, opposite, or skip-n"):
        parse_rig({"protocol": "neighbouring"})


def test_scalar_is_never_the_frames(tmp_path):
    savemat(tmp_path / "a.mat", {"gain": 2, "FR": 25, "data": np.ones((100, 3))})
    assert (read(tmp_path / "a.mat").length, read(tmp_path / "a.mat").rate) == (3, 25)
    savemat(tmp_path / "a.mat", {"gain": 2})
    with pytest.raises(InputError, match="no numeric array of more than one value"):
        read(tmp_path / "a.mat")
