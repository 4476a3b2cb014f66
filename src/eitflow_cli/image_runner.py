"""The implementation of `eitflow image`: image each frame, write the outputs, print a summary."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from eitflow import InputError, Model, Result
from eitflow.eit.spec import get_eit_spec
from eitflow.io.inputs import ResolvedInput
from eitflow.io.writers import OutputSet, WriterContext
from eitflow.pipeline.frame_tasks import FrameOutcome, image_frames
from eitflow.pipeline.recording import Recording
from eitflow.pipeline.session import ImagingSession, InferenceSession
from eitflow.pipeline.statistics import RecordingStatistics
from eitflow.runtime.threads import get_core_count, limit_blas_threads
from eitflow.runtime.validation import parse_model
from eitflow.schemas.requests import RefineOptions
from eitflow_cli.input_options import build_reference_error
from eitflow_cli.interrupts import InterruptGuard
from eitflow_cli.summary import format_summary

MAX_LEADING_ERRORS = 100  # if this many frames fail before one succeeds, the recording is invalid
INTERRUPTED_EXIT_CODE = 130


def create_session(
    model: Model, resolved: ResolvedInput, options: dict[str, Any]
) -> ImagingSession:
    """Bind `model` to the rig and reference of `resolved`, and to the imaging `options`."""
    spec = get_eit_spec(model.manifest)
    if spec.needs_reference and not spec.is_thorax and resolved.reference is None:
        raise build_reference_error(model.manifest.name)
    return model.create_session_for_recording(resolved.recording, rig=resolved.rig, **options)


def image_recording(
    resolved: ResolvedInput,
    session: ImagingSession,
    refine_options: dict[str, Any] | None,
    output_paths: list[Path],
    *,
    overwrite: bool,
) -> None:
    """Image each frame of `resolved` into `output_paths`, with MCMC if `refine_options` is given.

    After an error or an interrupt, the frames imaged so far are still written.
    """
    if conflict := next(filter(resolved.contains_file, output_paths), None):
        raise InputError(f"{conflict} is or would be one of the inputs; choose another --out")
    recording, statistics = resolved.recording, RecordingStatistics()
    start_time = time.perf_counter()
    with (
        InterruptGuard() as guard,
        limit_blas_threads(),  # parallel frames already use every core
        closing(_iter_outcomes(recording, session, refine_options)) as outcomes,
    ):
        # No output file is opened until a frame has been imaged.
        with guard.allow_interrupt():
            leading_outcomes, first_result = _read_until_result(outcomes)
        title = resolved.paths[0].resolve().name
        context = WriterContext(title, recording, first_result, statistics)
        with OutputSet(output_paths, context, overwrite=overwrite) as outputs:
            for outcome in chain(leading_outcomes, guard.iter_until_interrupt(outcomes)):
                statistics.add_outcome(outcome)
                outputs.write_frame(outcome)
    elapsed_seconds = time.perf_counter() - start_time
    typer.echo(format_summary(context, session, resolved, output_paths, elapsed_seconds))
    if statistics.error_count:
        raise InputError(
            f"{statistics.error_count} of {statistics.frame_count} frames could not be imaged; "
            f"{statistics.first_error}"
        )
    if guard.was_interrupted and recording.length is not None:
        raise typer.Exit(INTERRUPTED_EXIT_CODE)


def _iter_outcomes(
    recording: Recording, session: ImagingSession, refine_options: dict[str, Any] | None
) -> Generator[FrameOutcome, None, None]:
    """Yield each frame's outcome, with a progress bar if stderr is a terminal."""
    if refine_options is None:
        sample = InferenceSession.sample_posterior
        outcomes = image_frames(recording, session, sample, get_core_count())
    else:
        session.manifest.require_likelihood()
        options = parse_model(RefineOptions, refine_options)
        refine = partial(InferenceSession.refine_posterior, options=options)
        outcomes = image_frames(recording, session, refine, 1)  # the solver uses every core
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as progress:
        yield from progress.track(outcomes, recording.length, description="Imaging")


def _read_until_result(outcomes: Iterator[FrameOutcome]) -> tuple[list[FrameOutcome], Result]:
    """Consume `outcomes` through the first that has a result. Return those, and the result."""
    consumed = []
    for outcome in islice(outcomes, MAX_LEADING_ERRORS):
        consumed.append(outcome)
        if outcome.result:
            return consumed, outcome.result
    raise InputError(consumed[0].error_message if consumed else "the recording has no frames")
