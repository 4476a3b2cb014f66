import numpy as np
import pytest

from eitflow import Client
from eitflow_service.server import serve_in_background
from eitflow_service.settings import ServeSettings
from testing.service_client import ServiceTestClient


@pytest.fixture(scope="module")
def service():
    with serve_in_background(ServeSettings(port=0)) as url, ServiceTestClient(url) as client:
        yield client


def test_json_and_client_results_match_the_in_process_result(service, model):
    name, request = model.manifest.name, model.example | {"samples": 50, "seed": 3}
    expected = model.posterior(**request)
    response = service.post(f"/v1/problems/{name}/posterior", json=request).json()
    np.testing.assert_allclose(response["samples"], expected.samples, rtol=1e-4, atol=1e-5)
    assert {"quantiles", "predictive", "radius", "warnings", "timing_ms"} <= response.keys()
    with Client(service.url) as client:
        result = client.problem_posterior(name, **request)
    np.testing.assert_allclose(result.predictive.high, expected.predictive.high, 1e-4, 1e-5)
    assert service.get_metric("eitflow_results_total", model=name) >= 2


def test_refinement_requires_a_likelihood(service, model):
    name, request = model.manifest.name, model.example | {"method": "imh", "proposals": 400}
    response = service.post(f"/v1/problems/{name}/refine", json=request)
    if name == "lotka-volterra":
        assert response.status_code == 422
        assert "likelihood" in response.json()["detail"]
    else:
        assert response.json()["refinement"]["acceptance"] > 0.1


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("problems/star", {"observation": [1]}, "/v1/eit/star/posterior"),
        ("eit/seir", {"voltages": [1]}, "/v1/problems/seir/posterior"),
        ("problems/elliptic", {"observation": [1, 2, 3]}, "expects 2"),
    ],
)
def test_mismatched_request_error_names_the_remedy(service, path, body, cause):
    response = service.post(f"/v1/{path}/posterior", json=body)
    assert response.status_code == 422
    assert cause in response.json()["detail"]
