"""The records that gateways and workers exchange through the broker.

Redis stores them as msgpack maps, so their keys are covered by the broker's FORMAT_VERSION.
"""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self
from zlib import crc32

from eitflow.pipeline.processors.protocol import Attachments
from eitflow.runtime.arrays import Array
from eitflow.runtime.validation import parse_model
from eitflow.schemas import wire
from eitflow.schemas.requests import Sampling, Setup

JobKind = Literal["stream", "posterior", "refine", "analysis"]
JobOutcome = Literal["result", "error", "set_aside"]

_STORED_KEYS = {
    "observation": "voltages",
    "timestamp": "time",
    "refine_options": "refine",
    "is_retry": "retried",
    "warning_codes": "warnings",
    "rig_name": "rig",
    "reading_count": "readings",
    "request_digest": "declared",
    "reference_frames_left": "frames_left",
    "reference_totals": "totals",
}
"""The msgpack key of each field that is not stored under its own name."""


@dataclass(slots=True)
class _StoredRecord:
    def pack(self) -> bytes:
        return wire.to_msgpack(self._to_stored())

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        return cls._from_stored(wire.from_msgpack(data))

    def _to_stored(self) -> dict[str, Any]:
        """Omit unset optional fields, so that a release that lacks them can read the record."""
        return {
            _STORED_KEYS.get(item.name, item.name): value
            for item in fields(self)
            if (value := getattr(self, item.name)) is not None or item.default is not None
        }

    @classmethod
    def _from_stored(cls, stored: dict[str, Any]) -> Self:
        """Build the record, removing the keys of its fields from `stored`."""
        keys = {item.name: _STORED_KEYS.get(item.name, item.name) for item in fields(cls)}
        return cls(**{name: stored.pop(key) for name, key in keys.items() if key in stored})


@dataclass(slots=True)
class JobConfig(_StoredRecord):
    """The part of a job from which a worker creates a session, once for many frames."""

    model: str
    options: dict[str, Any]
    """The fields of the model's setup that the client set explicitly."""

    @classmethod
    def from_request(
        cls, model: str, request: Sampling, setup_class: type[Sampling] = Setup
    ) -> Self:
        """Select the fields of `setup_class` from `request`."""
        options = request.model_dump(include=set(setup_class.model_fields), exclude_unset=True)
        return cls(model, options)

    def parse_eit_setup(self) -> Setup:
        return parse_model(Setup, self.options)

    def with_reference(self, reference: Array | None) -> "JobConfig":
        return JobConfig(self.model, {**self.options, "reference": reference})


def compute_setup_id(packed_config: bytes) -> int:
    """Return the `setup_id` that clients see for a packed JobConfig."""
    return crc32(packed_config)


def _is_set(attachment: Any) -> bool:
    """Return False for None and an empty list. An array has no truth value."""
    return not isinstance(attachment, list | None) or bool(attachment)


@dataclass(slots=True)
class JobPayload(_StoredRecord):
    """The part of a job that differs from frame to frame."""

    model: str
    observation: Array
    """An EIT frame's voltages, or an inverse problem's observation."""
    timestamp: float | None = None
    refine_options: dict[str, Any] | None = None
    """The fields of `RefineOptions`, for a refinement."""
    attachments: Attachments = field(default_factory=dict)
    """From the stream processors. Each is stored under a top-level key of its own."""
    is_analysis: bool | None = None
    """Whether the job analyzes an upload. Its `observation` is then empty."""

    def _to_stored(self) -> dict[str, Any]:
        stored = _StoredRecord._to_stored(self)
        attachments = stored.pop("attachments")
        return {**stored, "warnings": [], **attachments}  # The format always has "warnings".

    @classmethod
    def unpack(cls, data: bytes) -> Self:
        stored = wire.from_msgpack(data)
        payload = cls._from_stored(stored)
        payload.attachments = {name: value for name, value in stored.items() if _is_set(value)}
        return payload


@dataclass(slots=True)
class JobReport(_StoredRecord):
    """A summary of a completed job, which a gateway records in its metrics."""

    model: str
    kind: JobKind
    outcome: JobOutcome
    is_retry: bool
    timing_ms: dict[str, float]
    warning_codes: list[str]
    acceptance: float | None


@dataclass(slots=True)
class StreamMetadata(_StoredRecord):
    """The state of a stream that only gateways read."""

    model: str
    rig_name: str
    reading_count: int
    request_digest: bytes
    """A hash of the last PUT's body, by which a repeated PUT is recognized."""
    reference_frames_left: int = 0
    """With `reference_totals`, the stored part of the pipeline's `ReferenceState`."""
    reference_totals: Array | None = None
    producer: str | None = None
    """The token in the last PUT. Producers without one cannot be told apart."""
    revision: int | None = None
    """Increases with each PUT and each new reference, if the producer asked for revisions."""
    has_replaced_anonymous_setup: bool | None = None
    """Whether a producer without a token may still expect the setup of its own PUT."""
