import csv
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from eitflow import InputError
from eitflow_cli.main import app, replace_parameters_with_flags

TIMES = [0.0, 0.1, 0.2, 0.3, 2.3, 2.4, 2.5, 2.6]


@pytest.fixture
def frames(benchmark_data, tmp_path, monkeypatch):
    """Frames saved as frames.csv in the working directory, with a gap before frame 4."""
    monkeypatch.chdir(tmp_path)
    voltages = benchmark_data["star"]["voltages"]
    np.savetxt("frames.csv", np.column_stack([TIMES, voltages]), delimiter=",")
    return voltages


def run_image(command):
    result = CliRunner().invoke(app, ["image", *command.split()], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def read_rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_every_output_contains_the_results_in_order(frames, star):
    outputs = "--out a.npz --out a.csv --out a.gif --out a.png"
    stdout = run_image(f"frames.csv --model star --samples 200 --grid 32 --seed 3 {outputs}")
    expected = [star.posterior(frame, samples=200, grid=32, seed=3) for frame in frames]
    archive = np.load("a.npz")
    for field in ("median", "mean", "std", "inclusion_probability"):
        images = [getattr(result, field) for result in expected]
        np.testing.assert_allclose(archive[field], images, atol=0.011)
    assert all(len(archive[name]) == 8 for name in archive)
    assert archive["time"].tolist() == [float(row["time"]) for row in read_rows("a.csv")] == TIMES
    areas = [float(row["area_median"]) for row in read_rows("a.csv")]
    assert areas == pytest.approx([result.area.median for result in expected], abs=1e-4)
    assert [row["gap"] for row in read_rows("a.csv")] == ["", "", "", "", "2.0", "", "", ""]
    with Image.open("a.gif") as animation, Image.open("a.png") as overview:
        assert (animation.n_frames, animation.info["duration"], overview.format) == (8, 100, "PNG")
    assert "benchmark: 16 electrodes, 195 readings" in stdout
    assert "2 s before frame 4" in stdout


def test_warnings_are_printed_and_written(frames):
    np.save("scaled.npy", [frames[0], 1000 * frames[0]])
    assert "outside_prior in 1 of 2 frames, from frame 1" in run_image(
        "scaled.npy --model star --out a.csv"
    )
    assert ["outside_prior" in row["warnings"] for row in read_rows("a.csv")] == [False, True]


def test_invalid_frames_do_not_prevent_the_others(frames):
    corrupted = frames.copy()
    corrupted[[0, 5], 7] = np.nan
    np.save("corrupted.npy", corrupted)
    with pytest.raises(InputError, match="2 of 8 frames could not be imaged; frame 0: reading 7"):
        run_image("corrupted.npy --model star --out a.npz --out a.gif --out a.png")
    archive = np.load("a.npz")
    assert np.flatnonzero(np.isnan(archive["median"]).all(axis=(1, 2))).tolist() == [0, 5]
    assert np.flatnonzero(archive["warnings"] == "not_imaged").tolist() == [0, 5]


def test_refinement_is_printed_and_written(frames):
    np.save("one.npy", frames[0])
    options = "--refine --method imh --proposals 300 --out a.csv --out a.png"
    assert "refined  imh: acceptance" in run_image(f"one.npy --model star {options}")
    assert 0 < float(read_rows("a.csv")[0]["acceptance"]) < 1


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("frames.csv --model star --out frames.csv", "one of the inputs"),
        ("frames.csv --model star --out link.csv", "one of the inputs"),
        ("*.csv --model star --out new.csv", "one of the inputs"),
        (
            "short.npy --model tank16 --rig benchmark --reference frames.csv --out link.csv",
            "inputs",
        ),
        ("frames.csv --model star --out a.jpg", r"\.png, \.gif, \.npz, \.csv"),
        ("frames.csv --model star --out nowhere/a.png", "directory that exists"),
        ("nothing.csv --model star", "no such file or directory"),
        ("short.npy --model star --out old.png", "has 192 readings.*expects 195.*openeit"),
        ("frames.csv --model star --reference 0:2", "takes no --reference"),
        ("frames.csv --model star --samples 1", "samples"),
        ("frames.csv --model star --method pcn", "need --refine"),
        ("frames.csv --model star --follow", "--follow requires a directory"),
        ("frames.csv --model tank16", "give --reference"),
        ("frames.csv --model star --rate 0", "--rate is 0"),
        ("frames.csv --model star --clockwise", "set --rig together"),
        ("frames.csv --model tank16 --reference 0:2 --refine", "no likelihood"),
    ],
)
def test_invalid_usage_is_reported_and_no_file_changes(frames, tmp_path, command, message):
    Path("link.csv").symlink_to("frames.csv")
    Path("old.png").write_text("original")
    np.save("short.npy", frames[:, :192])
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(InputError, match=message):
        run_image(command)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_followed_directory_is_imaged_until_sigterm(frames):
    def wait_for_rows(row_count):
        while not Path("a.csv").exists() or len(read_rows("a.csv")) < row_count:
            assert process.poll() is None
            time.sleep(0.05)

    Path("live").mkdir()
    np.save("live/1.npy", frames[0])
    command = "image live --follow --model star --out a.csv --out a.npz"
    with subprocess.Popen([Path(sys.executable).with_name("eitflow"), *command.split()]) as process:
        try:
            wait_for_rows(1)
            np.save("live/2.npy", frames[1:3])
            wait_for_rows(3)
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
    assert np.load("a.npz")["median"].shape == (3, 64, 64)


def test_only_parameters_that_are_flags_are_rewritten():
    message = "set `max_seconds` or `reference_frames`; see `eitflow models`"
    expected = "set --max-seconds or `reference_frames`; see `eitflow models`"
    assert replace_parameters_with_flags(message, {"--max-seconds", "--models"}) == expected
