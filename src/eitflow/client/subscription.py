"""The subscriber's side of a stream."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from eitflow.client.events import Event, get_seq_range, parse_event
from eitflow.client.transport import RETRY_SECONDS, Transport
from eitflow.runtime.errors import NotFoundError, UnavailableError
from eitflow.schemas.wire import from_msgpack


def iter_stream_events(transport: Transport, path: str, uid: str, last_seq: int) -> Iterator[Event]:
    """Yield every event after `last_seq` of the stream at `path`, reconnecting indefinitely.

    A stream whose `uid` has changed was recreated, and is read from its first frame.
    """
    cursor: dict[str, float] = {"after": last_seq}
    while True:
        with suppress(UnavailableError, NotFoundError):
            if (current_uid := transport.request("GET", path)["uid"]) != uid:
                uid, cursor = current_uid, {"after": -1}
            with transport.open_websocket(f"{path}/results?{urlencode(cursor)}") as socket:
                while True:
                    message = from_msgpack(socket.recv(decode=False))
                    cursor = _advance_cursor(cursor, message)
                    yield parse_event(message, get_seq_range(message).start)
        time.sleep(RETRY_SECONDS)


def _advance_cursor(cursor: dict[str, float], message: dict[str, Any]) -> dict[str, float]:
    """Return the query that resumes after `message`. With `accepted`, a rollback is reported."""
    if message["type"] != "gap":
        return {"after": message["seq"], "accepted": message["accepted"]}
    if message.get("rollback"):
        return cursor | {"after": message["first"] - 1}
    return {"after": message["last"]}
