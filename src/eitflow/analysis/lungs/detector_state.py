"""The state of the breath detector, and its stored form."""

from typing import Any, NamedTuple, Self

from eitflow.analysis.lungs.timing import HalfRisePoint
from eitflow.runtime.arrays import Array


class TimedFrame(NamedTuple):
    """Serialized by position."""

    seq: int
    time: float
    """In seconds, or NaN if unknown."""
    voltages: Array


class BreathDetectorState(NamedTuple):
    """What the detector retains between frames. The defaults are the state before the first."""

    recent_rises: tuple[float, ...] = ()
    """Of the latest breaths."""
    pending: TimedFrame | None = None
    """The latest frame, which is processed once the next one shows that it is not a glitch."""
    steps: tuple[float, float] = (0, 0)
    """The frame-to-frame log ratios into the frame before `pending`, and into `pending`."""
    frame_interval: float = 0
    noise_sd: float = 0
    """A moving average of the standard error of those log ratios."""
    trough: TimedFrame | None = None
    peak: TimedFrame | None = None
    trace: tuple[tuple[float, float, float], ...] = ()
    """The (seq, time, rise) of the frames since `trough`, decimated if there are many."""
    peak_rise: float = 0
    trough_is_first_frame: bool = True
    previous_half_rise: HalfRisePoint | None = None
    previous_fall: tuple[float, ...] | None = None
    """The (seq, time) at which the previous rise ended, whether or not it was a breath."""
    heartbeat_sizes: tuple[float, ...] = ()
    """Of the latest rises that were too small and too fast for breaths."""
    previous_spike: tuple[float, ...] = (0, 0)
    """The seq and height of the latest frame that stood out from both of its neighbors."""

    def to_stored(self) -> dict[str, Any]:
        """Return the state as msgpack-serializable data, under its stored keys."""
        return {key: getattr(self, name) for name, (key, _) in _STORED_FIELDS.items()}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        """Invert `to_stored`. Keys that `stored` lacks take their defaults."""
        fields = {
            name: decode(stored[key])
            for name, (key, decode) in _STORED_FIELDS.items()
            if stored.get(key) is not None
        }
        return cls(**fields)


def _keep_value(value: Any) -> Any:
    return value


_STORED_FIELDS: dict[str, tuple[str, Any]] = {
    "recent_rises": ("depths", tuple),
    "pending": ("held", TimedFrame._make),
    "steps": ("steps", tuple),
    "frame_interval": ("interval", _keep_value),
    "noise_sd": ("noise", _keep_value),
    "trough": ("low", TimedFrame._make),
    "peak": ("high", TimedFrame._make),
    "trace": ("trace", tuple),
    "peak_rise": ("top", _keep_value),
    "trough_is_first_frame": ("began_at_low", _keep_value),
    "previous_half_rise": ("last", HalfRisePoint._make),
    "previous_fall": ("previous_fall", tuple),
    "heartbeat_sizes": ("heartbeat_sizes", tuple),
    "previous_spike": ("previous_spike", tuple),
}
"""Each field's stored key and decoder. Streams persist across upgrades, so keys never change."""
