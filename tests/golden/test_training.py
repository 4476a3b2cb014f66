"""Released recipes still parse, and `eitflow train` finds the caches of a released run."""

import json
import re
import tomllib

import pytest
import torch
from safetensors.numpy import load_file

from tests.golden.polling import wait_until

RECIPE_DIRECTORY = "training/eitflow_training/recipes"
# Between them, these have every class of section. The cache key covers every key of [problem],
# defaults included.
CACHED_RECIPES = {
    "absolute": f"{RECIPE_DIRECTORY}/star.toml",
    "tank": f"{RECIPE_DIRECTORY}/tank16.toml",
    "body": "examples/bowl8.toml",
    "chest": f"{RECIPE_DIRECTORY}/lungs16.toml",
    "simulator": f"{RECIPE_DIRECTORY}/nonlinear.toml",
}
OWN_PROBLEM = """
import numpy as np

prior = {"shift": {"uniform": [-1, 1], "count": 2}, "scale": {"normal": [0, 0.3], "log": True}}
exchangeable = True
recipe = {
    "name": "tiny",
    "network": {"encoder_width": 4, "velocity_width": 4, "velocity_blocks": 1, "steps": 1},
    "budgets": {"quick": {"simulations": 1000, "examples": 1024, "test_frames": 2}},
}


def simulate(parameters, rng):
    return rng.normal(parameters[:, None, :2], parameters[:, None, 2:], (len(parameters), 3, 2))
"""
PLAIN_RECIPE = """
name = "tiny"
network = { kind = "plain", width = 4, layers = 2, steps = 1 }
budgets.quick = { simulations = 1000, examples = 1024, test_frames = 2, test_proposals = 100 }

[problem]
kind = "simulator"
simulator = "elliptic"
prior = { u1 = { normal = [0, 1] }, u2 = { uniform = [90, 110] } }
rows = 2
observed = ["p"]
noise = 0.1
"""


def test_released_recipes_parse(release_directory, run_command, tmp_path):
    """A manifest embeds its recipe, so one `eitflow models` validates all of them."""
    paths = [*release_directory.glob(f"{RECIPE_DIRECTORY}/*.toml")]
    paths.append(release_directory / "examples" / "bowl8.toml")
    for path in paths:
        recipe = tomllib.loads(path.read_text()) | {"name": f"recipe-{path.stem}"}
        manifest = {"recipe": recipe, "budget": "cpu", "features": 1, "dimension": 1, "files": {}}
        (tmp_path / path.stem).mkdir()
        (tmp_path / path.stem / "manifest.json").write_text(json.dumps(manifest))
    listed_words = run_command("models", "--models", tmp_path).split()
    assert len(paths) == 15
    assert {f"recipe-{path.stem}" for path in paths} <= set(listed_words)


@pytest.mark.parametrize("kind", CACHED_RECIPES)
def test_simulation_cache_key(kind, release_directory, start_command, tmp_path, assert_released):
    recipe_path = tmp_path / "recipe.toml"
    recipe_text = (release_directory / CACHED_RECIPES[kind]).read_text()
    if kind in ("tank", "body", "chest"):
        # The coarsest mesh shortens the wait for the first shard.
        recipe_text = re.sub(r"(?m)^mesh_refinement = .*", "", recipe_text)
        recipe_text = recipe_text.replace("[problem]", "[problem]\nmesh_refinement = 0.5")
    recipe_path.write_text(recipe_text)
    with start_command("train", recipe_path, "--budget", "quick", "--out", tmp_path) as process:

        def find_shard():
            assert process.poll() is None, process.stdout.read()
            return next(tmp_path.glob(".work/*/*/000000000.safetensors"), None)

        shard_path = wait_until(find_shard)
    shard = {"path": shard_path.relative_to(tmp_path).as_posix(), "arrays": load_file(shard_path)}
    assert_released(shard, type_only=["arrays"])


@pytest.mark.parametrize("file_name", ["own_problem.py", "plain.toml"])
def test_training_outputs(file_name, run_command, tmp_path, assert_released):
    recipe_path, output_directory = tmp_path / file_name, tmp_path / "runs"
    recipe_path.write_text(OWN_PROBLEM if file_name.endswith(".py") else PLAIN_RECIPE)
    run_command("train", recipe_path, "--budget", "quick", "--out", output_directory)
    paths = sorted(path for path in output_directory.rglob("*") if path.is_file())
    bundle_directory = output_directory / "tiny"
    (checkpoint_path,) = output_directory.rglob("*.pt")
    checkpoint = torch.load(checkpoint_path, weights_only=True)
    outputs = {
        "paths": {path.relative_to(output_directory).as_posix(): True for path in paths},
        "checkpoint": {"done": checkpoint["done"], "part_count": len(checkpoint["parts"])},
        "manifest": json.loads((bundle_directory / "manifest.json").read_text()),
        "weights": load_file(bundle_directory / "weights.safetensors"),
        "constants": load_file(bundle_directory / "constants.safetensors"),
    }
    for key in ("weights", "constants"):
        outputs[key] = dict(sorted(outputs[key].items()))
    assert_released(outputs, type_only=["files", "scores", "weights", "constants"], tolerance=0)
