import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat, savemat
from scipy.sparse import csc_matrix

from eitflow import InputError, read
from eitflow.io.readers import registry
from eitflow.io.readers.file_format import FileFormat
from eitflow.pipeline.recording import Recording
from eitflow.rigs import PRESETS, parse_rig

FRAMES = np.random.default_rng(0).normal(size=(3, 208))


def stack_voltages(recording):
    return np.array([frame.voltages for frame in recording])


def find_first_error(path):
    try:
        return next((frame.fault for frame in read(path) if frame.fault), None)
    except InputError as error:
        return str(error)


@pytest.mark.parametrize(
    ("file", "length", "rate", "preset"),
    [
        ("kit4/datamat_1_0.mat", 1, None, "kit4"),
        ("ktc2023/ref.mat", 1, None, "ktc2023"),
        ("ktc2023/data1.mat", 1, None, "ktc2023"),
        ("eidors/neonate_2006.mat", 220, None, "eidors-256"),
        ("lungs/P04P-1016.get", 220, 13, "goe-mf2"),
        ("lungs/vivo150905_t1_001.get", 750, None, "goe-mf2"),
        ("openeit/Baseline2.txt", 3, None, "openeit-32"),
        ("sciospec/adjacent", 255, 20, "sciospec"),
    ],
)
def test_device_file_has_the_expected_frames_and_rig(get_dataset_path, file, length, rate, preset):
    recording, rig = read(get_dataset_path(file)), PRESETS[preset]
    assert (recording.length, recording.rate, str(recording.rig)) == (length, rate, str(rig))
    np.testing.assert_array_equal(recording.rig.measure, rig.measure)
    assert stack_voltages(recording).shape == (length, rig.reading_count)


def test_goe_and_matlab_files_of_the_neonate_are_equal(get_dataset_path):
    goe = read(get_dataset_path("lungs/P04P-1016.get"))
    mat = read(get_dataset_path("eidors/neonate_2006.mat"))
    np.testing.assert_array_equal(
        stack_voltages(goe), stack_voltages(mat)[:, goe.rig.find_readings_in(mat.rig)]
    )


def test_rig_selects_its_readings_from_a_stated_protocol(get_dataset_path):
    file = get_dataset_path("kit4/datamat_1_0.mat")
    recording = read(file, rig=parse_rig({"protocol": "skip-2", "driven": "present"}))
    np.testing.assert_array_equal(
        stack_voltages(recording)[0], loadmat(file)["Uel"][:, 32:48].ravel("F")
    )


def test_sciospec_returns_the_in_phase_part_and_the_timestamp(get_dataset_path):
    file = get_dataset_path("sciospec/adjacent/setup_00001.eit")
    (frame,) = read(file)
    second_injection = np.array(file.read_text().splitlines()[21].split(), dtype=float)
    np.testing.assert_array_equal(frame.voltages[16:32], second_injection[:32:2])
    assert frame.time % 3600 == pytest.approx(19 * 60 + 58.685)


def test_variable_selects_a_sciospec_frequency(get_dataset_path, tmp_path):
    lines = get_dataset_path("sciospec/adjacent/setup_00001.eit").read_text().splitlines()
    lines[7] = "2"
    lines[19::2] = [line + "\n" + "\t".join(["0,5"] * 64) for line in lines[19::2]]
    (tmp_path / "two.eit").write_text("\n".join(lines))
    assert stack_voltages(read(tmp_path / "two.eit"))[0, 0] == pytest.approx(1.2616, abs=1e-4)
    assert (stack_voltages(read(tmp_path / "two.eit", variable="2")) == 0.5).all()


@pytest.mark.parametrize("line_count", [5, 18, 19, 30, 49])
def test_sciospec_truncation_between_lines_is_detected(get_dataset_path, tmp_path, line_count):
    lines = (
        get_dataset_path("sciospec/adjacent/setup_00001.eit").read_text().splitlines(keepends=True)
    )
    (tmp_path / "partial.eit").write_text("".join(lines[:line_count]))
    assert "truncated" in find_first_error(tmp_path / "partial.eit")


@pytest.mark.parametrize(
    "file",
    [
        "kit4/datamat_1_0.mat",
        "lungs/P04P-1016.get",
        "openeit/Baseline2.txt",
        "sciospec/adjacent/setup_00001.eit",
        "benchmark/star.npz",
    ],
)
def test_truncated_file_has_a_one_line_error(get_dataset_path, tmp_path, file):
    content, path = get_dataset_path(file).read_bytes(), tmp_path / get_dataset_path(file).name
    path.write_bytes(content[: len(content) * 3 // 5 + 1])
    error_message = find_first_error(path)
    assert error_message.startswith(path.name)
    assert "truncated" in error_message
    assert "\n" not in error_message


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.eit", b"\x33\0\0\0binary", "unknown or truncated binary .eit format"),
        ("a.eit", b"some notes", "Sciospec"),
        ("a.get", b"1.5, 2.5\n" * 1024, "not a Goe-MF II recording"),
        ("a.mat", b"<html>" * 100, "not a MATLAB file"),
        ("a.mat", b"MATLAB 7.3".ljust(124) + b"\0\2IM", "truncated, or is not a MATLAB file"),
        ("a.npy", b"\x80\x04pickle", "not a NumPy file"),
        ("a.docx", b"PK\0", "save the file as .csv"),
        ("a.csv", b"", "empty"),
    ],
)
def test_unsupported_content_has_a_specific_error(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    assert message in find_first_error(tmp_path / name)


@given(
    suffix=st.sampled_from([".csv", ".eit", ".get", ".npy", ".npz"]),
    content=st.binary() | st.text('0123456789.,;:-e "\t\n').map(str.encode),
)
def test_arbitrary_content_raises_only_input_error(tmp_path_factory, suffix, content):
    path = tmp_path_factory.getbasetemp() / f"noise{suffix}"
    path.write_bytes(content)
    assert "\n" not in (find_first_error(path) or "")


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (FRAMES, FRAMES),
        (FRAMES.T, FRAMES),
        (np.asfortranarray(FRAMES), FRAMES),
        (FRAMES + 2j, FRAMES),
        (FRAMES[0], FRAMES[:1]),
        (FRAMES[:1].T, FRAMES[:1]),
        (np.arange(208, dtype=">i2"), [range(208)]),
    ],
)
@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.mat"])
def test_plain_array_is_read_in_any_layout(tmp_path, name, stored, expected):
    path = tmp_path / name
    if name == "a.npy":
        np.save(path, stored)
    elif name == "a.npz":
        np.savez_compressed(path, data=stored, note="run 3", gains=np.ones(16))
    else:
        savemat(path, {"data": stored, "note": "run 3", "gains": np.ones(16)})
    np.testing.assert_array_equal(stack_voltages(read(path)), expected)


