import csv
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from scipy.io import loadmat

from eitflow import InputError
from eitflow.eit.breathing.phantom import breathing_chest
from eitflow.io.writers import mat, spool


@pytest.mark.parametrize("model", ["tank16", "lungs16"])
def test_mat_and_netcdf_hold_the_arrays_of_the_npz(image_tank, monkeypatch, model):
    monkeypatch.setattr(spool, "BLOCK_BYTES", 2 * 15 * 15 * 4)  # Each image has several blocks.
    if model == "lungs16":
        np.save("tank.npy", breathing_chest(breaths=2, period=20))
    image_tank(f"--model {model} --grid 15 --out a.npz --out a.mat --out a.nc")
    matlab, expected = loadmat("a.mat", squeeze_me=True), np.load("a.npz")
    with xr.open_dataset("a.nc") as dataset:
        assert dataset["median"].dims == ("frame", "y", "x")
        assert dataset["y"][0] == pytest.approx(14 / 15)
        for name, array in expected.items():
            np.testing.assert_array_equal(dataset[name], array, name)
            if array.dtype.kind != "U":
                np.testing.assert_array_equal(matlab[name], array.squeeze(), name)
    assert matlab["reference_id"][1] == expected["reference_id"][1] != ""
    assert model == "tank16" or len(expected["tidal_image"]) > 0


def test_recording_too_long_for_a_mat_file_is_refused_at_once(image_tank, monkeypatch):
    monkeypatch.setattr(mat, "MAX_ARRAY_BYTES", 4 * 64 * 64 * 4)
    with pytest.raises(InputError, match=r"holds 4 frames at this --grid.*has 5"):
        image_tank("--out a.mat")


def test_objects_are_in_every_output(image_tank, tank_frames, tank16):
    stdout = image_tank("--out a.csv --out a.npz --out a.svg")
    result = tank16.posterior(tank_frames[1], reference=tank_frames[0], rig="eidors", samples=100)
    empty, row, *_ = csv.DictReader(Path("a.csv").read_text().splitlines())
    archive, dataset = np.load("a.npz"), result.to_xarray()
    assert (empty["object_count"], empty["object_1_x_median"], row["object_count"]) == (
        "0",
        "",
        "2",
    )
    assert archive["object_track"][1:, :2].tolist() == [[1, 2]] * 4
    for index, item in enumerate(result.objects):
        low = pytest.approx(item.centroid["y"].low, abs=1e-3)
        assert float(row[f"object_{index + 1}_y_low"]) == low
        assert archive["object_y_low"][1, index] == low
        assert dataset["object_y"].sel(band="low")[index].item() == low
        assert row[f"object_{index + 1}_kind"] == archive["object_kind"][1, index] == item.kind
        assert f"in frame 4: {item.kind}, probability" in stdout
    assert "none in 1, 2 in 4 of 5 frames" in stdout
    assert Path("a.svg").read_text().startswith("<?xml")


def test_mp4_has_every_frame_at_the_recorded_rate(image_tank, skip_or_fail):
    if not shutil.which("ffmpeg"):
        skip_or_fail("ffmpeg is not installed")
    Path("a.mp4").touch()
    for _ in range(2):  # The second run replaces the first one's file.
        image_tank("--rate 4 --out a.mp4")
    command = "ffmpeg -i a.mp4 -vf scale=1:1 -pix_fmt gray -f rawvideo pipe:1"
    decoded = subprocess.run(command.split(), capture_output=True, check=True)
    assert len(decoded.stdout) == 5
    assert b"Duration: 00:00:01.25" in decoded.stderr


def test_mp4_without_ffmpeg_is_refused(image_tank, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match="ffmpeg is not on PATH"):
        image_tank("--out a.mp4")
