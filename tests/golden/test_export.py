"""Released weights load into the torch flow, and `eitflow export` writes the released format."""

import json
import shutil
import tomllib

import numpy as np
import onnxruntime
import pytest

# Between them, these have every kind of layer in a released bundle.
BUNDLE_PATHS = {
    "star": "models/eitflow_models/star",  # full Gaussian head, coupling layers, symmetry
    "nonlinear": "models/eitflow_models/nonlinear",  # attention over the observation's rows
    "released": "tests/engines/released",  # diagonal head, written by release 0.1
}


def run_graph(path, manifest):
    """Return the outputs of an ONNX graph by name, for fixed inputs."""
    rng = np.random.default_rng(0)
    feeds = {
        "features": 0.5 * rng.standard_normal((1, manifest["features"]), np.float32),
        "noise": 0.5 * rng.standard_normal((16, manifest["dimension"]), np.float32),
    }
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feeds), strict=True))


@pytest.mark.parametrize("name", BUNDLE_PATHS)
def test_export(name, release_directory, run_command, tmp_path, assert_released):
    source = shutil.copytree(release_directory / BUNDLE_PATHS[name], tmp_path / "source")
    manifest = json.loads((source / "manifest.json").read_text())
    recipe_path = release_directory / "training/eitflow_training/recipes" / f"{name}.toml"
    if recipe_path.exists():
        # The TOML file omits default values, so the exported manifest shows the current defaults.
        manifest["recipe"] = tomllib.loads(recipe_path.read_text())
        (source / "manifest.json").write_text(json.dumps(manifest))

    run_command("export", name, "--models", source, "--out", tmp_path / "output")

    exported = tmp_path / "output" / name
    for graph in sorted({"sampler.onnx", "density.onnx"} & manifest["files"].keys()):
        outputs = run_graph(exported / graph, manifest)
        for output_name, expected in run_graph(source / graph, manifest).items():
            np.testing.assert_allclose(outputs[output_name], expected, rtol=2e-3, atol=2e-3)
    exported_manifest = json.loads((exported / "manifest.json").read_text())
    assert_released(exported_manifest, type_only=["files"], tolerance=0)