def test_numpy_files_provide_times_and_a_reference(tmp_path):
    times = [0.0, 0.5, 1.0]
    np.savez(tmp_path / "a.npz", v=FRAMES.reshape(3, 16, 13), time=times, reference=FRAMES[0])
    np.save(tmp_path / "a.npy", np.column_stack([times, FRAMES]))
    for recording in (read(tmp_path / "a.npz"), read(tmp_path / "a.npy")):
        np.testing.assert_array_equal(stack_voltages(recording), FRAMES)
        assert ([frame.time for frame in recording], recording.rate) == (times, 2)
    np.testing.assert_array_equal(read(tmp_path / "a.npz").reference, FRAMES[0])


def test_pickle_is_never_loaded(tmp_path):
    class Payload:
        def __reduce__(self):
            return (tmp_path / "executed").touch, ()

    np.save(tmp_path / "a.npy", np.array([Payload()]))
    np.savez(tmp_path / "a.npz", voltages=np.array([Payload()]))
    assert "never loaded" in find_first_error(tmp_path / "a.npy")
    assert "no numeric array" in find_first_error(tmp_path / "a.npz")
    assert not (tmp_path / "executed").exists()


def test_ambiguous_arrays_are_listed_and_variable_selects_one(get_dataset_path):
    file = get_dataset_path("eidors/montreal_data_1995.mat")
    with pytest.raises(InputError, match=r"several arrays.*`variable`.*zc_resp \(256 × 34\)"):
        read(file)
    with pytest.raises(InputError, match=r"no array 'resp'.*zc_resp"):
        read(file, variable="resp")
    expected = loadmat(file)["zc_resp"].T
    np.testing.assert_array_equal(stack_voltages(read(file, variable="zc_resp")), expected)


@pytest.mark.parametrize(("stated", "stored"), [("goe-mf2", "goe-mf2"), ("eidors", "eidors-256")])
def test_eidors_stimulation_defines_the_rig(tmp_path, stated, stored):
    rig = PRESETS[stated]
    stimulation = np.empty((1, 16), dtype=[("stim_pattern", object), ("meas_pattern", object)])
    for injection, rows in enumerate(np.arange(208).reshape(16, 13)):
        patterns = rig.drive[rows[:1]].T, rig.measure[rows]
        stimulation[0, injection] = tuple(map(csc_matrix, patterns))
    data = {"type": "data", "meas": np.ones((PRESETS[stored].reading_count, 2))}
    savemat(tmp_path / "a.mat", {"model": {"stimulation": stimulation}, "vi": data})
    recording = read(tmp_path / "a.mat")
    assert (recording.length, recording.rig_is_stated) == (2, True)
    np.testing.assert_array_equal(recording.rig.measure, PRESETS[stored].measure)


@pytest.mark.parametrize("suffix", [".csv", ".get", ".npy", ".npz"])
def test_memory_does_not_grow_with_the_recording(tmp_path, suffix):
    def measure_peak_bytes(length):
        path, frames = tmp_path / f"{length}{suffix}", np.full((length, 256), 1.5, dtype="<f4")
        if suffix == ".csv":
            path.write_text(("1.5," * 255 + "1.5\n") * length)
        else:
            {".get": lambda p, f: f.tofile(p), ".npy": np.save, ".npz": np.savez}[suffix](
                path, frames
            )
        tracemalloc.start()
        frame_count = sum(1 for _ in read(path))
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert frame_count == length
        return peak_bytes

    assert measure_peak_bytes(200) + 200_000 > measure_peak_bytes(1000)


def test_matching_header_takes_precedence_over_the_suffix_default(tmp_path, monkeypatch):
    custom_format = FileFormat(
        suffixes=(".csv",),
        read=lambda path, options: Recording.from_array(FRAMES),
        matches_header=lambda head: head.startswith(b"CUSTOM"),
    )
    monkeypatch.setattr(registry, "FORMATS", (*registry.FORMATS, custom_format))
    (tmp_path / "custom.csv").write_text("CUSTOM")
    np.savetxt(tmp_path / "table.csv", FRAMES[:2], delimiter=",")
    np.testing.assert_array_equal(stack_voltages(read(tmp_path / "custom.csv")), FRAMES)
    np.testing.assert_array_equal(stack_voltages(read(tmp_path / "table.csv")), FRAMES[:2])
