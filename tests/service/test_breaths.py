"""A stream detects the same breaths as the Python API, whichever gateways receive its frames."""

import asyncio
import itertools

import numpy as np
import pytest

import eitflow
from eitflow import Client
from eitflow.eit.breathing.phantom import RIG, breathing_chest
from eitflow.pipeline.catalog import Catalog
from eitflow.pipeline.processors.chain import create_processor_chain
from eitflow.pipeline.processors.protocol import StreamFrame
from eitflow.pipeline.recording import Recording
from eitflow.pipeline.reference import iter_inspirations
from eitflow.schemas import wire
from eitflow_service.brokers.memory import MemoryBroker
from eitflow_service.brokers.protocol import AppendResult, CompletedJob
from eitflow_service.brokers.redis import RedisBroker
from eitflow_service.gateway.gateway import Gateway
from eitflow_service.gateway.schemas import FrameRequest, StreamRequest
from eitflow_service.jobs import JobPayload
from eitflow_service.server import serve_in_background
from eitflow_service.settings import ServeSettings
from testing.peep_trials import FRAME_RATE, PeepTrial
from testing.processes import RedisProcess


@pytest.fixture(scope="module")
def chest_frames():
    return breathing_chest(breaths=4, period=20)


@pytest.fixture(params=["memory", "redis"])
async def broker(request, tmp_path):
    if request.param == "memory":
        yield MemoryBroker()
        return
    with RedisProcess(tmp_path) as server:
        yield (broker := RedisBroker(server.url))
        await broker.close()


async def test_breaths_are_unaffected_by_gateway_races_restarts_and_rejections(
    broker, chest_frames
):
    def create_gateway():
        return Gateway(ServeSettings(max_backlog=6), Catalog(None), broker)

    rng, gateways, payloads = np.random.default_rng(0), [create_gateway(), create_gateway()], {}
    frames = [
        FrameRequest(voltages=v, seq=seq, time=seq / 10) for seq, v in enumerate(chest_frames)
    ]
    request = StreamRequest(model="lungs16", rig="eidors")
    await gateways[0].streams.put_stream("chest", request, is_validated=True)
    while len(payloads) < len(frames):
        if rng.random() < 0.2:
            gateways[rng.integers(2)] = create_gateway()
        starts = np.maximum(len(payloads) + rng.integers(-3, 2, 2), 0)
        batches = [frames[start : start + rng.integers(1, 12)] for start in starts]
        batch_results = await asyncio.gather(
            *map(Gateway.submit_frames, gateways, ["chest"] * 2, batches, [0, 0])
        )
        results = itertools.chain.from_iterable(batch_results)
        if any(isinstance(r, AppendResult) and r.status == "accepted" for r in results):
            jobs = await broker.claim_jobs("live", 100)
            payloads |= {job.seq: JobPayload.unpack(job.payload) for job in jobs}
            await broker.commit_jobs("live", [CompletedJob(job, b"", b"") for job in jobs])
    attachments = [payloads[seq].attachments for seq in sorted(payloads)]
    queued = [item["inspiration"] for item in attachments if "inspiration" in item]
    assert len(queued) == 4
    recording = Recording.from_array(chest_frames).with_frame_rate(10)
    np.testing.assert_equal(queued, list(iter_inspirations(recording, RIG)))
    chain = create_processor_chain(Catalog()["lungs16"].manifest.recipe.problem, RIG)
    state = chain.create_state()
    for seq, voltages in enumerate(chest_frames):
        state, expected = chain.update(state, StreamFrame(seq, voltages, seq / 10))
        actual = attachments[seq].get("monitor")
        assert wire.to_msgpack(actual) == wire.to_msgpack(expected.get("monitor"))


def test_stream_without_a_reference_yields_the_same_figures_as_a_file(chest_frames):
    trial = PeepTrial(2000, peeps=(12,))
    frames = trial.simulate_frames(pause_seconds=11)[-16 * FRAME_RATE :]
    options = {"rig": "eidors", "samples": 50, "grid": 8}
    with serve_in_background(ServeSettings(port=0, refiners=0)) as url, Client(url) as client:
        with client.stream("chest", "lungs16", **options) as stream:
            streamed = list(stream.map(frames, rate=FRAME_RATE))
        with client.stream("untimed", "lungs16", **options) as stream:
            untimed = [result.breath for result in stream.map(chest_frames) if result.breath]
    assert [(bool(b.period_frames), b.rate) for b in untimed[1:]] == [(True, None)] * 3

    local = eitflow.load("lungs16").results(frames, rate=FRAME_RATE, reference=frames[0], **options)
    fields = {"breath", "signals", "median", "heart_rate", "apnea"}
    for actual, expected in zip(streamed, local, strict=True):
        np.testing.assert_equal(
            actual.model_dump(include=fields), expected.model_dump(include=fields)
        )
    assert streamed[-1].apnea.phase == "expiration"
    assert any(result.heart_rate for result in streamed)
    assert any(result.breath and result.breath.pendelluft for result in streamed)


def test_queued_frames_keep_the_released_format():
    released = {"model": "star", "voltages": [1.0], "time": None, "warnings": [], "refine": None}
    payload = JobPayload.unpack(wire.to_msgpack(released))
    assert payload.attachments == {}
    assert wire.from_msgpack(payload.pack()).keys() <= released.keys()
