from typing import get_args

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import eitflow
from eitflow.eit.absolute.forward import NOISE_SD, LatentSimulator, build_forward_model
from eitflow.flows.whitened import WhitenedFlow
from eitflow.pipeline.catalog import open_bundle
from eitflow.pipeline.registry import MODEL_KINDS
from eitflow.schemas.recipes import Optimiser, WhitenedSpec
from eitflow_cli.main import app
from eitflow_training import export, fit
from eitflow_training.batches import BatchDataset
from eitflow_training.recipes import SHIPPED_RECIPES, read_recipe
from eitflow_training.simulate import SHARD_SIZE, run_simulations
from eitflow_training.tasks import TASK_CLASSES, create_task
from eitflow_training.tasks.absolute.gradients import add_noise_with_gradients
from eitflow_training.train import train_bundle

RECIPE = """
name = "custom"
[problem]
kind = "absolute"
prior = "star"
symmetries = true
[network]
kind = "whitened"
encoder_width = 64
encoder_blocks = 2
velocity_width = 32
velocity_blocks = 1
bends = [6]
bend_width = 16
[optimiser]
rate = 0.01
[budgets.quick]
simulations = 16000
examples = 150000
batch = 512
test_frames = 4
test_proposals = 100
[budgets.tune]
simulations = 1000
examples = 1024
batch = 512
test_frames = 2
test_proposals = 100
"""


