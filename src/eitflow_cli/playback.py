"""Stream frames to a service and report the progress, for `demo` and `replay`."""

import signal
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import typer

from eitflow import Client, InputError, Result
from eitflow.client import Event
from eitflow_cli.pacing import ScheduledFrame, compute_frame_interval, throttle_frames

DEFAULT_PHANTOM_RATE = 100.0
FIRST_REPORT_SECONDS = 2
MAX_REPORT_INTERVAL_SECONDS = 600
SHUTDOWN_TIMEOUT_SECONDS = 10
# With few frames in flight, a slow service slows the playback instead of adding viewer latency.
MAX_PENDING_FRAMES = 16

FrameSource = Callable[[], Iterator[ScheduledFrame]]
"""Each call starts a new pass over the frames."""


class PlaybackReporter:
    """Counts a stream's events. Prints errors, new warnings and references, and progress."""

    def __init__(self) -> None:
        self.result_count = 0
        self.error_count = 0
        self._warning_codes: set[str] = set()
        self._reference_id: str | None = None
        self._first_result_time = self._last_result_time = 0.0
        self._next_report_seconds = FIRST_REPORT_SECONDS

    def __str__(self) -> str:
        count, seconds = self.result_count, self._last_result_time - self._first_result_time
        rate = f" at {(count - 1) / seconds:.1f} frames/s" if seconds else ""
        errors = f", {self.error_count} not imaged" if self.error_count else ""
        reference = f"; latest reference {self._reference_id}" if self._reference_id else ""
        return f"{count} frame{'s' * (count != 1)} imaged{rate}{errors}{reference}"

    def record_event(self, event: Event) -> None:
        if not isinstance(event, Result):
            self.record_error(str(event))
            return
        self._last_result_time = time.monotonic()
        self._first_result_time = self._first_result_time or self._last_result_time
        self.result_count += 1
        if event.reference_id != self._reference_id:
            self._reference_id = event.reference_id
            typer.echo(f"Reference {event.reference_id} from frame {event.seq}")
        for warning in event.warnings:
            if warning.code not in self._warning_codes:
                self._warning_codes.add(warning.code)
                typer.echo(f"warning, first at frame {event.seq}: {warning.message}", err=True)
        if self._last_result_time - self._first_result_time > self._next_report_seconds:
            interval = min(2 * self._next_report_seconds, MAX_REPORT_INTERVAL_SECONDS)
            self._next_report_seconds += interval
            typer.echo(self)

    def record_error(self, message: str) -> None:
        self.error_count += 1
        typer.echo(message, err=True)


def install_interrupt_handlers() -> None:
    """Raise KeyboardInterrupt on SIGTERM, and on SIGINT even in a shell's background job."""
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.default_int_handler)


def stream_frames(
    client: Client,
    stream_name: str,
    frames: Iterable[ScheduledFrame],
    reporter: PlaybackReporter,
    **options: Any,
) -> None:
    """Send `frames` to a stream with `options` until they end or Ctrl-C; wait for the results."""
    with client.stream(stream_name, on_event=reporter.record_event, **options) as stream:
        typer.echo(f"Viewer: {client.url}/?stream={stream.id}")
        try:
            for frame in throttle_frames(frames):
                if frame.reference is not None:
                    client.take_reference(stream.id, reference=frame.reference)
                stream.send(frame.voltages, frame.timestamp, use_clock=frame.use_clock)
                stream.flush(max_pending=MAX_PENDING_FRAMES)
            stream.flush()
        except KeyboardInterrupt:
            stream.timeout = SHUTDOWN_TIMEOUT_SECONDS
    typer.echo(reporter)


def is_phantom(name: str) -> bool:
    from eitflow.eit.phantoms import PHANTOMS

    return name in PHANTOMS


def create_phantom_source(name: str, rate: float | None) -> FrameSource:
    """Simulate the phantom `name` at `rate` frames per second, with new noise on each pass."""
    from eitflow.eit.absolute.forward import add_noise
    from eitflow.eit.phantoms import PHANTOMS, ellipse_readings

    if name not in PHANTOMS:
        raise InputError(f"unknown phantom '{name}'; choose one of {', '.join(PHANTOMS)}")
    readings, rng = ellipse_readings(PHANTOMS[name]), np.random.default_rng(0)
    interval = compute_frame_interval(DEFAULT_PHANTOM_RATE if rate is None else rate)
    return lambda: (ScheduledFrame(row, None, interval) for row in add_noise(readings, rng))


def loop_frames(source: FrameSource) -> Iterator[ScheduledFrame]:
    """Repeat the frames of `source` until a pass is empty."""
    while first := next(frames := source(), None):
        yield first
        yield from frames
