"""Relaying an upload to a worker, and the messages of its analysis back to the client."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import numpy as np

from eitflow import EitflowError
from eitflow_service.brokers.channels import CHANNEL_POLL_SECONDS, ChannelClosedError
from eitflow_service.errors import ErrorDetails, ServiceUnavailableError
from eitflow_service.gateway.gateway import Gateway
from eitflow_service.jobs import JobConfig, JobPayload
from eitflow_service.responses import decode_response
from eitflow_service.uploads.analysis_job import UPLOAD_CHUNK_BYTES, AnalysisJobOptions

RENEWAL_INTERVAL_SECONDS = 2


class AnalysisRelay:
    """One request. It lasts as long as its response, so any gateway can serve the next."""

    def __init__(
        self, gateway: Gateway, model: str, *, is_msgpack: bool, accepts_msgpack: bool
    ) -> None:
        self._gateway = gateway
        self._model = model
        self._channels = gateway.broker.channels
        self._channel_ids = secrets.token_hex(8), secrets.token_hex(8)
        self._options = AnalysisJobOptions(*self._channel_ids, is_msgpack, accepts_msgpack)

    async def iter_messages(self, body: bytes) -> AsyncIterator[bytes]:
        """Yield the encoded messages that answer `body`. The last is "end" or "error"."""
        tasks: list[asyncio.Task[Any]] = []
        try:
            for channel_id in self._channel_ids:
                await self._channels.open_channel(channel_id)
            job = asyncio.create_task(self._submit_job())
            tasks = [job, asyncio.create_task(self._send_upload(body))]
            async for message in self._read_messages(tasks):
                yield message
            yield job.result()
        except ChannelClosedError:
            yield self._encode_error(ServiceUnavailableError("the analysis was interrupted; retry"))
        except EitflowError as error:
            yield self._encode_error(error)
        finally:
            # After a disconnect, every await of the response's task is cancelled.
            await asyncio.shield(self._close(tasks))

    async def _submit_job(self) -> bytes:
        job_config = JobConfig(self._model, self._options._asdict())
        payload = JobPayload(self._model, np.empty(0), is_analysis=True)
        message = await self._gateway.submit_request("analysis", job_config.pack(), payload.pack())
        if isinstance(response := decode_response(message), ErrorDetails):
            return self._options.encode_message("error", **response.to_message())
        return self._options.encode_message("end")

    async def _send_upload(self, body: bytes) -> None:
        channel_id = self._options.upload_channel_id
        for start in range(0, len(body), UPLOAD_CHUNK_BYTES):
            await self._channels.write_chunk(channel_id, body[start : start + UPLOAD_CHUNK_BYTES])
        await self._channels.write_chunk(channel_id, b"")

    async def _read_messages(self, tasks: list[asyncio.Task[Any]]) -> AsyncIterator[bytes]:
        (job, upload), renewal_time = tasks, 0.0
        while True:
            is_complete = job.done()
            if chunks := await self._channels.read_chunks(self._options.message_channel_id):
                yield b"".join(chunks)
            if is_complete:
                return
            if upload.done():
                upload.result()  # Raises the broker's error, without which the worker would wait.
            if time.monotonic() >= renewal_time:
                renewal_time = time.monotonic() + RENEWAL_INTERVAL_SECONDS
                for channel_id in self._channel_ids:
                    await self._channels.renew_channel(channel_id)
                yield self._options.encode_message("heartbeat")  # Proxies close idle responses.
            await asyncio.sleep(CHANNEL_POLL_SECONDS)

    async def _close(self, tasks: list[asyncio.Task[Any]]) -> None:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        with suppress(ServiceUnavailableError):  # The leases expire anyway.
            for channel_id in self._channel_ids:
                await self._channels.close_channel(channel_id)

    def _encode_error(self, error: EitflowError) -> bytes:
        details = self._gateway.record_rejection(error)
        return self._options.encode_message("error", **details.to_message())
