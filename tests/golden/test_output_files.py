"""Columns of the CSV files and arrays of the NPZ files that `eitflow image` writes."""

import csv

import numpy as np
import pytest

SAMPLING = ("--samples", 101, "--grid", 8)


@pytest.fixture
def image_frames(run_command, models_directory, tmp_path):
    """A function that images `frames`, and returns the CSV columns and the NPZ arrays."""

    def run_image_command(frames, *options, exit_status=0):
        input_path, csv_path, npz_path = (tmp_path / n for n in ("in.npy", "out.csv", "out.npz"))
        np.save(input_path, frames)
        arguments = ["--models", models_directory, "--engine", "cpu", *SAMPLING, *options]
        outputs = ["--out", csv_path, "--out", npz_path]
        run_command("image", input_path, *arguments, *outputs, exit_status=exit_status)
        with csv_path.open(newline="") as file, np.load(npz_path) as arrays:
            columns = zip(*csv.reader(file), strict=True)
            return {
                "csv": {name: parse_column(cells) for name, *cells in columns},
                "npz": dict(arrays),
            }

    return run_image_command


def parse_column(cells):
    try:
        return np.array([cell or "nan" for cell in cells], float)
    except ValueError:
        return cells


def test_tank_with_an_invalid_frame(image_frames, inputs, assert_released):
    frames = np.vstack([inputs["eidors"][[0, 1, 4]], np.zeros(208)])
    options = ["--model", "tank16", "--rig", "eidors", "--reference", "0:2", "--rate", 4]
    assert_released(image_frames(frames, *options, exit_status=1))


def test_chest(image_frames, inputs, assert_released):
    options = ["--model", "lungs16", "--rig", "eidors", "--rate", 4]
    outputs = image_frames(inputs["chest"][:29], *options)
    assert outputs["npz"].pop("bad_electrodes").shape == (29, 16)
    assert_released(outputs)


def test_refined_frame(image_frames, inputs, assert_released):
    options = ["--model", "star", "--refine", "--method", "imh", "--proposals", 200]
    outputs = image_frames(inputs["benchmark"], *options, "--max-seconds", 120)
    assert_released(outputs, type_only=["csv", "npz"])
