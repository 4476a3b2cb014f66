"""The producer's side of a stream."""

import atexit
import threading
import time as clock
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import replace
from typing import Any, Self

from numpy.typing import ArrayLike

from eitflow.client.connection import StreamConnection
from eitflow.client.events import Event
from eitflow.client.registration import ProducerRegistration
from eitflow.client.send_window import WINDOW_SIZE, PendingFrame
from eitflow.client.transport import Transport
from eitflow.pipeline.recording import Frame, Recording
from eitflow.runtime.errors import InputError, ServiceError, UnavailableError
from eitflow.runtime.validation import StrictModel, parse_model
from eitflow.schemas.requests import Readings

BUFFER_CAPACITY = 4096
"""The limit on a stream's pending frames plus its unread events."""


class _FrameArguments(StrictModel):
    voltages: Readings
    time: float


class Stream:
    """Sends frames and yields their events in the same order. `Client.stream` opens one."""

    def __init__(
        self,
        transport: Transport,
        path: str,
        setup: dict[str, Any],
        timeout: float,
        on_event: Callable[[Event], object] | None,
    ) -> None:
        registration = ProducerRegistration(transport, path, setup, timeout)
        self.id = registration.stream_id
        self.timeout = timeout
        """The seconds that a blocking call waits for the next event."""
        self._window = registration.window
        self._condition = registration.condition
        self._connection = StreamConnection(transport, registration)
        self._callback_thread = None
        if on_event:
            self._callback_thread = threading.Thread(
                target=self._dispatch_events, args=[on_event], daemon=True
            )
            self._callback_thread.start()
        self._is_closed = False
        atexit.register(self.close)  # A script that exits without closing must not lose frames.

    def __repr__(self) -> str:
        return f"<Stream {self.id}: {len(self._window.pending_frames)} frames unanswered>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Event]:
        """Yield the events of the frames sent so far, until none is pending."""
        return self._iter_events(max_pending=0)

    @property
    def unanswered(self) -> list[PendingFrame]:
        """The frames that have no event yet. They remain available after an error."""
        with self._condition:
            return list(self._window.pending_frames)

    def send(
        self, voltages: ArrayLike, time: float | None = None, *, use_clock: bool = True
    ) -> int:
        """Queue a copy of the frame `voltages` (reading,), and return the `seq` of its event.

        `time` is the frame's timestamp in seconds, by default the current Unix time. If `use_clock`
        is false, a frame without `time` has no timestamp, and its breaths have no rate.
        """
        frame = _parse_frame(voltages, time)
        return self._enqueue_frame(frame if use_clock else replace(frame, time=time))

    def map(
        self, frames: Recording | Iterable[ArrayLike], *, rate: float | None = None
    ) -> Iterator[Event]:
        """Send all `frames` as fast as the service accepts them, and yield their events.

        The timestamps come from `rate` (frames per second), else the recording. An iterator
        is taken to be live, and timed by the clock; an array or a list has no timestamps.
        """
        for frame in _iter_timestamped_frames(frames, rate):
            self._enqueue_frame(frame)
            yield from self._iter_events(max_pending=WINDOW_SIZE)
        yield from self

    def flush(self, max_pending: int = 0) -> None:
        """Wait until at most `max_pending` frames have no event."""
        with self._condition:
            self._wait_until(lambda: len(self._window.pending_frames) <= max_pending)

    def wait_until_accepted(self) -> None:
        """Wait until the service has the frames sent so far, unless the stream has stopped."""
        with self._condition:
            window, connection = self._window, self._connection
            end_seq = window.next_caller_seq
            self._wait_until(lambda: window.next_unacked_seq >= end_seq or connection.is_stopped)

    def close(self) -> None:
        """Wait for every frame's event, then leave the stream to the next producer."""
        if self._is_closed:
            return
        self._is_closed = True
        atexit.unregister(self.close)
        try:
            self.flush()
        finally:
            self._connection.close()
        if self._callback_thread:
            self._callback_thread.join()
        if self._connection.fatal_error:
            raise self._connection.fatal_error

    def _enqueue_frame(self, frame: Frame) -> int:
        window = self._window
        with self._condition:
            self._wait_until(
                lambda: len(window.pending_frames) + len(window.events) < BUFFER_CAPACITY
            )
            self._check_running()
            self._condition.notify_all()
            return window.add_frame(frame.voltages, frame.time, frame.fault)

    def _iter_events(self, max_pending: int) -> Iterator[Event]:
        """Yield events until none is ready and at most `max_pending` frames are pending."""
        window = self._window
        while True:
            with self._condition:
                self._wait_until(lambda: window.events or len(window.pending_frames) <= max_pending)
                if not window.events:
                    return
                event = self._pop_event()
            yield event

    def _dispatch_events(self, on_event: Callable[[Event], object]) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._window.events or self._connection.is_stopped)
                if not self._window.events:
                    return
                event = self._pop_event()
            try:
                on_event(event)
            except Exception as error:
                self._connection.stop(error)
                return

    def _pop_event(self) -> Event:
        self._condition.notify_all()
        return self._window.events.popleft()

    def _wait_until(self, predicate: Callable[[], object]) -> None:
        """Wait for `predicate`, restarting the timeout at each event. The caller holds the lock."""
        deadline = clock.monotonic() + self.timeout
        while not predicate():
            self._check_running()
            if (remaining_seconds := deadline - clock.monotonic()) <= 0:
                raise self._build_timeout_error()
            oldest_pending_seq = self._window.oldest_pending_seq
            self._condition.wait(min(remaining_seconds, threading.TIMEOUT_MAX))
            if self._window.oldest_pending_seq > oldest_pending_seq:
                deadline = clock.monotonic() + self.timeout

    def _check_running(self) -> None:
        if self._connection.is_stopped:
            raise self._connection.fatal_error or ServiceError(f"stream '{self.id}' is closed")

    def _build_timeout_error(self) -> ServiceError:
        if not self._window.pending_frames:
            return ServiceError(
                f"{BUFFER_CAPACITY} results are unread; "
                "iterate over the stream, or open it with `on_event`"
            )
        cause = self._connection.connection_error or "the service is overloaded, or has no worker"
        return UnavailableError(
            f"no result within the timeout of {self.timeout:g} s: {cause}. "
            f"{len(self._window.pending_frames)} frames are kept in the stream's `unanswered`"
        )


def _parse_frame(voltages: ArrayLike, time: float | None = None) -> Frame:
    """Return invalid input as a frame with a `fault`, which becomes an event like a rejection."""
    timestamp = clock.time() if time is None else time
    try:
        arguments = parse_model(_FrameArguments, {"voltages": voltages, "time": timestamp})
    except InputError as error:
        return Frame.from_fault(str(error))
    return Frame(arguments.voltages, arguments.time)


def _iter_timestamped_frames(
    frames: Recording | Iterable[ArrayLike], rate: float | None
) -> Iterator[Frame]:
    if not isinstance(frames, Recording):
        parsed: Iterator[Frame] = map(_parse_frame, frames)
        if isinstance(frames, Sized):  # The time of sending says nothing about stored frames.
            parsed = (replace(frame, time=None) for frame in parsed)
        yield from Recording(lambda: parsed, length=None).with_frame_rate(rate)
        return
    for index, frame in enumerate(frames.with_frame_rate(rate)):
        if frame.time is None and frames.rate:
            yield replace(frame, time=index / frames.rate)
        else:
            yield frame
