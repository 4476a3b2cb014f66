"""`eitflow replay`: stream a recording or a phantom to a running service."""

import math
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eitflow_cli.input_options import InputOptions, build_reference_error, with_input_options
from eitflow_cli.pacing import ScheduledFrame, compute_frame_interval

if TYPE_CHECKING:
    from eitflow.io.inputs import ResolvedInput
    from eitflow.pipeline.recording import Recording
    from eitflow_cli.playback import PlaybackReporter

DEFAULT_FRAME_RATE = 20


@with_input_options
def main(
    input_options: InputOptions,
    path: Annotated[
        Path, typer.Argument(help="A recording, or a phantom: chest, breathing, orbit, two-disks.")
    ],
    url: Annotated[str, typer.Option(help="The service's URL.")] = "http://127.0.0.1:8000",
    model: Annotated[
        str | None, typer.Option(help="Default: the shipped model that fits the frames.")
    ] = None,
    stream: Annotated[
        str | None, typer.Option(help="The stream's name. Default: the recording's.")
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(min=0, help="Frames per second; 0 for no limit. Default: the recording's."),
    ] = None,
    loop: Annotated[bool, typer.Option("--loop", help="Restart after the last frame.")] = False,
    api_key: Annotated[
        str | None, typer.Option(envvar="EITFLOW_API_KEY", help="The service's API key.")
    ] = None,
) -> None:
    """Stream a recording to a running service, at its own rate and with its timestamps."""
    from eitflow import Client
    from eitflow_cli import playback

    playback.install_interrupt_handlers()
    reporter, follow = playback.PlaybackReporter(), input_options.follow
    with Client(url, api_key=api_key, timeout=math.inf) as client:
        if not path.exists() and playback.is_phantom(str(path)):
            options = {"model": model or "star"}
            source = playback.create_phantom_source(str(path), rate)
        else:
            is_chest_phantom = str(path) == "chest" and not path.exists()
            resolved = _simulate_chest() if is_chest_phantom else input_options.resolve_path(path)
            options = _build_stream_options(resolved, model, client.models())
            if rate is None and is_chest_phantom:
                rate = DEFAULT_FRAME_RATE
            if rate is None and resolved.recording.rate is None and not follow:
                typer.echo(
                    f"Playing at {DEFAULT_FRAME_RATE} frames per second; --rate sets the true rate."
                )
            source = partial(_schedule_frames, resolved.recording, 0 if follow else rate, reporter)
        frames = playback.loop_frames(source) if loop else source()
        playback.stream_frames(client, stream or _to_stream_name(path), frames, reporter, **options)
    raise typer.Exit(1 if reporter.error_count else 0)


def _simulate_chest() -> "ResolvedInput":
    from eitflow.eit.breathing.phantom import RIG, breathing_chest
    from eitflow.io.inputs import ResolvedInput
    from eitflow.pipeline.recording import Recording

    return ResolvedInput(Recording.from_array(breathing_chest()), RIG, None, [])


def _build_stream_options(
    resolved: "ResolvedInput", model: str | None, served_models: list[dict[str, Any]]
) -> dict[str, Any]:
    from eitflow.pipeline.reference import find_resting_frame
    from eitflow.rigs import rig_object

    rig, reference, model = resolved.rig, resolved.reference, model or _select_model(resolved)
    typer.echo(f"Model {model}" + (f", rig {rig}" if rig else ""))
    model_info = next((info for info in served_models if info["name"] == model), {})
    if reference is None and model_info.get("breathes"):
        reference = find_resting_frame(resolved.recording, rig)
    if reference is None and model_info.get("needs_reference"):
        raise build_reference_error(model)
    options = resolved.recording.get_options(model)
    return options | {"model": model, "rig": rig and rig_object(rig), "reference": reference}


def _select_model(resolved: "ResolvedInput") -> str:
    from eitflow.pipeline.reference import find_first_inspiration

    if resolved.recording.model:
        return resolved.recording.model
    if (rig := resolved.rig) is None or rig.name == "benchmark":
        return "star"
    may_be_thorax = rig.electrode_count in (16, 32) and resolved.reference is None
    is_thorax = may_be_thorax and find_first_inspiration(resolved.recording, rig)
    tank_model = f"tank{rig.electrode_count}" if rig.electrode_count in (16, 32) else "disk"
    return f"lungs{rig.electrode_count}" if is_thorax else tank_model


def _schedule_frames(
    recording: "Recording", rate: float | None, reporter: "PlaybackReporter"
) -> Iterator[ScheduledFrame]:
    """Space the valid frames at `rate` frames per second, or by their timestamps if it is None."""
    interval = compute_frame_interval(
        (recording.rate or DEFAULT_FRAME_RATE) if rate is None else rate
    )
    use_clock = bool(rate) or recording.length is None
    previous_time = previous_reference = None
    for index, frame in enumerate(recording):
        if frame.fault:
            reporter.record_error(f"skipped: {frame.fault}")
            continue
        time = index / recording.rate if frame.time is None and recording.rate else frame.time
        delay_seconds = interval
        if rate is None and time is not None and previous_time is not None:
            delay_seconds = max(time - previous_time, 0)
        new_reference = None if frame.reference is previous_reference else frame.reference
        yield ScheduledFrame(frame.voltages, time, delay_seconds, new_reference, use_clock)
        previous_time, previous_reference = time, frame.reference


def _to_stream_name(path: Path) -> str:
    return "-".join(re.findall(r"[A-Za-z0-9_]+", path.resolve().stem)).lstrip("_-")[:64] or "replay"
