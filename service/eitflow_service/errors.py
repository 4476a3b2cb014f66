"""The service's exceptions, and the HTTP status and error code that a client sees for each."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

from eitflow import EitflowError, InputError, NotFoundError

INVALID_INPUT_CODE = "invalid_input"
NOT_FOUND_CODE = "not_found"


class ApiError(EitflowError):
    """An error with an HTTP status. Raised directly, it is an internal server error."""

    status: ClassVar[int] = 500
    code: ClassVar[str] = "internal"
    retry_after_seconds: ClassVar[int | None] = None

    def __init__(self, detail: str, *, expected_seq: int | None = None) -> None:
        super().__init__(detail)
        self.expected_seq = expected_seq


class UnauthorizedError(ApiError):
    status, code = 401, "unauthorized"


class ForbiddenError(ApiError):
    status, code = 403, "forbidden"


class SequenceError(ApiError):
    status, code = 409, "out_of_sequence"


class ProducerConflictError(ApiError):
    status, code = 409, "producer_conflict"


class RevisionConflictError(ApiError):
    status, code = 409, "revision_conflict"


class TooLargeError(ApiError):
    status, code = 413, "too_large"


class OverloadedError(ApiError):
    status, code, retry_after_seconds = 429, "overloaded", 1


class JobAbandonedError(ApiError):
    """A job timed out, or crashed too many workers, and will not be retried."""

    code = "frame_set_aside"


class ServiceUnavailableError(ApiError):
    status, code, retry_after_seconds = 503, "unavailable", 1


class RecordingError(ApiError):
    status, code, retry_after_seconds = 507, "recording_failed", 1


ERROR_CODES = (
    INVALID_INPUT_CODE,
    NOT_FOUND_CODE,
    ApiError.code,
    *(error_class.code for error_class in ApiError.__subclasses__()),
)


@dataclass(frozen=True, slots=True)
class ErrorDetails:
    """An error as it is sent in HTTP responses and websocket messages. These are wire fields."""

    status: int
    code: str
    detail: str
    expected: int | None = None
    retry_after: int | None = None

    @classmethod
    def from_exception(cls, error: EitflowError) -> Self:
        detail = str(error)
        match error:
            case InputError():
                return cls(422, INVALID_INPUT_CODE, detail)
            case NotFoundError():
                return cls(404, NOT_FOUND_CODE, detail)
            case ApiError(status=status, code=code):
                return cls(status, code, detail, error.expected_seq, error.retry_after_seconds)
            case _:
                return cls(ApiError.status, ApiError.code, detail)

    def to_message(self) -> dict[str, Any]:
        """Return the fields that are not None."""
        return {name: value for name, value in asdict(self).items() if value is not None}
