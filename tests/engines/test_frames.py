"""Complete frames on the GPU, singly and in batches."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from eitflow import EngineError, Model
from eitflow.eit.imaging import gpu_raster
from eitflow.eit.spec import EitSpec
from eitflow.pipeline.catalog import Catalog
from eitflow.runtime.gpu.batcher import BatchingExecutor
from eitflow.schemas.requests import Setup
from testing.gpu_checks import compute_frame_error, compute_result_error
from testing.processes import wait_until
from testing.workloads import get_workload

EIT_BUNDLES = {
    bundle.manifest.name: bundle
    for bundle in Catalog().trained_bundles
    if isinstance(bundle.manifest.recipe.problem, EitSpec)
}


@pytest.mark.parametrize("name", EIT_BUNDLES)
def test_images_match_the_cpu(gpu_fixture, name, monkeypatch):
    monkeypatch.setattr(gpu_raster, "_TILE_PIXEL_COUNT", 150)  # The grid then has several tiles.
    model = gpu_fixture.open_model(EIT_BUNDLES[name], gpu_fixture.engine_names[0])
    assert compute_frame_error(EIT_BUNDLES[name], model, samples=100, grid=19) < 1


def test_first_frame_detects_incorrect_images(gpu_fixture, monkeypatch):
    reduce_statistics = gpu_raster.GpuRasterizer.reduce_statistics
    monkeypatch.setattr(
        gpu_raster.GpuRasterizer,
        "reduce_statistics",
        lambda self, reduce_pixels, parameters: reduce_statistics(self, reduce_pixels, -parameters),
    )
    bundle = EIT_BUNDLES["tank16"]
    model = gpu_fixture.open_model(bundle, gpu_fixture.engine_names[0])
    with pytest.raises(EngineError, match="images differ from the CPU's"):
        compute_frame_error(bundle, model, samples=100, grid=16)


def submit_concurrently(executor, calls):
    """Block the thread of `executor` until all `calls` are queued, and return their futures."""
    blocked, released = threading.Event(), threading.Event()
    with ThreadPoolExecutor(len(calls) + 1) as pool:
        pool.submit(executor.run, lambda: (blocked.set(), released.wait(60)))
        blocked.wait(60)
        futures = []
        for call in calls:
            futures.append(pool.submit(call))
            wait_until(lambda: len(executor._queue) == len(futures))
        released.set()
    return futures


def test_queued_frames_of_different_streams_share_a_batch(gpu_fixture, monkeypatch):
    workload, batch_sizes = get_workload("tank16"), []
    model = gpu_fixture.open_model(EIT_BUNDLES["tank16"], gpu_fixture.engine_names[0])
    setups = [{"grid": 16}, {"grid": 24, "include": ("samples",)}, {"grid": 16}, {"seed": 1}]
    sessions = [model.create_session(Setup(**workload.options, **s, samples=100)) for s in setups]
    calls = [
        partial(session.sample_posterior, frame)
        for session, frame in zip(sessions, workload.frames, strict=False)
    ]
    unbatched = [call() for call in calls]
    sample_frames = model.engine.sample_frames

    def record_batch_size(features, noise):
        batch_sizes.append(len(features))
        return sample_frames(features, noise)

    monkeypatch.setattr(model.engine, "sample_frames", record_batch_size)
    futures = submit_concurrently(gpu_fixture.gpu, calls)

    assert max(batch_sizes) == 3
    for future, expected in zip(futures, unbatched, strict=True):
        assert compute_result_error(future.result(), expected) < 0.1
    assert compute_result_error(unbatched[0], unbatched[2]) > 1


def test_batch_size_is_bounded_and_errors_are_isolated():
    executor, batch_sizes = BatchingExecutor(), []

    def invert_numbers(numbers):
        batch_sizes.append(len(numbers))
        return [1 / number for number in numbers]

    submit = partial(executor.submit_batched, invert_numbers, max_batch_size=3)
    calls = [partial(submit, number) for number in (1, 0, 2, 4, 5)]
    first, failed, *rest = submit_concurrently(executor, calls)
    assert [future.result() for future in (first, *rest)] == [1, 0.5, 0.25, 0.2]
    assert isinstance(failed.exception(), ZeroDivisionError)
    assert max(batch_sizes) == 3


def test_refinement_acceptance_matches_the_cpu(gpu_fixture, benchmark_data):
    frame, bundle = benchmark_data["star"]["voltages"][0], EIT_BUNDLES["star"]
    models = gpu_fixture.open_model(bundle, gpu_fixture.engine_names[-1]), Model(bundle, "cpu")
    options = {"samples": 50, "grid": 16, "method": "imh", "proposals": 100}
    actual, expected = (m.refine(frame, **options, max_seconds=120).refinement for m in models)
    assert actual.forward_solves == 100
    np.testing.assert_allclose(actual.acceptance, expected.acceptance, atol=0.01)
