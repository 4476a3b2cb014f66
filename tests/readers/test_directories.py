import shutil
from itertools import islice

import numpy as np
import pytest

from eitflow import InputError, read
from eitflow.io.inputs import resolve_input
from eitflow.io.readers import watcher
from eitflow.rigs import PRESETS


def format_row(value, reading_count=208):
    return ",".join([str(value)] * reading_count) + "\n"


def get_first_values(frames):
    return [frame.fault or frame.voltages[0] for frame in frames]


@pytest.fixture
def pending_writes(monkeypatch):
    """A queue of functions that write files; one is called after every third poll."""
    writes, poll_numbers = [], iter(range(1, 1000))
    monkeypatch.setattr(watcher, "DEBOUNCE_SECONDS", 0)
    monkeypatch.setattr(watcher, "sleep", lambda _: next(poll_numbers) % 3 or writes.pop(0)())
    return writes


def test_files_are_in_natural_order_and_an_invalid_file_keeps_its_index(tmp_path):
    for number in (10, 2, 1):
        (tmp_path / f"frame_{number}.csv").write_text(format_row(number + 0.5))
    (tmp_path / "frame_0.csv").touch()
    (tmp_path / "._frame_1.csv").write_bytes(b"\0")
    recording = read(tmp_path)
    assert get_first_values(recording) == ["frame_0.csv: the file is empty", 1.5, 2.5, 10.5]
    assert recording.length == 4


def test_mixed_directory_requires_a_pattern(tmp_path):
    (tmp_path / "a.csv").write_text(format_row(1.5))
    (tmp_path / "b.txt").write_text(format_row(2.5))
    with pytest.raises(InputError, match=r"\.csv and \.txt files.*pattern"):
        read(tmp_path)
    assert get_first_values(read(tmp_path / "*.txt")) == [2.5]


def test_file_with_another_protocol_is_a_fault(get_dataset_path, tmp_path):
    shutil.copy(get_dataset_path("kit4/datamat_1_0.mat"), tmp_path / "1.mat")
    shutil.copy(get_dataset_path("ktc2023/ref.mat"), tmp_path / "2.mat")
    assert "protocol differs from the first file's" in get_first_values(read(tmp_path))[1]


def test_follow_never_yields_a_partially_written_file(get_dataset_path, tmp_path, pending_writes):
    files = sorted(get_dataset_path("sciospec/adjacent").glob("*.eit"))[:3]
    for file in files:
        for fraction in (0, 0.01, 0.5, 1):
            content = file.read_bytes()[: int(fraction * file.stat().st_size)]
            pending_writes.append(
                lambda name=file.name, content=content: (tmp_path / name).write_bytes(content)
            )
    followed = list(islice(read(tmp_path, follow=True), 3))
    assert get_first_values(followed) == get_first_values(
        frame for file in files for frame in read(file)
    )
    assert not pending_writes


def test_follow_yields_each_frame_of_a_growing_file_once(tmp_path, pending_writes):
    first_path = tmp_path / "1.csv"
    first_path.write_text(format_row(1.5))
    pending_writes.append(lambda: first_path.write_text(format_row(1.5) + format_row(2.5)[:90]))
    pending_writes.append(
        lambda: first_path.write_text(format_row(1.5) + format_row(2.5) + format_row(3.5)[:90])
    )
    pending_writes.append(lambda: (tmp_path / "2.csv").write_text(format_row(4.5)))
    first_value, second_value, error_message, last_value = get_first_values(
        islice(read(tmp_path, follow=True), 4)
    )
    assert (first_value, second_value, last_value) == (1.5, 2.5, 4.5)
    assert "truncated" in error_message


def test_reference_range_is_averaged(tmp_path):
    (tmp_path / "a.csv").write_text(format_row(1.5) + "," + format_row(2.5, 207) + format_row(9.5))
    reference = resolve_input(tmp_path / "a.csv", reference="0:2").reference
    np.testing.assert_array_equal(reference, [1.5] + [2.0] * 207)
    with pytest.raises(InputError, match="0:20 must lie within the recording, 0:3"):
        resolve_input(tmp_path / "a.csv", reference="0:20")


@pytest.mark.parametrize("prefix", ["", "{}:"])
def test_reference_can_be_another_array(get_dataset_path, prefix):
    file = get_dataset_path("eidors/montreal_data_1995.mat")
    resolved = resolve_input(
        file, variable="zc_demo3", reference=prefix.format(file) + "zc_h_demo3"
    )
    np.testing.assert_array_equal(resolved.reference, read(file, variable="zc_h_demo3").mean())


def test_reference_is_reordered_to_match_the_frames(get_dataset_path):
    goe_path = get_dataset_path("lungs/P04P-1016.get")
    resolved = resolve_input(goe_path, reference=str(get_dataset_path("eidors/neonate_2006.mat")))
    np.testing.assert_array_equal(resolved.reference, read(goe_path).mean())
    with pytest.raises(InputError, match="one protocol"):
        resolve_input(goe_path, reference=str(get_dataset_path("ktc2023/ref.mat")))


def test_orientation_overrides_the_default_rig(get_dataset_path):
    resolved = resolve_input(
        get_dataset_path("lungs/P04P-1016.get"), first_electrode_deg=270, clockwise=False
    )
    assert (resolved.rig.first_electrode_deg, resolved.rig.clockwise) == (270, False)
    assert resolved.rig.measure is PRESETS["goe-mf2"].measure
