"""Every engine reproduces the CPU's results, or raises an error that explains why it cannot run."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import eitflow
from eitflow.bundles import Bundle
from eitflow.bundles.bundle import BATCH
from eitflow.inference.engines import (
    GpuEngine,
    build_tensorrt_cache,
    open_engine,
    selection,
    tensorrt,
)
from eitflow.inference.engines.onnx_cuda import open_cuda_engine
from eitflow.pipeline.catalog import Catalog, open_bundle
from eitflow.runtime.gpu import find_gpu
from testing.gpu_checks import compute_frame_error, compute_network_errors

BUNDLES = {bundle.manifest.name: bundle for bundle in Catalog().trained_bundles}
RELEASE_0_1_BUNDLE = open_bundle(Path(__file__).with_name("released"))
SMALL_DENSITY_MODELS = {"star", "elliptic", "seir"}
"""On the fake GPU, one replay of another model's density graph takes seconds."""

without_gpu = pytest.mark.skipif(find_gpu() is not None, reason="this machine has a GPU")


@pytest.fixture
def fake_gpu_selected(fake_gpu, monkeypatch):
    for function_name in ("find_gpu", "require_gpu"):
        monkeypatch.setattr(selection, function_name, lambda: fake_gpu)
    open_torch = lambda gpu, bundle: gpu.open_engine(bundle, "torch")  # noqa: E731
    monkeypatch.setitem(selection._GPU_ENGINES, "torch", open_torch)


@pytest.mark.parametrize("name", BUNDLES)
def test_every_engine_matches_the_cpu(gpu_fixture, name):
    bundle, include_density = BUNDLES[name], gpu_fixture.is_real or name in SMALL_DENSITY_MODELS
    for engine_name in gpu_fixture.engine_names:
        engine = gpu_fixture.open_engine(bundle, engine_name)
        errors = compute_network_errors(bundle, engine, include_density=include_density)
        assert np.max(list(errors.values())) < 1, (engine_name, errors)


@without_gpu
@pytest.mark.parametrize("name", ["cuda", "tensorrt", "torch"])
def test_gpu_engine_raises_without_a_gpu(name):
    with pytest.raises(eitflow.EngineError, match=f"the {name} engine cannot run.*NVIDIA GPU"):
        eitflow.load("star", engine=name)


def test_unknown_engine_is_rejected():
    with pytest.raises(eitflow.InputError, match="choose auto, cpu"):
        eitflow.load("star", engine="gpu")


@without_gpu
def test_tensorrt_build_raises_without_a_gpu():
    with pytest.raises(eitflow.EngineError, match="NVIDIA GPU"):
        build_tensorrt_cache(BUNDLES["star"])


@pytest.mark.filterwarnings("ignore:skipping the cuda engine")
def test_auto_selects_a_gpu_engine_only_if_there_is_a_gpu(gpu_fixture):
    expected = gpu_fixture.engine_names if gpu_fixture.is_real else ["cpu"]
    assert eitflow.load("star").engine.name == expected[0]


@pytest.mark.usefixtures("fake_gpu_selected")
def test_auto_warns_once_about_a_missing_cuda_provider(monkeypatch):
    monkeypatch.setattr(selection, "has_provider", lambda _: False)
    open_engine(BUNDLES["elliptic"], "torch")  # An import would reset the warning registry.
    with warnings.catch_warnings(record=True, action="default") as caught:
        assert {open_engine(BUNDLES[name]).name for name in ("elliptic", "nonlinear")} == {"torch"}
    (warning,) = caught
    assert "onnxruntime-gpu" in str(warning.message)


@pytest.mark.usefixtures("fake_gpu_selected")
def test_auto_warns_about_an_engine_that_fails(monkeypatch):
    monkeypatch.setattr(selection, "has_provider", lambda _: True)
    with pytest.warns(UserWarning, match="cuda engine cannot run here.*eitflow export"):
        assert open_engine(RELEASE_0_1_BUNDLE).name == "torch"


def test_engine_with_incorrect_samples_does_not_open(fake_gpu):
    def capture_identity(graph_name, features, noise):
        return lambda: [noise]

    with pytest.raises(eitflow.EngineError, match="differ from the CPU's"):
        GpuEngine("cuda", fake_gpu, BUNDLES["elliptic"], capture_identity)


def test_bundle_without_a_batch_graph_runs_one_frame_at_a_time(fake_gpu):
    manifest, directory = BUNDLES["levelset"].manifest, BUNDLES["levelset"].directory
    files = {name: digest for name, digest in manifest.files.items() if name != BATCH}
    bundle = Bundle(directory, manifest.model_copy(update={"files": files}))
    model = eitflow.Model(bundle, fake_gpu.open_engine(bundle))
    assert model.engine.max_frame_count == 1
    assert compute_frame_error(bundle, model, samples=100, grid=16) < 1


def test_release_0_1_bundle_runs_on_torch_and_cpu_but_not_on_cuda(gpu_fixture):
    engine = gpu_fixture.open_engine(RELEASE_0_1_BUNDLE, "torch")
    assert compute_network_errors(RELEASE_0_1_BUNDLE, engine)["samples"] < 1
    with pytest.raises(eitflow.EngineError, match="eitflow export released"):
        open_cuda_engine(gpu_fixture.gpu, RELEASE_0_1_BUNDLE)


def test_tensorrt_cache_contains_only_verified_engines(fake_gpu, monkeypatch, tmp_path):
    def create_engine(should_fail, gpu, bundle, directory):
        (directory / "sampler.engine").touch()
        if should_fail:
            raise eitflow.EngineError("its samples differ")

    bundle = BUNDLES["star"]
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(tensorrt, "version", lambda _: "10.16")
    monkeypatch.setattr(tensorrt, "_create_engine", partial(create_engine, True))
    with pytest.raises(eitflow.EngineError, match="differ"):
        tensorrt.build_cache(fake_gpu, bundle)
    with pytest.raises(eitflow.EngineError, match="eitflow export star --tensorrt"):
        tensorrt.open_tensorrt_engine(fake_gpu, bundle)

    monkeypatch.setattr(tensorrt, "_create_engine", partial(create_engine, False))
    assert list(tmp_path.rglob("*.engine")) == []
    assert (tensorrt.build_cache(fake_gpu, bundle) / "sampler.engine").exists()
    assert tensorrt.is_cached(fake_gpu, bundle)
    assert not tensorrt.is_cached(fake_gpu, BUNDLES["levelset"])
    monkeypatch.setattr(tensorrt, "version", lambda _: "10.17")
    assert not tensorrt.is_cached(fake_gpu, bundle)
