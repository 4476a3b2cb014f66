import re

import numpy as np
import pytest
from openpyxl import Workbook

from eitflow import InputError, read
from eitflow.io.inputs import resolve_input

_RANDOM = np.random.default_rng(0)
FRAMES = (_RANDOM.uniform(0.1, 1, 208) * _RANDOM.uniform(0.9, 1.1, (4, 208))).round(6)
PHASES = _RANDOM.uniform(-0.6, -0.4, (4, 208))
IMAGINARY, MAGNITUDES = FRAMES * np.tan(PHASES), FRAMES / np.cos(PHASES)
NAMES = [f"v{number}" for number in range(208)]


def merge_columns(first, second):
    return np.stack([first, second], axis=-1).reshape(len(first), -1)


def build_names(*templates):
    return [template.format(number) for number in range(208) for template in templates]


def assert_frames(recording, expected=FRAMES):
    np.testing.assert_allclose([frame.voltages for frame in recording], expected, atol=1e-9)
    assert recording.length == len(expected)


@pytest.mark.parametrize(
    "rows",
    [
        FRAMES.T,
        [[*frame, *[""] * 60] for frame in FRAMES],
        [["", 0, 1, 2, 3], *([index, *row] for index, row in enumerate(FRAMES.T))],
        [[0.5, 1.0, 1.5, 2.0], *FRAMES.T],
        FRAMES.reshape(-1, 13),
        [row for frame in FRAMES for row in (["s"], *frame.reshape(16, 13))],
        [row for n, f in enumerate(FRAMES) for row in ([f"frame {n}"], *f.reshape(13, 16), [])],
        [build_names("Im{}", "Re{}"), *merge_columns(IMAGINARY, FRAMES)],
        [build_names("v{}_mag", "v{}_phase"), *merge_columns(MAGNITUDES, np.degrees(PHASES))],
        [build_names("phase {} (rad)", "abs {}"), *merge_columns(PHASES, MAGNITUDES)],
        [["re", "im"] * 4, *merge_columns(FRAMES.T, IMAGINARY.T)],
        [["# gain 2", 0.5, 0.25]] * 150 + [["# time", *NAMES], *np.c_[range(4), FRAMES]],
    ],
)
def test_layout_is_detected(read_table, rows):
    assert_frames(read_table(rows))


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(str(frame.tolist()) for frame in FRAMES),
        "\n".join(str(list(frame)) for frame in FRAMES),
        "\n".join(str(tuple(frame.tolist())) for frame in FRAMES),
        "\n".join(f"12:00:0{n} data: {frame.tolist()}," for n, frame in enumerate(FRAMES)),
        "\n".join(map(str, FRAMES)),
        "\n".join(map(repr, FRAMES)),
        "[\n" + ",\n".join(str(frame.tolist()) for frame in FRAMES) + "\n]",
    ],
    ids=range(7),
)
def test_printed_lists_are_read(read_content, text):
    assert_frames(read_content(text, "log.txt"))


@pytest.mark.parametrize(
    ("rows", "layout"),
    [
        (merge_columns(FRAMES.T, IMAGINARY.T), "columns:re,im"),
        (merge_columns(FRAMES, IMAGINARY), "rows:re,im"),
        (merge_columns(FRAMES.T, IMAGINARY.T).T, "row-pairs:re,im"),
        ([build_names("mag{}", "phase{}"), *merge_columns(MAGNITUDES, PHASES)], "rows:mag,rad"),
    ],
)
def test_ambiguous_table_is_read_with_the_suggested_layout(read_table, rows, layout):
    with pytest.raises(InputError, match=f"set `layout` {layout} "):
        read_table(rows, rig="eidors")
    assert_frames(read_table(rows, rig="eidors", layout=layout))


@pytest.mark.parametrize(
    ("rows", "layout"),
    [
        (merge_columns(np.degrees(PHASES.T), MAGNITUDES.T), "columns:deg,mag"),
        (np.c_[np.arange(4) / 10, IMAGINARY, FRAMES], "halves:im,re"),
        (merge_columns(MAGNITUDES.T, PHASES.T).T, "row-pairs:mag,rad"),
        (np.c_[FRAMES.ravel(), IMAGINARY.ravel()], "blocks:re,im"),
    ],
)
def test_stated_layout_is_read(read_table, rows, layout):
    assert_frames(read_table(rows, rig="eidors", layout=layout))


@pytest.mark.parametrize("layout", ["diagonal", "rows:im", "rows:re,deg", "halves", "rows:re,x"])
def test_invalid_layout_is_rejected(read_table, layout):
    with pytest.raises(InputError, match=r"^`layout`"):
        read_table(FRAMES, layout=layout)


def test_rig_decides_between_rows_and_columns_of_known_lengths(read_table):
    frames = np.tile(FRAMES, (64, 1))
    assert_frames(read_table(frames.T, rig="eidors"), frames)


def test_in_phase_and_quadrature_columns_are_one_frame(read_table):
    assert_frames(read_table([["I", "Q"], *FRAMES[:2].T]), FRAMES[:1])


def test_unit_stays_with_its_name_in_a_space_separated_header(read_table):
    recording = read_table([["time (ms)", *NAMES], *np.c_[[0, 50, 100, 150], FRAMES]], " ")
    assert_frames(recording)
    assert recording.rate == pytest.approx(20)


def test_incomplete_block_keeps_its_index(read_table):
    blocks = [FRAMES[0].reshape(16, 13)[5:], *FRAMES[1:].reshape(3, 16, 13)]
    frames = list(read_table([row for block in blocks for row in (*block, ["s"])]))
    assert "truncated to 11 lines" in frames[0].fault
    np.testing.assert_array_equal([frame.voltages for frame in frames[1:]], FRAMES[1:])


def test_failed_column_keeps_its_index(read_table):
    recording = read_table([["ERR", *row] for row in FRAMES.T])
    assert [bool(frame.fault) for frame in recording] == [True] + [False] * 4


def test_stray_file_in_a_directory_is_named_with_a_pattern_that_excludes_it(tmp_path):
    for index, frame in enumerate(FRAMES[:2]):
        table = np.c_[range(208), np.arange(208) % 13 == 0, frame, IMAGINARY[index]]
        np.savetxt(tmp_path / f"scan{index}.txt", table, delimiter="\t")
    (tmp_path / "log.txt").write_text("0\t1\t2\t7\t7\t9\n1\t4\t2\t7\t7\t3\n")
    with pytest.raises(InputError, match="`layout` columns:skip,skip,re,im"):
        read(tmp_path)
    with pytest.raises(InputError, match=r"^log\.txt") as error:
        resolve_input(tmp_path, layout="columns:skip,skip,re,im", reference=str(tmp_path))
    pattern = re.search("read '(.*)' instead", str(error.value))[1]
    assert_frames(read(pattern, layout="columns:skip,skip,re,im"), FRAMES[:2])


def test_workbook_sheet_is_read_as_a_table(tmp_path):
    workbook = Workbook()
    workbook.active.append(["Notes", 3])
    sheet = workbook.create_sheet("run")
    for row in (["Tank 3"], ["t (ms)", *NAMES], *np.c_[[0, 50, 100, 150], FRAMES].tolist()):
        sheet.append(row)
    workbook.save(tmp_path / "a.xlsx")
    assert_frames(recording := read(tmp_path / "a.xlsx"))
    assert recording.rate == pytest.approx(20)
    workbook.copy_worksheet(sheet)
    workbook.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=r"several sheets.*`variable`.*run, run Copy"):
        read(tmp_path / "a.xlsx")
    assert_frames(read(tmp_path / "a.xlsx", variable="run"))
