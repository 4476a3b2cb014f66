"""A worker's response to a job: either a result or an error."""

from dataclasses import dataclass, fields
from typing import Any

from eitflow.schemas import wire
from eitflow_service.errors import ErrorDetails


@dataclass(frozen=True, slots=True)
class JobResult:
    fields: dict[str, Any]
    """The wire fields of a `Result` or `ProblemResult`."""

    def to_message(self) -> dict[str, Any]:
        return self.fields


JobResponse = JobResult | ErrorDetails


def decode_response(message: bytes) -> JobResponse:
    """Decode the msgpack response to a one-shot request.

    The stored format has no type tag, because a result is forwarded to the client byte for byte.
    Only errors have an HTTP status.
    """
    values = wire.from_msgpack(message)
    if values.get("status") is None:
        return JobResult(values)
    return ErrorDetails(**{field.name: values.get(field.name) for field in fields(ErrorDetails)})
