"""A flow for a 3D body, trained from the recipe of its Gaussian model."""

import shutil

import meshio
import numpy as np
import pytest

import eitflow
from eitflow import Client, InputError
from eitflow.eit.body.meshed_body import build_body
from eitflow.pipeline.recipe_file import read_recipe_file
from eitflow.pipeline.registry import parse_recipe
from eitflow_service.server import serve_in_background
from eitflow_service.settings import ServeSettings
from eitflow_training.train import train_bundle
from testing.measured_bodies import RECIPE_DIRECTORY

PAIL = RECIPE_DIRECTORY / "pail.toml"
RIG = "eidors"
SMALL_RUN = {
    "name": "pail",
    "network": {"kind": "whitened", "encoder_width": 64, "velocity_width": 16},
    "budgets": {"quick": {"simulations": 4096, "examples": 40_000, "batch": 256, "test_frames": 8}},
}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """Trained on a mesh file, which is then deleted."""
    directory, spec = tmp_path_factory.mktemp("mesh"), read_recipe_file(PAIL).problem
    body = build_body(spec, 0.7)
    nodes, mesh = body.center + body.radius * body.mesh.nodes, body.mesh
    tags = [np.full(len(facets), i + 1) for i, facets in enumerate(mesh.electrode_facets)]
    cells = [("tetra", mesh.cells), ("triangle", np.concatenate(mesh.electrode_facets))]
    cell_data = {"electrode": [np.zeros(len(mesh.cells), int), np.concatenate(tags)]}
    meshio.Mesh(nodes, cells, cell_data=cell_data).write(directory / "pail.vtu")
    problem = {"kind": "body", "mesh": str(directory / "pail.vtu"), "electrodes": 16, "modes": 64}
    recipe = parse_recipe(SMALL_RUN | {"problem": problem | {"protocols": 4}})
    trained = train_bundle(recipe, "quick", tmp_path_factory.mktemp("models"))
    shutil.rmtree(directory)
    return trained


def simulate_ball(center):
    def compute_conductivity(points):
        is_ball = np.linalg.norm(points - center, axis=1) < 4
        return [np.ones(len(points)), np.where(is_ball, 0.01, 1)]

    reference, voltages = eitflow.simulate(PAIL, RIG, compute_conductivity)
    return {"voltages": voltages, "reference": reference, "rig": RIG, "grid": 20, "samples": 200}


@pytest.mark.parametrize("center", [(7, 0, 10), (-4, 6, 20)])
def test_flow_locates_a_ball(bundle, center):
    result = eitflow.load("pail", models=bundle.directory.parent).posterior(**simulate_ball(center))
    ball = result.objects[0]
    assert ball.kind == "resistive"
    assert np.linalg.norm(np.subtract([ball.centroid[a].median for a in "xyz"], center)) < 3
    voxel = result.to_xarray().sel(dict(zip("xyz", center, strict=True)), method="nearest")
    assert voxel["low"] < voxel["median"] < voxel["high"] < 0


def test_common_factor_is_reported_as_drift(bundle):
    request = simulate_ball((7, 0, 10))
    request["voltages"] = 1.5 * request["voltages"]
    result = eitflow.load("pail", models=bundle.directory.parent).posterior(**request)
    assert [warning.code for warning in result.warnings] == ["background_changed"]


def test_served_volume_equals_the_local_one(bundle):
    request, models = simulate_ball((7, 0, 10)), bundle.directory.parent
    local = eitflow.load("pail", models=models).posterior(**request)
    settings = ServeSettings(port=0, refiners=0, models=models)
    with serve_in_background(settings) as url, Client(url) as client:
        served = client.posterior("pail", **request)
    assert served.median.shape == (20, 20, 20)
    np.testing.assert_allclose(served.median, local.median, atol=1e-4)


def test_scores_include_the_gaussian_baseline(bundle):
    scores = bundle.manifest.scores
    assert 0 < scores["image_error"] < 1
    assert 0 < scores["gaussian_image_error"] < 1


@pytest.mark.parametrize(
    ("keys", "message"), [({"electrodes": 6}, "a flow needs 8 to 32"), ({"belt": True}, "belt")]
)
def test_unsupported_body_is_refused_before_training(tmp_path, keys, message):
    problem = {"kind": "body", "radius": 5, "height": 5, "electrodes": 8, "electrode_width": 1}
    with pytest.raises(InputError, match=message):
        train_bundle(parse_recipe({"name": "cup", "problem": problem | keys}), "quick", tmp_path)
