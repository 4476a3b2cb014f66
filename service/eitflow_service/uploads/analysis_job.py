"""How a gateway passes an analysis request to a worker, and how the response is encoded."""

from base64 import b64encode
from typing import Any, NamedTuple

from eitflow.schemas import wire

UPLOAD_CHUNK_BYTES = 2**19


class AnalysisJobOptions(NamedTuple):
    """The job itself is small: the request's body and the messages are sent through channels."""

    upload_channel_id: str
    """Carries the body, and then an empty chunk."""
    message_channel_id: str
    """Carries an encoded message per chunk. Closing it cancels the analysis."""
    is_msgpack: bool
    accepts_msgpack: bool

    def decode_body(self, body: bytes) -> Any:
        return wire.from_msgpack(body) if self.is_msgpack else wire.from_json(body)

    def encode_message(self, message_type: str, **fields: Any) -> bytes:
        """Return a msgpack object, or a line of JSON in which bytes are base64."""
        message = {"type": message_type, **fields}
        if self.accepts_msgpack:
            return wire.to_msgpack(message)
        binary = {k: b64encode(v).decode() for k, v in fields.items() if isinstance(v, bytes)}
        return wire.to_json(message | binary) + b"\n"
