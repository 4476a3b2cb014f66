"""The causal counterpart of `apnea`: since when the chest has been inflated, or deflated."""

from math import exp
from typing import Any, NamedTuple

MIN_APNEA_SECONDS = 10
_SMOOTHING_SECONDS = 0.5
"""The time constant that suppresses the heartbeat."""
_MIN_THRESHOLD = 0.005


class BreathPhase(NamedTuple):
    """Levels are sums of `LogRatio.mean`. Serialized by position."""

    start: int
    """The seq at which the phase began."""
    seconds: float = 0
    is_inflated: bool = False
    threshold: float = _MIN_THRESHOLD
    """The reversal of the smoothed level that ends a phase: half of the latest breath."""
    reversal: float = 0
    """The distance of the smoothed level from its extreme in this phase."""
    lag: float = 0
    """The level minus the smoothed level."""

    def advance_frame(self, seq: int, seconds: float, step: float) -> "BreathPhase":
        """Return the phase at frame `seq`, `seconds` later and at a level that is `step` higher."""
        lag = (self.lag + step) * exp(-seconds / _SMOOTHING_SECONDS)
        change = self.lag + step - lag
        reversal = max(self.reversal + (-change if self.is_inflated else change), 0)
        if reversal > self.threshold:
            return BreathPhase(seq, 0, not self.is_inflated, self.threshold, 0, lag)
        duration = self.seconds + seconds
        return BreathPhase(self.start, duration, self.is_inflated, self.threshold, reversal, lag)

    def confirm_breath(self, start: int, peak: int, rise: float) -> "BreathPhase":
        """Return the phase after an inspiration of `rise` from frame `start` to frame `peak`.

        A breath that was too shallow to end the phase restarts it.
        """
        phase = self._replace(threshold=max(rise / 2, _MIN_THRESHOLD))
        return phase._replace(start=peak, seconds=0) if start >= self.start else phase

    def describe_apnea(self, seq: int) -> dict[str, Any] | None:
        """Return the fields of the `Apnea` that lasts until frame `seq`, if there is one."""
        if self.seconds < MIN_APNEA_SECONDS:
            return None
        phase = "inspiration" if self.is_inflated else "expiration"
        return {"start": self.start, "end": seq + 1, "seconds": self.seconds, "phase": phase}
