import re
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from eitflow import Client, InputError
from eitflow_cli.main import app
from eitflow_service.server import serve_in_background
from eitflow_service.settings import ServeSettings
from eitflow_training.user_problem import read_problem
from testing.problems.sbibm import TASK_DIRECTORY

PRIOR = 'prior = {"a": {"uniform": [0, 1]}}\n'
SIMULATE = "def simulate(parameters, rng): return parameters\n"


def test_two_moons_example_trains_serves_and_covers_both_modes(tmp_path):
    arguments = [
        "train",
        str(TASK_DIRECTORY / "two_moons.py"),
        "--budget",
        "quick",
        "--out",
        str(tmp_path),
    ]
    assert CliRunner().invoke(app, arguments, catch_exceptions=False).exit_code == 0
    settings = ServeSettings(port=0, models=tmp_path, refiners=0)
    with serve_in_background(settings) as url, Client(url) as client:
        result = client.problem_posterior("two_moons", [-0.4, 0.1])
    projections = result.samples.sum(axis=1) / np.sqrt(2)  # the moons lie from ±0.65 to ±0.75
    assert 0.35 < np.mean(projections > 0) < 0.65
    assert np.mean(np.abs(np.abs(projections) - 0.7) < 0.15) > 0.8
    assert len(result.plot().axes) == 3


def test_guide_quotes_the_example_verbatim():
    guide = (Path(__file__).parents[2] / "docs/own-problem.md").read_text()
    assert (TASK_DIRECTORY / "two_moons.py").read_text() in guide


@pytest.mark.parametrize(
    ("name", "row_count"), [("gaussian_linear", 10), ("gaussian_mixture", 2), ("slcp", 4)]
)
def test_example_file_parses(name, row_count):
    assert read_problem(TASK_DIRECTORY / f"{name}.py")[0].problem.rows == row_count


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (SIMULATE, "define a dict `prior`"),
        ('prior = {"a": {"uniform": [1, 0]}}\n' + SIMULATE, "prior.a.uniform"),
        (PRIOR + "def simulate(parameters, rng): return parameters.T\n", "returned shape (1, 7)"),
        (PRIOR + SIMULATE + 'recipe = {"network": {"step": 2}}', "network.step"),
    ],
)
def test_invalid_file_error_names_the_cause(tmp_path, source, cause):
    (tmp_path / "problem.py").write_text(source)
    with pytest.raises(InputError, match=re.escape(cause)):
        read_problem(tmp_path / "problem.py")
