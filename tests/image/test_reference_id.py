"""Every result, file and summary names the reference that it used."""

import csv

import numpy as np
from typer.testing import CliRunner

from eitflow.schemas.reference_id import compute_reference_id
from eitflow_cli.main import app

OPTIONS = {"rig": "benchmark", "samples": 16, "grid": 8}


def test_id_depends_on_the_values_and_not_on_their_encoding():
    reference = np.array([0.0, np.nan, 0.5])
    assert compute_reference_id(reference) == compute_reference_id(np.float32([-0.0, -np.nan, 0.5]))
    assert compute_reference_id(reference) != compute_reference_id(reference[::-1])


def test_result_names_its_reference(tank16, star, benchmark_data):
    frames = benchmark_data["star"]["voltages"]
    for reference in frames[:2]:
        result = tank16.posterior(frames[0], reference=reference, **OPTIONS)
        assert result.reference_id == compute_reference_id(reference)
        assert result.to_xarray().attrs["reference_id"] == result.reference_id
    assert f"reference {result.reference_id}" in [text.get_text() for text in result.plot().texts]
    assert star.posterior(frames[0], samples=16).reference_id is None


def test_files_and_summary_name_the_reference(benchmark_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = benchmark_data["star"]["voltages"][:2].astype(float)
    np.save("run.npy", frames)
    command = "image run.npy --model tank16 --rig benchmark --reference 1:2 --samples 16"
    summary = CliRunner().invoke(app, f"{command} --out out.csv --out out.npz").output
    expected = compute_reference_id(frames[1])
    assert f"reference {expected}: the mean of frames 1:2" in summary
    with (tmp_path / "out.csv").open() as file, np.load("out.npz") as arrays:
        assert [row["reference_id"] for row in csv.DictReader(file)] == 2 * [expected]
        assert arrays["reference_id"].tolist() == 2 * [expected]
