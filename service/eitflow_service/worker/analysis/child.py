"""The child process of an analysis. It sends encoded messages, and then a `JobResponse`."""

import os
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from eitflow import EitflowError
from eitflow.api import Model, load
from eitflow.io.output_paths import OUTPUT_SIGNATURE
from eitflow.lung_api import LungAnalysis, analyze
from eitflow.pipeline.recording import Recording
from eitflow.runtime.validation import parse_model
from eitflow_service.errors import ErrorDetails
from eitflow_service.responses import JobResult
from eitflow_service.settings import ServiceSettings
from eitflow_service.uploads import files
from eitflow_service.uploads.schemas import AnalysisRequest

MAX_MEMORY_GIGABYTES = 4
MAX_DIFFERENCE_COUNT = 2000
OUTPUT_NAMES = ("analysis.csv", "analysis.pdf")

SendFunction = Callable[..., None]
"""Takes a message's type, and its fields as keyword arguments."""


def run_analysis(settings: ServiceSettings, pipe: Connection) -> None:
    """Analyze the request that arrives on `pipe`."""
    directory, model_name, options, body = pipe.recv()

    def send_message(message_type: str, **fields: Any) -> None:
        pipe.send(options.encode_message(message_type, **fields))

    try:
        model = load(model_name, models=settings.models, engine=settings.engine)
        os.chdir(directory)  # not earlier, as `settings.models` may be a relative path
        with files.limit_memory(MAX_MEMORY_GIGABYTES):
            request = parse_model(AnalysisRequest, options.decode_body(body))
            analysis = _analyze_request(request, model, send_message)
            _send_analysis(analysis, send_message)
    except EitflowError as error:
        pipe.send(ErrorDetails.from_exception(error))
    else:
        pipe.send(JobResult({"timing_ms": {}, "warnings": []}))


def _analyze_request(request: AnalysisRequest, model: Model, send: SendFunction) -> LungAnalysis:
    return analyze(
        _read_recordings(request),
        model=model,
        peep=request.peep,
        driving_pressure=request.driving_pressure,
        steps=request.steps,
        rate=request.rate,
        on_progress=lambda fraction: send("progress", fraction=fraction),
    )


def _read_recordings(request: AnalysisRequest) -> dict[str, Recording]:
    """Each file is a recording, unless the files hold one frame each."""
    path, file_names = files.extract_files(request)
    source = files.resolve_path(path, request)
    frame_count = sum(1 for _ in files.iter_frames_within_limits(source.recording))
    if len(file_names) in (1, frame_count):
        return {path.name: replace(source.recording, rig=source.rig)}
    without_reference = request.model_copy(update={"reference": None})
    parts = {name: files.resolve_path(path / name, without_reference) for name in file_names}
    return {
        name: replace(part.recording, rig=part.rig, reference=source.reference)
        for name, part in parts.items()
    }


def _send_analysis(analysis: LungAnalysis, send: SendFunction) -> None:
    for breath in analysis.breaths:
        send("breath", breath=breath.model_dump())
    step_count = len(analysis.steps)
    # The nearest pairs come first, in case there are too many.
    pairs = ((i, i + gap) for gap in range(1, step_count) for i in range(step_count - gap))
    for pair in islice(pairs, MAX_DIFFERENCE_COUNT):
        send("difference", difference=analysis.compare_steps(*pair).model_dump())
    result = {"generator": OUTPUT_SIGNATURE, **analysis.model_dump(exclude={"breaths"})}
    send("result", result=result, waveforms=analysis.compute_regional_impedance())
    output_directory = Path(mkdtemp(dir="."))  # An uploaded file may have any fixed name.
    for name in OUTPUT_NAMES:
        for path in analysis.save(output_directory / name):
            send("file", name=path.name, content=path.read_bytes())
