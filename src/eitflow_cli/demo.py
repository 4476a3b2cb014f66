"""`eitflow demo`: run the service and stream a phantom to it, in one process."""

import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from typing import Annotated, TypeVar

import typer

from eitflow_cli.pacing import ScheduledFrame

DEFAULT_PORT = 8000

Item = TypeVar("Item")


def main(
    phantom: Annotated[str, typer.Option(help="breathing, orbit or two-disks.")] = "breathing",
    model: Annotated[str, typer.Option(help="The name of an absolute model.")] = "star",
    rate: Annotated[
        float | None, typer.Option(min=0, help="Frames per second; 0 for no limit. Default: 100.")
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="Default: 8000, or a free port if that is in use."),
    ] = None,
    frames: Annotated[int | None, typer.Option(min=1, help="Stop after this many frames.")] = None,
    seconds: Annotated[
        float | None, typer.Option(min=0, help="Stop after this many seconds.")
    ] = None,
) -> None:
    """Start the service and stream a moving phantom through it, until Ctrl-C."""
    from eitflow import Client
    from eitflow_cli import playback

    playback.install_interrupt_handlers()
    typer.echo(f"Starting the service with the {phantom} phantom. Ctrl-C stops it.")
    source = playback.create_phantom_source(phantom, rate)
    schedule: Iterator[ScheduledFrame] = islice(playback.loop_frames(source), frames)
    if seconds is not None:
        schedule = _limit_duration(schedule, seconds)
    with ExitStack() as stack, Client(_start_service(stack, port)) as client:
        playback.stream_frames(client, "demo", schedule, playback.PlaybackReporter(), model=model)


def _start_service(stack: ExitStack, port: int | None) -> str:
    """Run the service until `stack` is closed, and return its URL."""
    from eitflow_service.server import serve_in_background
    from eitflow_service.settings import ServeSettings

    settings = ServeSettings(port=DEFAULT_PORT if port is None else port, log_level="warning")
    try:
        return stack.enter_context(serve_in_background(settings))
    except OSError:
        if port is not None:
            raise
        return _start_service(stack, 0)


def _limit_duration(items: Iterable[Item], seconds: float) -> Iterator[Item]:
    deadline = time.monotonic() + seconds
    for item in items:
        yield item
        if time.monotonic() > deadline:
            return
