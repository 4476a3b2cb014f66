"""Training loses no bundle, publishes only finished ones, and overrides none in silence."""

import re
import shlex
import shutil

import pytest
from typer.testing import CliRunner

from eitflow import InputError
from eitflow.bundles import Bundle
from eitflow.bundles.bundle import CONSTANTS
from eitflow.pipeline.catalog import SHIPPED_DIRECTORY, Catalog, open_bundle
from eitflow_cli.main import app
from eitflow_training import train
from eitflow_training.recipes import read_recipe
from testing.processes import ROOT

SHIPPED_STAR = Catalog()["star"].manifest


@pytest.fixture
def skip_training(monkeypatch):
    """Replace the slow steps of `train_bundle`, so that a bundle holds only its constants."""

    def train_flow(recipe, budget_name, *_):
        update = {"recipe": recipe, "budget": budget_name, "files": {}}
        return None, {}, SHIPPED_STAR.model_copy(update=update)

    def export_bundle(flow, constants, manifest, directory):
        return Bundle(directory, manifest).with_file(CONSTANTS, constants)

    monkeypatch.setattr(train, "train_flow", train_flow)
    monkeypatch.setattr(train, "export_bundle", export_bundle)
    monkeypatch.setattr(train, "evaluate_bundle", lambda bundle, task: bundle)
    monkeypatch.setattr(train, "calibrate_bundle", lambda bundle, task: bundle)
    monkeypatch.setattr(train, "create_task", lambda problem: None)


@pytest.fixture
def runs(tmp_path):
    """An output directory with a fully trained `star`."""
    shutil.copytree(SHIPPED_DIRECTORY / "star", tmp_path / "star")
    return tmp_path


def train_star(directory, *options):
    return CliRunner().invoke(app, ["train", "star", "--out", str(directory), *options])


def test_smaller_budget_is_refused_before_any_work(runs):
    error = train_star(runs, "--budget", "quick").exception
    assert isinstance(error, InputError)
    assert "larger budget (tune); choose another --out, or set --overwrite" in str(error)
    assert [path.name for path in runs.iterdir()] == ["star"]


@pytest.mark.parametrize("options", [["--budget", "quick", "--overwrite"], ["--budget", "gpu"]])
@pytest.mark.usefixtures("skip_training")
def test_replaced_bundle_is_kept(runs, options):
    assert train_star(runs, *options).exit_code == 0
    assert Catalog(runs)["star"].manifest.budget == options[1]
    assert {path.name for path in (runs / "star").iterdir()} == {"manifest.json", CONSTANTS}
    replaced = Catalog(runs / ".work/replaced")["star"]
    assert replaced.manifest == SHIPPED_STAR
    assert replaced.directory.is_relative_to(runs)
    assert all(replaced.read(name) for name in SHIPPED_STAR.files)


@pytest.mark.usefixtures("skip_training")
def test_interrupted_calibration_publishes_nothing(runs, monkeypatch):
    def interrupt_calibration(bundle, task):
        assert open_bundle(runs / "star").manifest == SHIPPED_STAR
        raise KeyboardInterrupt

    monkeypatch.setattr(train, "calibrate_bundle", interrupt_calibration)
    with pytest.raises(KeyboardInterrupt):
        train.train_bundle(read_recipe("star"), "gpu", runs)
    assert open_bundle(runs / "star").manifest == SHIPPED_STAR
    assert list((runs / ".work").iterdir()) == []


@pytest.mark.usefixtures("skip_training")
def test_first_example_of_the_manual_leaves_the_shipped_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = re.search(r"(?m)^eitflow (train .*)", (ROOT / "docs/training.md").read_text())[1]
    assert CliRunner().invoke(app, shlex.split(command, comments=True)).exit_code == 0
    catalog = Catalog(tmp_path / "runs")
    assert catalog["star"].manifest == SHIPPED_STAR
    assert catalog["my-star"].manifest.budget == "quick"


@pytest.mark.usefixtures("skip_training")
def test_weaker_override_of_a_shipped_model_is_reported(runs, monkeypatch):
    messages = []
    monkeypatch.setattr("logging.Logger.warning", lambda _, message: messages.append(message))
    Catalog(runs)
    assert messages == []
    train_star(runs, "--budget", "quick", "--overwrite")
    Catalog(runs)
    [message] = messages
    assert "overrides the shipped model 'star'" in message
