"""The breaths of a recording as a stream reports them, without imaging every frame."""

from collections.abc import Iterator
from warnings import warn

from eitflow.pipeline.processors.breaths import BreathProcessor, image_breath
from eitflow.pipeline.processors.chain import create_processor_chain
from eitflow.pipeline.processors.monitor import MonitorProcessor, analyze_history
from eitflow.pipeline.processors.protocol import StreamFrame
from eitflow.pipeline.recording import Recording
from eitflow.pipeline.session import ImagingSession
from eitflow.runtime.errors import InputError
from eitflow.schemas.results import Breath


def iter_breaths(recording: Recording, session: ImagingSession) -> Iterator[Breath]:
    """Yield the breaths of `recording`, and warn of each that `session` cannot image."""
    chain = create_processor_chain(session.manifest.recipe.problem, session.adapter.rig)
    state = chain.create_state()
    for index, frame in enumerate(recording):
        stream_frame = StreamFrame(index, frame.voltages, frame.time, index + 1 == recording.length)
        state, attachments = chain.update(state, stream_frame)
        if not (inspiration := attachments.get(BreathProcessor.name)):
            continue
        try:
            breath = image_breath(session, inspiration)
        except InputError as error:
            warn(f"the breath at frame {inspiration['peak']} is skipped: {error}", stacklevel=3)
            continue
        if report := attachments.get(MonitorProcessor.name):
            analyze_history(session, report, breath)
        yield breath
