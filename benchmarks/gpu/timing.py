"""Latencies and throughputs on the GPU, of the `star` model by default."""

import asyncio
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np

from benchmarks.gpu.config import WORKER_THREAD_COUNT, GpuBenchmarkConfig
from benchmarks.measurement import measure_median_ms
from benchmarks.service_load import measure_total_rate, run_service
from eitflow import Model
from eitflow.eit.absolute.forward import build_forward_model
from eitflow.eit.absolute.gpu import GpuSimulator
from eitflow.eit.absolute.star import StarPrior
from eitflow.pipeline.catalog import Catalog
from eitflow.runtime.gpu import Gpu
from eitflow.runtime.threads import get_core_count, limit_blas_threads
from eitflow.schemas.requests import RefineOptions, Setup
from testing.gpu_fixture import GpuFixture
from testing.processes import WorkerProcess
from testing.workloads import get_workload


def measure_frame_ms(
    model: Model, config: GpuBenchmarkConfig, workload_name: str = "star"
) -> float:
    """Return the median time from a frame's readings to its result on the host."""
    workload = get_workload(workload_name)
    session = model.create_session(Setup(**workload.options | config.image_options))
    return measure_median_ms(session.sample_posterior, workload.frames, config.seconds)


def measure_paper_ms(
    fixture: GpuFixture, engine_name: str, config: GpuBenchmarkConfig
) -> Iterator[float]:
    """Yield the frame time of the paper's network in eager torch, and then on `engine_name`.

    Both use eitflow's image statistics.
    """
    from benchmarks.peers import paper
    from eitflow.inference.engines.torch_cuda import open_torch_engine

    bundle = Catalog(paper.TRAINED_DIRECTORY / paper.NAME)[paper.NAME]
    yield measure_frame_ms(
        Model(bundle, open_torch_engine(fixture.gpu, bundle, eager=True)), config
    )
    yield measure_frame_ms(fixture.open_model(bundle, engine_name), config)


def measure_refinement_ms(model: Model, config: GpuBenchmarkConfig) -> float:
    """Return the median time of an IMH refinement with `config.proposal_count` proposals."""
    session = model.create_session(Setup(**config.image_options))
    options = RefineOptions(method="imh", proposals=config.proposal_count, max_seconds=120)

    def refine_frame(frame: np.ndarray) -> None:
        refinement = session.refine_posterior(frame, options).refinement
        assert refinement.forward_solves == config.proposal_count

    return measure_median_ms(refine_frame, get_workload("star").frames, config.seconds)


def measure_simulation_rate(gpu: Gpu, config: GpuBenchmarkConfig) -> float:
    """Return simulations per second, from prior samples to readings on the host."""
    simulator = GpuSimulator(gpu, "star", build_forward_model())

    def simulate_shard(seed: int) -> int:
        shape = config.shard_size, StarPrior.dimension
        return len(simulator(np.random.default_rng(seed).standard_normal(shape, np.float32)))

    with limit_blas_threads(), ThreadPoolExecutor(get_core_count()) as pool:
        list(pool.map(simulate_shard, range(get_core_count())))
        start = time.perf_counter()
        simulation_count = sum(pool.map(simulate_shard, range(config.shard_count)))
        return simulation_count / (time.perf_counter() - start)


def measure_stream_rate(engine_name: str, config: GpuBenchmarkConfig) -> float:
    """Return frames per second, websocket to websocket, through one gateway and a durable Redis."""
    settings = {"engine": engine_name, "threads": WORKER_THREAD_COUNT}
    with run_service("redis", **settings) as service, ExitStack() as stack:
        redis_url = service.processes[-1].url
        workers = [
            WorkerProcess(redis=redis_url, **settings) for _ in range(1, config.worker_count)
        ]
        for worker in workers:  # Each takes seconds to start, so they start in parallel.
            worker.spawn()
            stack.push(worker)
        for worker in workers:
            worker.wait_for(worker.is_up)
        frames, options = get_workload("star").frames, config.image_options
        with service.open_streams(config.stream_count, model="star", **options) as stream_ids:
            return asyncio.run(
                measure_total_rate(service, stream_ids, frames, window=16, seconds=config.seconds)
            )