def run_command(*arguments):
    result = CliRunner().invoke(
        app, [str(argument) for argument in arguments], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs")
    (directory / "custom.toml").write_text(RECIPE)
    run_command("train", directory / "custom.toml", "--budget", "quick", "--out", directory)
    return directory


def test_trained_model_reconstructs_the_two_disks(model_directory, benchmark_data):
    frames = benchmark_data["star"]
    mean = eitflow.load("custom", models=model_directory).posterior(frames["voltages"][0]).mean
    body = ~np.isnan(mean)
    assert np.corrcoef(mean[body], frames["mean"][0][body])[0, 1] > 0.9


def test_evaluate_reproduces_the_manifest_scores_and_plots_them(model_directory, tmp_path):
    output = run_command(
        "evaluate", "custom", "--models", model_directory, "--plot", tmp_path / "scores.png"
    )
    assert "imh_acceptance" in output
    pooled_scores = output.split("  Coverage by stratum")[0]
    assert pooled_scores in run_command("models", "--models", model_directory)
    assert (tmp_path / "scores.png").read_bytes().startswith(b"\x89PNG")


def test_exporting_again_gives_the_same_bundle(model_directory, tmp_path):
    run_command("export", "custom", "--models", model_directory, "--out", tmp_path)
    assert (
        open_bundle(tmp_path / "custom").manifest
        == open_bundle(model_directory / "custom").manifest
    )


def test_tuning_continues_a_bundle_with_a_deeper_encoder(model_directory, tmp_path, benchmark_data):
    recipe_path, initial = tmp_path / "deeper.toml", open_bundle(model_directory / "custom")
    recipe_path.write_text(RECIPE.replace("encoder_blocks = 2", "encoder_blocks = 3"))
    options = "--budget", "tune", "--from", initial.directory, "--out", tmp_path
    run_command("train", recipe_path, *options)
    models = [eitflow.load("custom", models=path) for path in (model_directory, tmp_path)]
    before, after = (model.posterior(benchmark_data["star"]["voltages"][0]) for model in models)
    assert np.nanmean(np.abs(after.mean - before.mean)) < 0.05
    totals = models[1].manifest.training_budget
    assert (totals.simulations, totals.examples) == (17_000, 151_024)


@pytest.mark.parametrize(
    ("old", "new", "expected_key"),
    [
        ("symmetries = true", "components = 40", "problem.components, problem.symmetries"),
        ("encoder_blocks = 2", "encoder_blocks = 1", "network.encoder_blocks"),
        ("bends = [6]", "bends = [4]", "network.bends"),
    ],
)
def test_tuning_rejects_an_incompatible_recipe(model_directory, tmp_path, old, new, expected_key):
    (tmp_path / "other.toml").write_text(RECIPE.replace(old, new))
    recipe, initial = read_recipe(str(tmp_path / "other.toml")), model_directory / "custom"
    with pytest.raises(eitflow.InputError, match=f"differs in {expected_key};"):
        train_bundle(recipe, "tune", tmp_path, initial=open_bundle(initial))


def test_only_tuning_takes_an_initial_bundle(tmp_path):
    with pytest.raises(eitflow.InputError, match="no other takes one"):
        run_command("train", "star", "--budget", "quick", "--from", "star", "--out", tmp_path)


def test_stored_gradients_match_finite_differences_of_the_log_posterior():
    rng, simulator = np.random.default_rng(0), LatentSimulator("lognormal", build_forward_model())
    rows = create_task(read_recipe("lognormal").problem).simulate(8, rng)
    voltages, gradients = add_noise_with_gradients(rows, rng)

    def compute_log_posterior(latents):
        residuals = (simulator(latents) - voltages) / NOISE_SD
        return -(np.sum(residuals**2, axis=1) + np.sum(latents**2, axis=1)) / 2

    step = 0.02 * rng.standard_normal(gradients.shape)
    before, after = (compute_log_posterior(rows["latents"] + sign * step) for sign in (-1, 1))
    assert (after - before) / 2 == pytest.approx(np.sum(gradients * step, axis=1), abs=0.03)


def test_a_graph_that_differs_from_torch_is_not_written(model_directory, tmp_path, monkeypatch):
    bundle = open_bundle(model_directory / "custom")
    flow = export.load_flow(bundle)
    flow.step_count = 2
    monkeypatch.setattr(export, "load_flow", lambda _: flow)

    def read_stale_graph(module, *_):
        return bundle.read(f"{type(module).__name__.removesuffix('Graph').lower()}.onnx")

    monkeypatch.setattr(export, "to_onnx", read_stale_graph)
    with pytest.raises(eitflow.BundleError, match="differs from torch"):
        export.export_existing_bundle(bundle, tmp_path / "custom")
    assert not (tmp_path / "custom").exists()


def test_resumed_fit_equals_uninterrupted_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(fit, "CHECKPOINT_INTERVAL_SECONDS", 0)
    simulations = {"x": np.random.default_rng(0).normal(size=(100, 2))}

    def train_weights(checkpoint, max_batches):
        allowed = iter(range(max_batches))

        def generate_examples(rows, rng):
            if next(allowed, None) is None:
                raise KeyboardInterrupt
            return rows["x"] + rng.normal(size=rows["x"].shape), rows["x"]

        torch.manual_seed(0)
        flow = WhitenedFlow(WhitenedSpec(encoder_width=8, velocity_width=8), 2, 2)
        fit.fit_flow(
            flow,
            BatchDataset(simulations, generate_examples, 16, step_count=10, seed=0),
            Optimiser(),
            checkpoint,
        )
        return flow.state_dict()

    with pytest.raises(KeyboardInterrupt):
        train_weights(tmp_path / "interrupted.pt", max_batches=4)
    resumed = train_weights(tmp_path / "interrupted.pt", max_batches=6)
    torch.testing.assert_close(
        resumed, train_weights(tmp_path / "uninterrupted.pt", 10), rtol=0, atol=0
    )


def test_simulations_are_cached_and_extended(tmp_path):
    class CountingTask:
        shard_count = 0

        def simulate(self, count, rng):
            self.shard_count += 1
            return {"x": rng.normal(size=(2, count)).T}

    first, second = CountingTask(), CountingTask()
    initial = run_simulations(first, SHARD_SIZE + 1, seed=0, cache_directory=tmp_path)["x"]
    extended = run_simulations(second, 3 * SHARD_SIZE, seed=0, cache_directory=tmp_path)["x"]
    assert (first.shard_count, second.shard_count) == (2, 1)
    assert np.array_equal(initial, extended[: len(initial)])
    assert len(np.unique(extended)) == extended.size


def test_every_trained_model_kind_has_a_training_task():
    spec_classes = {kind.spec_class for kind in MODEL_KINDS if not kind.is_gaussian}
    kinds = {get_args(spec.model_fields["kind"].annotation)[0] for spec in spec_classes}
    assert set(TASK_CLASSES) == kinds | {"mesh_body"}


@pytest.mark.parametrize("name", SHIPPED_RECIPES)
def test_a_shipped_recipe_has_its_name_and_three_budgets(name):
    recipe = read_recipe(name)
    assert (recipe.name, set(recipe.budgets) - {"tune"}) == (name, {"quick", "cpu", "gpu"})


@pytest.mark.parametrize(
    ("old", "new", "expected_message"),
    [
        ("encoder_width", "encoder_wdith", "encoder_wdith"),
        ("batch = 512", "batch = -1", "budgets.quick.batch"),
        ('"star"', '"lognormal"', "symmetries"),
        ("symmetries = true", "gradients = true", "only for the lognormal"),
        ('"star"\nsymmetries', '"lognormal"\ngradients', "without bends"),
        ("bends = [6]", "bends = [6, 2]", "bends"),
        ('"custom"', '"../custom"', "name"),
        ("[problem]", "[problem", "line 3"),
    ],
)
def test_invalid_recipe_error_names_the_key(tmp_path, old, new, expected_message):
    (tmp_path / "invalid.toml").write_text(RECIPE.replace(old, new))
    with pytest.raises(eitflow.InputError, match=expected_message):
        read_recipe(str(tmp_path / "invalid.toml"))
