"""The steps of docs/own-rig.md, from the recipe to a served model."""

import re
import tomllib

import numpy as np
import pytest
from typer.testing import CliRunner

import eitflow
from eitflow import Client, InputError
from eitflow.pipeline.registry import parse_recipe
from eitflow.rigs import rig_object
from eitflow.runtime.threads import limit_blas_threads
from eitflow_cli.main import app
from eitflow_service.server import serve_in_background
from eitflow_service.settings import ServeSettings
from eitflow_training.recipes import read_recipe
from testing.bowl import RIG, locate_object, simulate_objects
from testing.processes import ROOT

RECIPE = ROOT / "examples/bowl8.toml"
SQUARE = "outline = [[0, 0], [20, 0], [20, 20], [0, 20]]"


def run_command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("models")
    run_command("train", RECIPE, "--budget", "quick", "--out", directory)
    return directory


def test_trained_model_locates_objects(model_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    empty, frames, centers = simulate_objects(20)
    np.savetxt("frames.csv", [empty, *frames], delimiter=",")
    (tmp_path / "rig.toml").write_text('protocol = "adjacent"\nelectrodes = 8')
    rig_options = ["--rig", "rig.toml", "--first-electrode-deg", 0, "--counter-clockwise"]
    model_options = ["--model", "bowl8", "--models", model_directory, "--samples", 100]
    run_command(
        "image",
        "frames.csv",
        "--reference",
        "0:1",
        *rig_options,
        *model_options,
        "--out",
        "out.npz",
    )
    estimates = [locate_object(image) for image in np.load("out.npz")["median"][1:]]
    assert np.abs(estimates - centers).max() < 0.1


def test_served_result_equals_in_process_result(model_directory):
    empty, (frame,), _ = simulate_objects(1)
    options = {"reference": empty, "rig": rig_object(RIG)}
    with limit_blas_threads():  # As in a worker; multithreaded BLAS rounds differently.
        local = eitflow.load("bowl8", models=model_directory).posterior(frame, **options)
    settings = ServeSettings(port=0, refiners=0, models=model_directory)
    with serve_in_background(settings) as url, Client(url) as client:
        served = client.posterior("bowl8", frame, **options)
    np.testing.assert_array_equal(served.median, local.median)
    assert list(served.signals)[-1] == "bottom_right"
    assert served.layout.positions[2] == pytest.approx([0, 1], abs=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("electrodes = 8", "electrodes = 3", "problem.electrodes"),
        ("electrodes = 8", 'electrodes = "eight"', "problem.electrodes"),
        ("electrodes = 8", "electrods = 8", "problem.electrods"),
        ("electrode_width = 2.5", "electrode_width = 25", "electrode_width"),
        ("electrode_width = 2.5", "electrode_width = 0.0025", "electrode_width"),
        ("electrode_width = 2.5", "", "problem.electrode_width"),
        ("radius = 10", "", "radius"),
        ("radius = 10", "radius = = 10", "radius"),
        ("radius = 10", f"radius = 10\n{SQUARE}", "outline"),
        ("radius = 10", "outline = [[0, 0], [9, 9], [9, 0], [0, 9]]", "problem.outline"),
        ("radius = 10", "outline = [[0, 0], [9, 0, 1], [0, 9]]", "problem.outline.1"),
        ("radius = 10", "outline = [[0, 0], [90, 0], [90, 1], [0, 1]]", "outline"),
        ("radius = 10", "radius = 10\nangles = [0, 90]", "angles"),
        ("radius = 10", "radius = 10\nangles = [0, 90, 45, 135, 180, 225, 270, 315]", "angles"),
        ("radius = 10", f"{SQUARE}\npositions = {[[9, 9]] * 8}", "positions"),
        ("[0.3, 5]", "[5, 0.3]", "problem.prior.amplitudes"),
        ("[1e-4, 0.02]", "[1e-4, 2]", "problem.errors.noise"),
        ("radii = [0.1, 0.4]", "radii = [1, 4]", "problem.prior.objects.radii"),
        ('kind = "body"', 'kind = "bowl"', "kind"),
    ],
)
def test_invalid_recipe_error_names_the_key(tmp_path, old, new, key):
    path = tmp_path / "recipe.toml"
    path.write_text(RECIPE.read_text().replace(old, new, 1))
    with pytest.raises(InputError) as raised:
        read_recipe(str(path))
    assert key in str(raised.value).removeprefix(str(path))


def test_documented_polygon_is_a_valid_recipe():
    page = (ROOT / "docs/own-rig.md").read_text()
    (block,) = [text for text in re.findall(r"(?s)```toml\n(.*?)```", page) if "outline =" in text]
    recipe = tomllib.loads(RECIPE.read_text())
    del recipe["problem"]["radius"]
    recipe["problem"] |= tomllib.loads(block)["problem"]
    assert parse_recipe(recipe).problem.electrodes == 12
