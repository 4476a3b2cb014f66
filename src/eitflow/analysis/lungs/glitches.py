"""Single defective frames, which the breath detector skips."""

from math import copysign, isnan

import numpy as np

from eitflow.analysis.lungs.detector_state import BreathDetectorState
from eitflow.analysis.lungs.rise_pattern import MIN_BREATH_SIZE

_MAX_GLITCH_SECONDS = 0.4
_MAX_COARSE_PERIOD_FRAMES = 8


def measure_spike(state: BreathDetectorState, step_out: float) -> float:
    """Return the height of `state.pending` if its steps are large, sudden and opposite, or 0."""
    step_before, step_in = state.steps
    spike = min(abs(step_in), abs(step_out))
    is_spike = step_in * step_out < 0 and spike > max(MIN_BREATH_SIZE, 3 * abs(step_before))
    return copysign(spike, step_in) if is_spike else 0


def is_glitch(state: BreathDetectorState, seq: int, spike: float) -> bool:
    """Whether the `spike` at frame `seq` is a defect.

    At a low frame rate, the peak of a breath looks the same, so only an excessive spike counts.
    Without times, such a rate shows in the previous breath's slope, or in spikes that recur.
    """
    largest_rise, previous = max(state.recent_rises, default=np.inf), state.previous_half_rise
    spike_seq, previous_spike = state.previous_spike
    recurs = seq - spike_seq <= _MAX_COARSE_PERIOD_FRAMES and spike / 2 < previous_spike < 2 * spike
    is_coarse = (
        state.frame_interval > _MAX_GLITCH_SECONDS
        or (previous is not None and previous.slope > state.recent_rises[-1] / 3)
        or (recurs and isnan(state.frame_interval))
    )
    return not is_coarse or abs(spike) > 3 * largest_rise
