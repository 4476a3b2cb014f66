"""`serve --record`: appending each stream's frames to a log before the broker accepts them."""

import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cachetools import LRUCache

from eitflow.schemas.stream_log import BatchEntry, LoggedFrame, OutcomeEntry, SetupEntry
from eitflow_service import logs
from eitflow_service.brokers.protocol import AppendResult, StreamConfig, StreamSnapshot
from eitflow_service.errors import RecordingError, ServiceUnavailableError
from eitflow_service.gateway.log_files import LogDirectory
from eitflow_service.gateway.private_streams import is_private
from eitflow_service.gateway.schemas import FrameRequest
from eitflow_service.gateway.stream_cache import LoadedStream
from eitflow_service.jobs import JobConfig, compute_setup_id


@dataclass
class _StreamLog:
    job_config: JobConfig
    path: Path
    setup: SetupEntry
    has_setup: bool = False
    """Whether this gateway has appended `setup` to the file."""


class StreamRecorder:
    def __init__(self, directory: Path, max_streams: int) -> None:
        self.directory = LogDirectory(directory)
        self._logs = LRUCache[str, _StreamLog](max_streams)
        self._is_failing = False

    async def record_frames(
        self,
        stream: LoadedStream,
        frames: Sequence[FrameRequest],
        config: StreamConfig | None,
        append: Callable[[], Awaitable[list[AppendResult]]],
    ) -> list[AppendResult]:
        """Log `frames`, call `append` to submit them to the broker, and log its results.

        `config` is the one that takes effect with the frames, if any. Raise RecordingError,
        without calling `append`, if the log cannot be written.
        """
        if is_private(stream.snapshot.id):
            return await append()
        batch_id = secrets.token_hex(8)
        job_config = JobConfig.unpack(config.job_config) if config else stream.job_config
        is_reference = stream.metadata.reference_frames_left > 0
        log = self._write_batch(batch_id, stream.snapshot, job_config, frames, is_reference)
        try:
            results = await append()
        except ServiceUnavailableError:
            raise  # The broker may have accepted the frames, so no outcome is logged.
        except Exception:
            self._write_outcome(log, OutcomeEntry(batch_id, [None] * len(frames)))
            raise
        seqs = [result.seq if result.status == "accepted" else None for result in results]
        self._write_outcome(log, OutcomeEntry(batch_id, seqs))
        return results

    def _write_batch(
        self,
        batch_id: str,
        stream: StreamSnapshot,
        job_config: JobConfig,
        frames: Sequence[FrameRequest],
        is_reference: bool,
    ) -> _StreamLog:
        now = time.time()
        logged = [LoggedFrame(f.seq, f.get_time(now), f.voltages) for f in frames]
        try:
            log = self._get_log(stream, job_config)
            batch = BatchEntry(
                batch_id, log.setup.setup_id, stream.version, stream.next_seq, is_reference, logged
            )
            # An operator may have moved the file away to free space.
            needs_setup = not (log.has_setup and log.path.exists())
            log.has_setup = False
            self.directory.append_entries(log.path, [log.setup, batch] if needs_setup else [batch])
        except OSError as error:
            if not self._is_failing:
                logs.warning("recording failed, so frames are refused", cause=str(error))
            self._is_failing = True
            raise RecordingError(
                f"the frame is refused because it cannot be recorded ({error.strerror}); "
                "free space in the --record directory, and resend it"
            ) from None
        log.has_setup, self._is_failing = True, False
        return log

    def _write_outcome(self, log: _StreamLog, outcome: OutcomeEntry) -> None:
        with suppress(OSError):  # The reader keeps the frames of a batch that has no outcome.
            if log.path.exists():
                self.directory.append_entries(log.path, [outcome])

    def _get_log(self, stream: StreamSnapshot, job_config: JobConfig) -> _StreamLog:
        log = self._logs.get(stream.uid)
        if log is None or log.job_config is not job_config:
            # A file has one model, rig and set of options, but any number of references.
            options = sorted(job_config.with_reference(None).options.items())
            variant = compute_setup_id(JobConfig(job_config.model, dict(options)).pack())
            path = self.directory.find_path(f"{stream.id}_{stream.uid[:8]}{variant:08x}")
            setup_id = compute_setup_id(job_config.pack())
            setup = SetupEntry(setup_id, job_config.model, job_config.options)
            log = self._logs[stream.uid] = _StreamLog(job_config, path, setup)
        return log
