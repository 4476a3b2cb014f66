"""The captioned pictures of an animation."""

import numpy as np
from numpy.typing import NDArray

from eitflow.io.plots.frame import FrameRenderer
from eitflow.io.writers.protocol import WriterContext
from eitflow.pipeline.frame_tasks import FrameOutcome

DEFAULT_FRAME_RATE = 10


class AnimationRenderer:
    def __init__(self, context: WriterContext, *, stride: int, dpi: int) -> None:
        """Render every `stride`-th frame of the recording in `context`."""
        first = context.first_result
        self._renderer = FrameRenderer(first, context.title, warning_line_count=3, dpi=dpi)
        self._stride, self._start_time = stride, first.time
        self._gap_caption, self._next_index = "", 0

    def render_outcome(self, outcome: FrameOutcome) -> NDArray[np.uint8] | None:
        """Return (row, column, RGBA) pixels, or None if the frame is skipped or has no result."""
        if outcome.gap is not None:
            self._gap_caption = f"gap of {outcome.gap:.3g} s before frame {outcome.index}"
        if outcome.result is None or outcome.index < self._next_index:
            return None
        self._next_index = outcome.index + self._stride
        return self._renderer.render_frame(outcome.result, self._format_caption(outcome))

    def _format_caption(self, outcome: FrameOutcome) -> str:
        parts = [self._gap_caption, f"frame {outcome.index}"]
        if self._stride > 1:
            parts[-1] += f" (1 in {self._stride} shown)"
        if outcome.time is not None and self._start_time is not None:
            parts.append(f"{outcome.time - self._start_time:.2f} s")
        return "  ·  ".join(filter(None, parts))
