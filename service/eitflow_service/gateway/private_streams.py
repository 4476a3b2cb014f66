"""Private streams, which only the holder of a secret can address or list.

The secret selects a namespace: its digest is appended to the stream's id in the broker. The viewer
plays dropped recordings, which are often patients' data, through such streams. They are never
recorded, and they expire soon after their owner last listed them or sent a frame.
"""

from hashlib import sha256

from fastapi.requests import HTTPConnection

from eitflow import InputError
from eitflow_service.brokers.protocol import PRIVATE_ID_SEPARATOR, Broker, StreamSnapshot

SECRET_HEADER = "X-Stream-Secret"
SECRET_SUBPROTOCOL_PREFIX = "secret."
MIN_SECRET_LENGTH = 16


def get_namespace(connection: HTTPConnection) -> str:
    """Return the suffix of the caller's stream ids in the broker; empty without a secret."""
    secret = connection.headers.get(SECRET_HEADER)
    for subprotocol in connection.scope.get("subprotocols", ()):  # Browsers cannot set headers.
        if subprotocol.startswith(SECRET_SUBPROTOCOL_PREFIX):
            secret = subprotocol.removeprefix(SECRET_SUBPROTOCOL_PREFIX)
    if secret is None:
        return ""
    if len(secret) < MIN_SECRET_LENGTH:
        raise InputError(f"{SECRET_HEADER} must have at least {MIN_SECRET_LENGTH} characters")
    return PRIVATE_ID_SEPARATOR + sha256(secret.encode()).hexdigest()[:32]


def is_private(id: str) -> bool:
    return PRIVATE_ID_SEPARATOR in id


def remove_namespace(id: str) -> str:
    """Return the broker's stream `id` as its owner knows it."""
    return id.partition(PRIVATE_ID_SEPARATOR)[0]


async def list_visible_streams(broker: Broker, namespace: str) -> list[StreamSnapshot]:
    """Return the shared streams and those of `namespace`, whose timeouts restart, by id."""
    streams = await broker.list_streams()
    own_streams = [stream for stream in streams if namespace and stream.id.endswith(namespace)]
    for stream in own_streams:
        await broker.touch_stream(stream.uid)
    shared_streams = [stream for stream in streams if not is_private(stream.id)]
    return sorted(own_streams + shared_streams, key=lambda stream: remove_namespace(stream.id))
