import subprocess
import sys

import numpy as np
import pytest

from eitflow import Client, InputError, NotFoundError, ServiceError, UnavailableError
from testing.processes import find_free_port


def test_posterior_matches_the_in_process_result(client, star, frames):
    options = {"samples": 200, "grid": 32, "seed": 3, "include": ["samples"]}
    remote, local = (
        client.posterior("star", frames[0], **options),
        star.posterior(frames[0], **options),
    )
    np.testing.assert_array_equal(remote.median, local.median)
    np.testing.assert_array_equal(remote.samples, local.samples)
    assert remote.area == local.area


def test_refine_forwards_its_options(client, frames):
    result = client.refine("star", frames[0], method="imh", proposals=200, samples=100)
    assert result.refinement.method == "imh"


def test_lists_models_and_rigs(client):
    assert "star" in [model["name"] for model in client.models()]
    assert "kit4" in [rig["name"] for rig in client.rigs()]


@pytest.mark.parametrize(
    ("model", "reading_count", "options", "error", "cause"),
    [
        ("star", 194, {}, InputError, "194"),
        ("star", 195, {"gird": 32}, InputError, "gird"),
        ("sun", 195, {}, NotFoundError, "sun"),
    ],
)
def test_invalid_request_names_its_cause(
    client, frames, model, reading_count, options, error, cause
):
    with pytest.raises(error, match=cause):
        client.posterior(model, frames[0, :reading_count], **options)


@pytest.mark.parametrize("name", ["..", "a/frames", "a?b", "a#b"])
def test_name_cannot_reach_another_route_or_stream(client, name):
    with pytest.raises((InputError, NotFoundError)):
        client.stream(name, "star")
    assert "a" not in [stream["id"] for stream in client.streams()]


def test_wrong_api_key_is_rejected(authenticated_gateway):
    with (
        Client(authenticated_gateway.url, api_key="wrong") as client,
        pytest.raises(ServiceError, match="key"),
    ):
        client.models()


def test_closed_client_raises(client):
    client.close()
    with pytest.raises(ServiceError, match="closed"):
        client.models()


def test_unreachable_service_raises_immediately():
    with (
        Client(f"127.0.0.1:{find_free_port()}") as client,
        pytest.raises(UnavailableError, match="eitflow serve"),
    ):
        client.stream("nowhere", "star")


@pytest.mark.parametrize("url", ["", "ftp://localhost", "http://localhost:port"])
def test_invalid_url_is_rejected_with_the_expected_format(url):
    with pytest.raises(InputError, match="http://HOST:PORT"):
        Client(url)


def test_proxy_is_not_used_for_loopback(client, frames, monkeypatch):
    for name in ("http_proxy", "https_proxy", "ws_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{find_free_port()}")
    monkeypatch.setenv("no_proxy", "")
    with Client(client.url, timeout=10) as direct, direct.stream("direct", "star") as stream:
        assert len(list(stream.map(frames[:1]))) == 1


def test_import_loads_no_numerical_library_except_numpy():
    program = "import sys; from eitflow import Client; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"torch", "numba", "scipy", "onnxruntime", "matplotlib"} & set(modules)
