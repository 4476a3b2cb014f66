"""The broker's exceptions for those of redis-py."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from redis.exceptions import OutOfMemoryError, RedisError

from eitflow_service.brokers.protocol import StaleStreamError
from eitflow_service.errors import ServiceUnavailableError


@contextmanager
def translate_errors() -> Iterator[None]:
    task = asyncio.current_task()
    assert task is not None
    cancel_count = task.cancelling()
    try:
        yield
    except (RedisError, OSError) as error:
        if str(error).startswith("STALE"):
            raise StaleStreamError from None
        if isinstance(error, OutOfMemoryError):
            raise ServiceUnavailableError(
                "Redis has reached its maxmemory; retry, or increase that setting"
            ) from error
        raise ServiceUnavailableError(
            f"Redis is unavailable ({str(error).rstrip('.')}); retry, and set seq on frames "
            "so that a resent frame is deduplicated"
        ) from error
    finally:
        # redis-py sends with asyncio.wait_for, which can swallow a cancellation in Python 3.11.
        if task.cancelling() > cancel_count:
            raise asyncio.CancelledError
