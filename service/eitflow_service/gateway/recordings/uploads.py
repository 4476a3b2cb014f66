"""Running the reader subprocess, so that no upload can block the gateway or load SciPy into it."""

import asyncio
import os
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from tempfile import TemporaryDirectory

from eitflow import InputError
from eitflow_service import logs
from eitflow_service.errors import ApiError, OverloadedError, TooLargeError
from eitflow_service.gateway.recordings.schemas import REJECTED_EXIT_STATUS
from eitflow_service.uploads.schemas import LIMIT_REMEDY

MAX_CONCURRENT_UPLOADS = 2
UPLOAD_TIMEOUT_SECONDS = 60
# Without -P, Python would look for modules in the working directory.
_READER_COMMAND = (sys.executable, "-P", "-m", f"{__package__}.reader")


class UploadManager:
    def __init__(self) -> None:
        self._active_count = 0

    @asynccontextmanager
    async def acquire_slot(self) -> AsyncIterator[None]:
        """Limit the block, which receives and parses one upload, in concurrency and duration."""
        if self._active_count >= MAX_CONCURRENT_UPLOADS:
            raise OverloadedError(
                f"{MAX_CONCURRENT_UPLOADS} recordings are being read; retry after 1 s"
            )
        self._active_count += 1
        try:
            async with asyncio.timeout(UPLOAD_TIMEOUT_SECONDS):
                yield
        except (TimeoutError, subprocess.TimeoutExpired):
            raise TooLargeError(
                f"the upload timed out after {UPLOAD_TIMEOUT_SECONDS} s; {LIMIT_REMEDY}"
            ) from None
        finally:
            self._active_count -= 1

    async def read_upload(self, body: bytes, *, is_msgpack: bool, accepts_msgpack: bool) -> bytes:
        """Parse `body`, an encoded `Upload`, and return an encoded `RecordingContent`."""
        formats = ["msgpack" if flag else "json" for flag in (is_msgpack, accepts_msgpack)]
        process = await asyncio.to_thread(_run_reader, body, formats)
        if process.returncode == REJECTED_EXIT_STATUS:
            raise InputError(process.stdout.decode())
        if process.returncode:
            logs.warning("reader failed", status=process.returncode, stderr=process.stderr.decode())
            raise ApiError("internal reader error; see the gateway's log")
        return process.stdout


def _run_reader(body: bytes, formats: list[str]) -> subprocess.CompletedProcess[bytes]:
    with TemporaryDirectory(prefix="eitflow-") as directory:
        return subprocess.run(
            [*_READER_COMMAND, directory, *formats],
            input=body,
            capture_output=True,
            timeout=UPLOAD_TIMEOUT_SECONDS,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # Each thread reserves memory.
        )
