import json
import shutil
import subprocess
import sys

import pytest

import eitflow
from eitflow.pipeline.catalog import SHIPPED_DIRECTORY, Catalog
from eitflow_training.recipes import read_recipe


@pytest.fixture
def bundle_directory(tmp_path):
    return shutil.copytree(SHIPPED_DIRECTORY / "star", tmp_path / "star")


def edit_manifest(directory, **changes):
    path = directory / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    "bundle", Catalog().trained_bundles, ids=lambda bundle: bundle.manifest.name
)
def test_a_shipped_bundle_is_complete_scored_and_matches_its_recipe(bundle):
    manifest = bundle.manifest
    assert {path.name for path in bundle.directory.iterdir()} == {"manifest.json", *manifest.files}
    assert all(bundle.read(name) for name in manifest.files)
    assert manifest.recipe == read_recipe(manifest.name)
    assert manifest.budget != "quick"
    assert manifest.scores


@pytest.mark.parametrize(
    "bundle", Catalog().trained_bundles, ids=lambda bundle: bundle.manifest.name
)
def test_a_shipped_bundle_has_calibrated_intervals_and_few_false_alarms(bundle):
    scores = bundle.manifest.scores
    assert 0.86 <= scores.get("area_coverage_90", scores.get("coverage_90")) <= 0.94
    assert scores["poor_fit_rate"] < 0.02
    assert getattr(bundle.manifest.recipe.problem, "widening", 1) == 1


@pytest.mark.parametrize(
    "bundle", Catalog().trained_bundles, ids=lambda bundle: bundle.manifest.name
)
def test_a_shipped_bundle_covers_every_stratum(bundle):
    assert bundle.manifest.scores["worst_stratum_coverage_90"] >= 0.8


def test_the_shipped_bundles_stay_under_40_mb():
    assert sum(path.stat().st_size for path in SHIPPED_DIRECTORY.glob("*/*")) < 40e6


@pytest.mark.parametrize("name", ["weights.safetensors", "constants.safetensors", "sampler.onnx"])
def test_a_changed_file_is_rejected(bundle_directory, name):
    with (bundle_directory / name).open("ab") as file:
        file.write(b"\0")
    with pytest.raises(eitflow.BundleError, match=f"{name} is missing or does not match"):
        eitflow.load("star", models=bundle_directory.parent)


@pytest.mark.parametrize(
    ("changes", "expected_key"),
    [({"format": 2}, "format"), ({"files": {"../a.onnx": "0"}}, "files")],
)
def test_an_incompatible_manifest_is_rejected(bundle_directory, changes, expected_key):
    edit_manifest(bundle_directory, **changes)
    with pytest.raises(eitflow.BundleError, match=expected_key):
        Catalog(bundle_directory)


def test_user_bundles_take_precedence_over_shipped_ones(bundle_directory):
    assert Catalog(bundle_directory.parent)["star"].directory == bundle_directory


def test_an_empty_directory_and_an_unknown_name_are_named(tmp_path):
    with pytest.raises(eitflow.BundleError, match="no bundle in"):
        Catalog(tmp_path)
    with pytest.raises(eitflow.NotFoundError, match=r"unknown model 'stra'.*star"):
        eitflow.load("stra")


def test_an_engine_that_cannot_run_is_an_error(star):
    if star.engine.name == "cuda":
        pytest.skip("this machine has a GPU")
    with pytest.raises(eitflow.EngineError, match="cannot run here"):
        eitflow.load("star", engine="cuda")


def test_imaging_and_refining_need_no_torch():
    script = (
        "import sys, eitflow; eitflow.load('star').warm_up(refinement=True);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
