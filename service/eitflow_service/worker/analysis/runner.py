"""The worker's side of an analysis: it connects the job's channels to a child process."""

import asyncio
import time
from collections.abc import Coroutine
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from eitflow_service.brokers.channels import CHANNEL_POLL_SECONDS, ChannelClosedError, ChannelStore
from eitflow_service.brokers.protocol import Job
from eitflow_service.errors import ApiError, ServiceUnavailableError
from eitflow_service.jobs import JobConfig, JobPayload
from eitflow_service.responses import JobResponse
from eitflow_service.settings import ServiceSettings
from eitflow_service.uploads.analysis_job import AnalysisJobOptions
from eitflow_service.worker.child_process import ChildProcess

T = TypeVar("T")

CANCELLATION_POLL_SECONDS = 0.25
_CHILD_TARGET = f"{__package__}.child:run_analysis"


class AnalysisRunner:
    """Create it in the event loop of `channels`, and call `execute_job` from another thread."""

    def __init__(self, channels: ChannelStore, settings: ServiceSettings) -> None:
        self._channels = channels
        self._settings = settings
        self._loop = asyncio.get_running_loop()
        self._child: ChildProcess | None = None

    def execute_job(self, job: Job, payload: JobPayload) -> JobResponse:
        """Run the analysis until it ends, or until the gateway closes its channels."""
        if job.delivery_count > 1:  # The first delivery has consumed the upload.
            raise ServiceUnavailableError("the worker stopped during the analysis; retry")
        options = AnalysisJobOptions(**JobConfig.unpack(job.config).options)
        try:
            body = self._receive_upload(options.upload_channel_id)
            self._write_chunk(options, options.encode_message("progress", fraction=0))
            with TemporaryDirectory(prefix="eitflow-") as directory:
                self._child = child = ChildProcess(_CHILD_TARGET, self._settings)
                try:
                    child.pipe.send((Path(directory), payload.model, options, body))
                    return self._forward_messages(child, options)
                finally:
                    child.kill()
        except ChannelClosedError:
            raise ServiceUnavailableError("the analysis was cancelled") from None
        except (EOFError, ConnectionError):
            raise ApiError("the analysis process died; see the worker's log and memory") from None

    def close(self) -> None:
        if self._child:
            self._child.kill()

    def _receive_upload(self, channel_id: str) -> bytes:
        chunks: list[bytes] = []
        while chunks[-1:] != [b""]:
            chunks += self._run_in_loop(self._channels.read_chunks(channel_id))
            time.sleep(CHANNEL_POLL_SECONDS)
        return b"".join(chunks)

    def _forward_messages(self, child: ChildProcess, options: AnalysisJobOptions) -> JobResponse:
        while True:
            if not child.pipe.poll(CANCELLATION_POLL_SECONDS):
                self._write_chunk(options, b"")  # This raises if the channel is closed.
            elif isinstance(message := child.pipe.recv(), bytes):
                self._write_chunk(options, message)
            else:
                response: JobResponse = message
                return response

    def _write_chunk(self, options: AnalysisJobOptions, chunk: bytes) -> None:
        self._run_in_loop(self._channels.write_chunk(options.message_channel_id, chunk))

    def _run_in_loop(self, coroutine: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()
