"""Request bodies of the stream routes, and response bodies other than results.

Class names are OpenAPI schema names, and field names are wire fields.
"""

from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from eitflow.runtime.validation import StrictModel
from eitflow.schemas.reference_id import compute_reference_id
from eitflow.schemas.requests import Readings, Setup
from eitflow_service.jobs import JobConfig, compute_setup_id

STREAM_ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
MAX_SEQ = 10**13
MAX_REFERENCE_FRAMES = 1000


class StreamRequest(Setup):
    model: str = Field(max_length=64, strict=True)
    reference_frames: int | None = Field(None, ge=1, le=MAX_REFERENCE_FRAMES, strict=True)
    """Instead of `reference`: the number of initial frames to average into the reference."""
    first_seq: int = Field(0, ge=0, le=MAX_SEQ // 10, strict=True)
    """The first seq of a new stream, for a producer that resumes after a service restart."""
    producer: str | None = Field(None, pattern=STREAM_ID_PATTERN, strict=True)
    """A token that is unique to one run of a producer, which then has the stream to itself."""
    revision: int | None = Field(None, ge=0, lt=2**53, strict=True)
    """The last revision that `producer` has seen, or 0. It is then told of each new reference."""
    reference_totals: tuple[Readings, Readings] | None = None
    """To resume averaging after a restart: each reading's sum and count so far. `reference` is
    then the first of those frames, and `reference_frames` the number that remain."""


class ReferenceRequest(StrictModel):
    """With neither field, the next frame becomes the reference."""

    frames: int | None = Field(None, ge=1, le=MAX_REFERENCE_FRAMES, strict=True)
    """The number of upcoming frames to average into the reference."""
    reference: Readings | None = None
    """Instead of `frames`: the readings to use as the reference."""


class FrameRequest(StrictModel):
    voltages: Readings
    """One frame, in the rig's order; null is a missing reading."""
    seq: int | None = Field(None, ge=0, le=MAX_SEQ, strict=True)
    """The sequence number, from 0; the next by default. A resent frame is dropped."""
    time: float | None = Field(None, strict=True)
    """The device's timestamp in seconds, which is copied to the result. If it is omitted, breaths
    are timed by their arrival; if it is null, they have no rate."""

    def get_time(self, arrival_time: float) -> float | None:
        """Return `time`, or `arrival_time` if it was omitted."""
        return self.time if "time" in self.model_fields_set else arrival_time


class SubscriptionQuery(StrictModel):
    after: int | None = Field(None, ge=-1, le=MAX_SEQ)
    accepted: float | None = Field(None, ge=0)
    format: Literal["msgpack", "json"] = "msgpack"
    images: Literal["always", "on_request"] = "always"


class ResponseModel(BaseModel, use_attribute_docstrings=True):
    pass


class Ack(ResponseModel):
    type: Literal["ack"]
    seq: int
    duplicate: bool
    """Whether this frame was already accepted, so it was dropped."""


class StreamState(ResponseModel):
    id: str
    uid: str
    """Distinguishes this stream from earlier streams with the same id."""
    model: str
    rig: str
    readings: int
    next_seq: int
    first_kept_seq: int
    """The seq of the oldest retained result."""
    backlog: int
    """The number of accepted frames that have no result yet."""
    reference_frames_left: int
    producer: str | None
    """The token of the current or last producer, if it gave one."""
    revision: int | None


class StreamDetails(StreamState):
    setup: dict[str, Any]
    """The options of the last PUT, with the current reference."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def setup_id(self) -> int:
        """A checksum of `setup`, which every result computed with it also has."""
        return compute_setup_id(JobConfig(self.model, self.setup).pack())

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reference_id(self) -> str | None:
        """A hash of the current reference, which every result imaged against it also has."""
        return compute_reference_id(self.setup.get("reference"))


class StreamList(ResponseModel):
    streams: list[StreamState]
    time: float
    """The gateway's Unix time, from which a subscriber can compute a result's age."""


class ModelInfo(ResponseModel):
    name: str
    hash: str
    description: str
    electrodes: int | None
    """Null for an inverse problem other than EIT, whose routes are under /v1/problems."""
    needs_reference: bool
    refinable: bool
    breathes: bool
    """Whether it is a thorax model, whose streams detect breaths and choose a reference."""
    scores: dict[str, float]


class ModelList(ResponseModel):
    models: list[ModelInfo]


class RigInfo(ResponseModel):
    name: str
    electrodes: int
    readings: int
    first_electrode_deg: float
    clockwise: bool


class RigList(ResponseModel):
    rigs: list[RigInfo]


class Health(ResponseModel):
    status: Literal["ok"] = "ok"


class Readiness(ResponseModel):
    status: Literal["ready"] = "ready"
    broker: str
    durable: bool
    """Whether accepted frames would survive a crash."""
    workers: int


class Problem(ResponseModel):
    """An error, in the problem details format of RFC 9457."""

    type: str
    title: str
    status: int
    code: str
    detail: str
    """The cause and the remedy."""
    expected: int | None = None
    """With `out_of_sequence`: the seq to send next."""
    retry_after: int | None = None
