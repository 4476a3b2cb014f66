"""A sequence of frames, as every reader returns it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from eitflow.pipeline.processors.reference import accumulate_frame, compute_average
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError
from eitflow.schemas.requests import parse_readings


@dataclass(frozen=True)
class Frame:
    """One set of readings of a protocol."""

    voltages: Array
    """(reading,), NaN where a reading is missing."""
    time: float | None = None
    """In seconds; since 1970 if the file has dates, which are UTC unless they state a zone."""
    fault: str | None = None
    """Why the frame is unreadable. It then has no voltages, but keeps its index."""
    reference: Array | None = field(default=None, repr=False)
    """(reading,): what a stream imaged this frame against. It overrides the recording's."""
    is_reference: bool = False
    """Whether a stream averaged this frame into its reference."""
    event: str | None = None
    """The text of an event that the operator or the device marked at this frame."""
    channels: Mapping[str, float] = field(default_factory=dict, repr=False)
    """Other signals at this frame, by name; NaN if missing. See `Recording.channels`."""

    @classmethod
    def from_values(cls, values: NDArray[Any], time: float | None = None, **fields: Any) -> Self:
        """Return the frame of `values`, (reading,), with a `fault` if they are invalid."""
        try:
            return cls(parse_readings(values), time, **fields)
        except ValueError as error:
            return cls(np.empty(0), time, str(error), **fields)

    @classmethod
    def from_fault(cls, fault: str, time: float | None = None) -> Self:
        """Return the placeholder of an unreadable frame, with the error message `fault`."""
        return cls(np.empty(0), time, fault)


class RecordedEvent(NamedTuple):
    """An event that is marked in a recording."""

    frame_index: int
    time: float | None
    text: str


@dataclass(frozen=True)
class Recording:
    """Frames that are read lazily, and can be iterated repeatedly."""

    frames: Callable[[], Iterator[Frame]] = field(repr=False)
    length: int | None
    """The frame count, or None if the recording is still growing."""
    rate: float | None = None
    """Frames per second."""
    rig: Rig | None = None
    rig_is_stated: bool = False
    """Whether the file states the protocol; otherwise `rig` is the caller's or a default."""
    reference: Array | None = field(default=None, repr=False)
    model: str | None = None
    """The model of the stream that was recorded."""
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """That stream's imaging options, except its references."""

    @classmethod
    def from_array(cls, frames: ArrayLike) -> Self:
        """Wrap `frames`, (frame, reading)."""
        try:
            rows = np.asarray(frames)
        except ValueError:
            raise InputError("the frames differ in length") from None
        if rows.ndim != 2:
            raise InputError(f"expected an array (frame, reading), but its shape is {rows.shape}")
        return cls(
            lambda: map(Frame.from_values, rows.tolist() if rows.dtype == object else rows),
            len(rows),
        )

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    @cached_property
    def events(self) -> list[RecordedEvent]:
        """The marked events. This reads every frame; a growing recording lists none."""
        frames = enumerate(self if self.length else ())
        return [RecordedEvent(index, f.time, f.event) for index, f in frames if f.event]

    @cached_property
    def channels(self) -> dict[str, Array]:
        """The ventilator's signals, each (frame,) with NaN where missing, if the file has them.

        They are `airway_pressure` (mbar), `flow` (L/min) and `volume` (mL).
        """
        first_frame = next((frame for frame in self if not frame.fault), None)
        if not (self.length and first_frame and (names := list(first_frame.channels))):
            return {}
        rows = np.array([[frame.channels.get(name, np.nan) for name in names] for frame in self])
        return {n: row for n, row in zip(names, rows.T, strict=True) if np.isfinite(row).any()}

    def mean(self, start: int = 0, stop: int | None = None) -> Array:
        """Return the mean of frames `start` to `stop` − 1, (reading,), skipping missing values."""
        totals: Array | None = None
        for frame in islice(self, start, stop):
            if frame.fault:
                raise InputError(frame.fault)
            if totals is not None and totals.shape[1] != len(frame.voltages):
                raise InputError("the frames to be averaged differ in length")
            totals = accumulate_frame(totals, frame.voltages)
        if totals is None:
            raise InputError(f"the recording ends before frame {start}")
        return compute_average(totals)

    def with_frame_rate(self, rate: float | None) -> Self:
        """Return the recording timed at `rate` frames per second, or unchanged for None."""
        if rate is None:
            return self
        if not 0 < rate < np.inf:
            raise InputError(f"`rate` is {rate}; give the frames per second, above 0")
        return replace(
            self,
            frames=lambda: (replace(frame, time=index / rate) for index, frame in enumerate(self)),
            rate=rate,
        )

    def with_reference(self, reference: Array) -> Self:
        """Return the recording with `reference`, (reading,), as that of every frame."""
        return replace(
            self,
            frames=lambda: (replace(frame, reference=None, is_reference=False) for frame in self),
            reference=reference,
        )

    def get_options(self, model_name: str) -> dict[str, Any]:
        """Return the imaging options of the recorded stream, if its model was `model_name`."""
        return dict(self.options) if model_name == self.model else {}

    def with_rig(self, rig: Rig) -> Self:
        """Return the recording on `rig`, selecting its readings if the stated protocol has them."""
        if not (self.rig and self.rig_is_stated):
            return replace(self, rig=rig)
        if (indices := rig.find_readings_in(self.rig)) is None:
            return replace(self, rig=rig)

        def select_readings(frame: Frame) -> Frame:
            if frame.fault:
                return frame
            reference = None if frame.reference is None else frame.reference[indices]
            return replace(frame, voltages=frame.voltages[indices], reference=reference)

        return replace(
            self,
            frames=lambda: map(select_readings, self),
            rig=replace(rig, drive=self.rig.drive[indices]),
            reference=None if self.reference is None else self.reference[indices],
        )


def estimate_frame_rate(times: ArrayLike) -> float | None:
    """Return frames per second from the median interval of `times`, which ignores pauses."""
    intervals = np.diff(times)
    intervals = intervals[np.isfinite(intervals)]
    period = float(np.median(intervals)) if intervals.size else 0.0
    return 1 / period if period > 0 else None
