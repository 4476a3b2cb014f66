"""Imaging a recording: frames are processed in order, imaged in parallel and yielded in order."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from queue import Queue
from threading import Lock, Thread

import numpy as np
from cachetools import LRUCache, cached

from eitflow.pipeline.gaps import iter_frame_gaps
from eitflow.pipeline.processors.breaths import BreathProbe
from eitflow.pipeline.processors.chain import apply_attachments, create_processor_chain
from eitflow.pipeline.processors.protocol import Attachments, StreamFrame
from eitflow.pipeline.processors.reference import COLLECTING_WARNING, ReferenceAverager
from eitflow.pipeline.recording import Frame, Recording
from eitflow.pipeline.session import ImagingSession
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError
from eitflow.schemas.results import Result

_SESSION_CACHE_SIZE = 4

ComputeResult = Callable[[ImagingSession, Array], Result]


@dataclass(frozen=True)
class FrameOutcome:
    """A frame's result, or the error that prevented one."""

    index: int
    time: float | None
    gap: float | None
    """Seconds since the previous frame, if that is a pause or is negative."""
    result: Result | None = None
    error_message: str | None = None
    ends_inspiration: bool = False
    """Whether the readings rose and fell as in a breath, though the model is not for a thorax."""


def iter_frame_tasks(
    recording: Recording, session: ImagingSession, compute_result: ComputeResult
) -> Iterator[Callable[[], FrameOutcome]]:
    """Run the stream processors over `recording`, and yield a task per frame for any thread."""
    spec, rig = session.manifest.recipe.problem, session.adapter.rig
    chain = create_processor_chain(spec, rig, probe_breathing=True)
    state = chain.create_state()

    @cached(LRUCache(_SESSION_CACHE_SIZE), key=np.ndarray.tobytes, lock=Lock())
    def get_session(reference: Array) -> ImagingSession:
        return session.with_reference(reference)

    def run_task(
        index: int, frame: Frame, gap: float | None, attachments: Attachments
    ) -> FrameOutcome:
        create_outcome = partial(FrameOutcome, index, frame.time, gap)
        if frame.fault:
            return create_outcome(error_message=frame.fault)
        try:
            frame_session = session if frame.reference is None else get_session(frame.reference)
            result = compute_result(frame_session, frame.voltages)
        except InputError as error:
            return create_outcome(error_message=str(error))
        result.seq, result.time = index, frame.time
        apply_attachments(frame_session, result, attachments)
        return create_outcome(result, ends_inspiration=BreathProbe.name in attachments)

    for index, (frame, gap) in enumerate(iter_frame_gaps(recording, recording.rate)):
        stream_frame = StreamFrame(index, frame.voltages, frame.time, index + 1 == recording.length)
        state, attachments = chain.update(state, stream_frame)
        if frame.is_reference:
            attachments[ReferenceAverager.name] = [COLLECTING_WARNING]
        yield partial(run_task, index, frame, gap, attachments)


def image_frames(
    recording: Recording, session: ImagingSession, compute_result: ComputeResult, thread_count: int
) -> Iterator[FrameOutcome]:
    """Yield the outcome of each frame of `recording` in order, using `thread_count` threads."""
    pending: Queue[Future[FrameOutcome] | Exception | None] = Queue(maxsize=4 * thread_count)
    pool = ThreadPoolExecutor(thread_count)

    def submit_tasks() -> None:
        try:
            for task in iter_frame_tasks(recording, session, compute_result):
                pending.put(pool.submit(task))
            pending.put(None)
        except Exception as error:
            pending.put(error)

    # Reading has its own thread, so that results are yielded while a watched directory is idle.
    Thread(target=submit_tasks, daemon=True).start()
    try:
        while (item := pending.get()) is not None:
            if isinstance(item, Exception):
                raise item
            yield item.result()
    finally:
        pool.shutdown(cancel_futures=True)
