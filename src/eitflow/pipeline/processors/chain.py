"""The processors of one sequence of frames, run alike for a file and in a gateway."""

from collections.abc import Sequence
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from eitflow.pipeline.processors.breaths import BreathProbe, BreathProcessor
from eitflow.pipeline.processors.monitor import MonitorProcessor
from eitflow.pipeline.processors.protocol import (
    Attachments,
    ChainedProcessor,
    StreamFrame,
    StreamProcessor,
)
from eitflow.pipeline.processors.reference import ReferenceAverager
from eitflow.rigs import Rig
from eitflow.schemas import wire
from eitflow.schemas.recipes import ProblemSpec
from eitflow.schemas.results import Result

if TYPE_CHECKING:
    from eitflow.pipeline.session import ImagingSession

PROCESSOR_CLASSES: tuple[type[StreamProcessor[Any]], ...] = (
    ReferenceAverager,
    BreathProcessor,
    MonitorProcessor,
)

ChainState = list[Any]
"""The state of each processor of a chain."""


class ProcessorChain:
    """Processors that each see every frame measured on `rig`. An empty chain is false."""

    def __init__(self, processors: Sequence[ChainedProcessor[Any]], rig: Rig) -> None:
        self._processors = processors
        # A stored state starts with this, so that it is discarded when the protocol changes.
        self._protocol_digest = sha256(rig.drive.tobytes() + rig.measure.tobytes()).digest()[:8]

    def __len__(self) -> int:
        return len(self._processors)

    def create_state(self) -> ChainState:
        """Return the state before the first frame."""
        return [processor.create_state() for processor in self._processors]

    def update(self, state: ChainState, frame: StreamFrame) -> tuple[ChainState, Attachments]:
        """Return the state after `frame`, and what the processors attach to it."""
        attachments: Attachments = {}
        next_state, frame = [], frame._replace(attachments=attachments)
        for processor, processor_state in zip(self._processors, state, strict=True):
            processor_state, attachment = processor.update(processor_state, frame)
            next_state.append(processor_state)
            if attachment is not None:
                attachments[processor.name] = attachment
        return next_state, attachments

    def pack_state(self, state: ChainState) -> bytes:
        """Serialize `state` as the protocol's digest and one msgpack map."""
        stored: dict[str, Any] = {}
        for processor, processor_state in zip(self._processors, state, strict=True):
            stored |= processor.to_stored(processor_state)
        return self._protocol_digest + wire.to_msgpack(stored) if stored else b""

    def unpack_state(self, packed: bytes) -> ChainState:
        """Invert `pack_state`. A processor for which `packed` has no state starts anew."""
        if not packed.startswith(self._protocol_digest):
            return self.create_state()
        stored = wire.from_msgpack(packed.removeprefix(self._protocol_digest))
        return [processor.from_stored(stored) for processor in self._processors]


def create_processor_chain(
    spec: ProblemSpec, rig: Rig, *, probe_breathing: bool = False
) -> ProcessorChain:
    """Return the processors that a model with `spec` needs for frames measured on `rig`.

    With `probe_breathing`, a difference model that is not for a chest gets a `BreathProbe`.
    """
    if spec.is_thorax:
        return ProcessorChain([BreathProcessor(rig), MonitorProcessor(rig)], rig)
    has_probe = probe_breathing and spec.needs_reference
    return ProcessorChain([BreathProbe(rig)] if has_probe else [], rig)


def apply_attachments(session: "ImagingSession", result: Result, attachments: Attachments) -> None:
    """Complete a frame's `result` with its `attachments`. Unknown names are ignored."""
    for processor_class in PROCESSOR_CLASSES:
        if attachment := attachments.get(processor_class.name):
            processor_class.apply(session, result, attachment)
