import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from eitflow import InputError
from eitflow.eit.breathing.phantom import RIG, breathing_chest
from eitflow.schemas.lung_results import LungResult
from eitflow_cli.main import app
from testing.datasets import drop_electrodes


def read_rows(name):
    return list(csv.DictReader(Path(name).read_text().splitlines()))


def test_each_file_is_a_step_in_every_output(trial, trial_frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, frames in zip("abc", np.split(trial_frames, 3), strict=True):
        np.save(name, frames[: 4 * trial.period])
    command = (
        "analyze a.npy b.npy c.npy --rig eidors --rate 13 --samples 50 --peep 20,14,8 "
        "--driving-pressure 12 --out r.json --out r.csv --out r.svg"
    )
    output = CliRunner().invoke(app, command, catch_exceptions=False).output
    result = LungResult.model_validate(json.loads(Path("r.json").read_text()))
    assert [(step.start, step.peep) for step in result.steps] == [
        (index * 4 * trial.period, peep) for index, peep in enumerate(trial.peeps)
    ]
    assert f"{result.steps[2].collapse:.0%}" in output
    assert [int(row["step"]) for row in read_rows("r.csv")] == [0] * 4 + [1] * 4 + [2] * 4
    change = float(read_rows("r-steps.csv")[1]["change_eeli_high"])
    assert change == pytest.approx(result.differences[0].eeli.high, rel=1e-5)
    assert "Compliance lost" in Path("r.svg").read_text()


def test_image_summary_and_tables_keep_the_warnings_of_a_breath(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frames = breathing_chest(breaths=2, period=20)
    frames[20:31] = drop_electrodes(RIG, frames[20:31], [4], 0)  # up to the second peak only
    np.save("chest.npy", frames)
    command = "image chest.npy --rig eidors --model lungs16 --samples 20 --out a.csv --out a.npz"
    output = CliRunner().invoke(app, command, catch_exceptions=False).output
    _, row = (row for row in read_rows("a.csv") if row["breath_peak"])
    assert (row["bad_electrodes"], row["warnings"]) == ("", "bad_electrode")
    assert np.load("a.npz")["warnings"][int(row["frame"])] == "bad_electrode"
    # One breath's interval is not the recording's.
    assert re.search(r"sides +right \d+%, left \d+%\n", output)


def test_only_results_are_replaced(analysis, tmp_path):
    assert analysis.save(tmp_path / "a.csv") == analysis.save(tmp_path / "a.csv")
    (tmp_path / "b-steps.csv").write_text("1,2,3")
    with pytest.raises(InputError, match="not a result that eitflow wrote"):
        analysis.save(tmp_path / "b.csv")
    assert (tmp_path / "b-steps.csv").read_text() == "1,2,3"
