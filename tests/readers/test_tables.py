from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eitflow import InputError
from eitflow.rigs import parse_rig

FRAMES = np.random.default_rng(0).normal(0, 0.01, (4, 208)).round(6)
NAMES = [f"V{number}" for number in range(1, 209)]


def list_voltages(recording):
    return [frame.voltages for frame in recording]


@given(
    delimiter=st.sampled_from([",", ", ", ";", "\t", " ", "|"]),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    header=st.sampled_from([None, NAMES, range(208), range(1, 209)]),
    frames=st.sampled_from([1, 4]),
    variations=st.sets(st.sampled_from(["title", "time", "comma", "quotes", "blank", "trailing"])),
)
def test_any_dialect_gives_the_same_frames(
    read_table, delimiter, newline, header, frames, variations
):
    times = (1.5 + 0.25 * np.arange(frames)).tolist()
    rows = [[f"{value:.6f}" for value in frame] for frame in FRAMES[:frames]]
    if "time" in variations:
        rows = [[str(time), *row] for time, row in zip(times, rows, strict=True)]
    if "comma" in variations and ("," not in delimiter or "quotes" in variations):
        rows = [[cell.replace(".", ",") for cell in row] for row in rows]
    if header:
        rows.insert(0, ["Time", *header] if "time" in variations else list(header))
    if "quotes" in variations:
        rows = [[f'"{cell}"' for cell in row] for row in rows]
    if "trailing" in variations:
        rows = [[*row, ""] for row in rows]
    if "blank" in variations:
        rows = [spaced for row in rows for spaced in (row, [], [""] * len(row))]
    if "title" in variations:
        rows[:0] = [["\ufeffTank 3, run 2; 0.9% saline"], ["Rate", 20]]
    recording = read_table(rows, delimiter, newline)
    np.testing.assert_array_equal(list_voltages(recording), FRAMES[:frames])
    assert recording.length == frames
    assert [frame.time for frame in recording] == (
        times if "time" in variations else [None] * frames
    )


@pytest.mark.parametrize(
    "rows",
    [
        [[value] for value in FRAMES[0]],
        [["voltage"], *([value] for value in FRAMES[0])],
        [["Rate", 20], *([value] for value in FRAMES[0])],
        [[f"{value:.6f}".replace(".", ",")] for value in FRAMES[0]],
        [[0], *([value] for value in FRAMES[0])],
        [["", 0], *enumerate(FRAMES[0])],
        list(enumerate(FRAMES[0], start=1)),
        list(zip(NAMES, FRAMES[0], strict=True)),
        [[f"({value}+0.5j)" for value in FRAMES[0]]],
        [[f"{value}-0.5i".replace("-", "−") for value in FRAMES[0]]],
        [["temperature", *NAMES[::-1], "note"], [21.5, *FRAMES[0, ::-1], "cup"]],
        [["frame", *NAMES], ["", *["-"] * 208], [7, *FRAMES[0]]],
        [["frame", *NAMES], ["", *["(V)"] * 208], [7, *FRAMES[0]], ["Total", *FRAMES[0]]],
        [[f"{part}{n}" for n in range(208) for part in ("re", "im")], np.repeat(FRAMES[0], 2)],
    ],
)
def test_single_frame_is_read_in_other_layouts(read_table, rows):
    np.testing.assert_array_equal(list_voltages(read_table(rows)), FRAMES[:1])


@pytest.mark.parametrize(
    ("names", "timestamps"),
    [
        (["timestamp"], ["2025-02-14T13:19:5{}Z"]),
        (["timestamp"], ["2025-02-14 14:19:5{}+01:00"]),
        (None, ["2025.02.14. 13:19:5{}.000"]),
        (["Date", "Time"], ["14.02.2025", "13:19:5{},0"]),
        (None, ["2/14/2025", "1:19:5{} PM"]),
        (["t (ms)"], ["173953919{}000"]),
    ],
)
def test_timestamps_are_parsed_in_any_format(read_table, names, timestamps):
    rows = [
        [*(timestamp.format(n) for timestamp in timestamps), *frame]
        for n, frame in enumerate(FRAMES)
    ]
    recording = read_table([names + NAMES, *rows] if names else rows, ";")
    start = datetime(2025, 2, 14, 13, 19, 50, tzinfo=UTC).timestamp()
    assert [frame.time - start for frame in recording] == pytest.approx([0, 1, 2, 3], abs=1e-4)
    assert recording.rate == pytest.approx(1)


def test_spreadsheet_serial_dates_become_seconds(read_table):
    recording = read_table(
        [[25_569 + 20_000 + n / 86_400, *frame] for n, frame in enumerate(FRAMES)]
    )
    assert [frame.time - 20_000 * 86_400 for frame in recording] == pytest.approx(
        range(4), abs=1e-4
    )


def test_rig_distinguishes_a_time_column_from_a_reading(read_table):
    rows = [[0.5 * n, *frame[:40]] for n, frame in enumerate(FRAMES)]
    recording = read_table(rows, rig=parse_rig({"protocol": "adjacent", "electrodes": 8}))
    np.testing.assert_array_equal(list_voltages(recording), FRAMES[:, :40])


def test_empty_cells_are_missing_readings(read_table):
    frame = list_voltages(read_table([["", "N/A", *FRAMES[0, 2:-1], ""]]))[0]
    assert np.flatnonzero(np.isnan(frame)).tolist() == [0, 1, 207]


def test_invalid_row_is_reported_and_other_rows_are_read(read_table):
    rows = [FRAMES[0], ["#DIV/0!", *FRAMES[1, 1:]], FRAMES[2], ["inf"] * 208, FRAMES[3, :100]]
    frames = list(read_table(rows))
    assert frames[1].fault == "frames.csv: line 2: '#DIV/0!' is not a number"
    np.testing.assert_array_equal(frames[2].voltages, FRAMES[2])
    assert "infinite" in frames[3].fault
    assert "line 5: 100 cells, expected 208; it is truncated" in frames[4].fault


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([["01/02/2025 10:00:00", *FRAMES[0]]], "day or the month first"),
        ([["5,499", "950"] * 104], "'5,499' may contain a decimal or a thousands separator"),
        ([["5.499", "950"] * 104], "'5.499' may contain a decimal or a thousands separator"),
        ([["(0.5)"] * 208], r"no table of numbers: line 1 has '\(0.5\)'"),
        (FRAMES.T, "208 rows of 4 cells is ambiguous; set `layout` columns:re,im"),
        ([NAMES], "no table of numbers"),
        ([["1\0.\0"]], "not UTF-8 text"),
        ([["1"] * 600_000], "exceeds the limit"),
    ],
)
def test_ambiguous_or_unsupported_file_is_rejected(read_table, rows, message):
    with pytest.raises(InputError, match=f"frames.csv: .*{message}"):
        read_table(rows, ";")
