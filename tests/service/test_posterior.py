"""The one-shot routes, with the shipped models."""

import numpy as np
import pytest

from eitflow import Result
from eitflow.rigs import PRESETS
from eitflow.schemas import wire


@pytest.mark.parametrize("encoding", ["json", "msgpack"])
def test_matches_the_python_api(service, star, frames, encoding):
    options = {"samples": 200, "grid": 32, "seed": 3, "include": ["samples"]}
    media_type = f"application/{encoding}"
    response = service.post(
        "/v1/eit/star/posterior",
        content=getattr(wire, f"to_{encoding}")({"voltages": frames[0], **options}),
        headers={"Content-Type": media_type, "Accept": media_type},
    )
    assert response.headers["content-type"] == media_type
    served = Result(**getattr(wire, f"from_{encoding}")(response.content))
    local = star.posterior(frames[0], **options)
    np.testing.assert_array_equal(served.mean, local.mean)
    np.testing.assert_array_equal(served.samples, local.samples)
    assert (served.area, served.model) == (local.area, local.model)


def test_accepts_a_rig_as_matrices(service, tank16, frames):
    pairs = np.eye(16) - np.roll(np.eye(16), 1, axis=1)
    undriven = [(m - d + 1) % 16 > 2 for d in range(15) for m in range(16)]
    voltages, reference = np.full((2, 240), np.nan)
    voltages[undriven], reference[undriven] = frames[:2]
    rig = {"drive": pairs[:15], "measure": pairs, "first_electrode_deg": 0, "clockwise": False}
    options = {"rig": rig, "reference": reference, "samples": 50}
    served = Result(**service.post_posterior("tank16", voltages, **options).json())
    np.testing.assert_array_equal(served.mean, tank16.posterior(voltages, **options).mean)
    assert not served.layout.clockwise


@pytest.mark.parametrize(
    ("model", "overrides", "status", "cause"),
    [
        ("star", {"voltages": [0.1] * 208}, 422, "208 readings"),
        ("star", {"voltages": ["high"] * 195}, 422, "text"),
        ("star", {"voltages": [1e300] * 195}, 422, "infinite"),
        ("star", {"voltages": [None] * 195}, 422, "missing"),
        ("star", {"sample": 10}, 422, "unknown field 'sample'"),
        ("star", {"grid": 257}, 422, "256"),
        ("star", {"rig": "kit5"}, 422, "unknown rig 'kit5'"),
        ("tank16", {}, 422, "reference"),
        ("moon", {}, 404, "unknown model 'moon'"),
        ("star", {"voltages": [0.123456789] * 400_000}, 413, "4 MB"),
    ],
)
def test_invalid_input_returns_a_problem_that_names_the_cause(
    service, frames, model, overrides, status, cause
):
    response = service.post_posterior(model, **{"voltages": frames[0], **overrides})
    assert response.headers["content-type"] == "application/problem+json"
    assert response.status_code == response.json()["status"] == status
    assert cause in response.json()["detail"]
    assert service.post_posterior("star", frames[0], samples=2, grid=8).is_success


@pytest.mark.parametrize(
    ("content", "status", "cause"),
    [
        (b'{"voltages": [Infinity]}', 422, "Infinity"),
        (b"[1, 2]", 422, "an object"),
        (b"[" * 100_000, 422, "not valid JSON"),
        (b"", 422, "voltages"),
        (iter([b" " * 2**20] * 5), 413, "4 MB"),
    ],
    ids=["infinity", "list", "nested", "empty", "chunked"],
)
def test_malformed_body_is_rejected(service, content, status, cause):
    response = service.post("/v1/eit/star/posterior", content=content)
    assert response.status_code == status
    assert cause in response.json()["detail"]


def test_refines_a_frame_and_records_its_acceptance(service, frames):
    result = service.post_posterior("star", frames[0], "refine", method="imh", proposals=200).json()
    assert result["refinement"]["method"] == "imh"
    assert service.get_metric("eitflow_imh_acceptance_count", model="star") >= 1


def test_model_without_a_likelihood_cannot_be_refined(service, frames):
    response = service.post_posterior("tank16", frames[0], "refine", reference=frames[1])
    assert response.status_code == 422
    assert "no likelihood" in response.json()["detail"]


def test_lists_the_models_and_rigs(service, star):
    models = {model["name"]: model for model in service.get("/v1/models").json()["models"]}
    assert models["star"]["hash"] == star.manifest.hash
    assert models["star"]["scores"] == star.manifest.scores
    assert [rig["name"] for rig in service.get("/v1/rigs").json()["rigs"]] == list(PRESETS)


def test_metrics_cover_every_stage_and_name_the_engine_and_broker(service, frames):
    assert service.post_posterior("star", 3 * frames[0]).json()["warnings"]
    for stage in ("admission", "queue", "summary", "sampling", "images", "delivery"):
        assert service.get_metric("eitflow_stage_seconds_count", stage=stage, model="star") > 0
    assert service.get_metric("eitflow_warnings_total", code="outside_prior") > 0
    assert service.get_metric("eitflow_workers", engine="cpu") == 1
    assert service.get_metric("eitflow_broker_info", broker="memory", durable="false") == 1
    assert service.get("/readyz").json()["broker"] == "memory"
