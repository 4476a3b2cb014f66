"""The reference policy: what a difference model images against when the caller gives no frame."""

from collections.abc import Iterable, Iterator
from itertools import islice

from eitflow.analysis.lungs.breath_detection import BreathDetector, Inspiration
from eitflow.analysis.lungs.detector_state import BreathDetectorState
from eitflow.analysis.lungs.log_ratio import LogRatioEstimator
from eitflow.bundles import Manifest
from eitflow.eit.spec import get_eit_spec
from eitflow.pipeline.recording import Frame, Recording
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError
from eitflow.schemas.recipes import ProblemSpec

MAX_SEARCHED_FRAMES = 2000
_MAX_TROUGH_EXCESS = 0.15
"""Of a breath's rise: how far the first trough may lie above the second."""


def get_reference_frame_count(
    manifest: Manifest, reference: Array | None, requested_count: int | None
) -> int:
    """Return how many of a new stream's first frames are averaged into its reference.

    A thorax has no empty state to record beforehand, so it defaults to its first frame.
    """
    spec = get_eit_spec(manifest)
    if requested_count and reference is not None:
        raise InputError("give either `reference` or `reference_frames`, not both")
    if requested_count or reference is not None or not spec.needs_reference:
        return requested_count or 0
    if spec.is_thorax:
        return 1
    raise InputError(
        f"model '{manifest.name}' images the change from a reference; give one as `reference`, "
        "or set `reference_frames` to average the stream's first frames"
    )


def select_default_reference(
    spec: ProblemSpec, recording: Recording, rig: Rig | None
) -> Array | None:
    """Return the reference for a `recording` that has none. Only a thorax has a default."""
    return find_resting_frame(recording, rig) if spec.is_thorax else None


def find_resting_frame(recording: Recording, rig: Rig | None) -> Array:
    """Return the first end-expiration of `recording`, or else its first readable frame."""
    if recording.length == 1:
        raise InputError("a single frame shows no change; give a `reference`, or more frames")
    if rig and (inspiration := find_first_inspiration(recording, rig)):
        end_expiration: Array = inspiration["frames"][0]
        return end_expiration
    for frame in recording:
        if not frame.fault:
            return frame.voltages
    raise InputError("the recording has no readable frame")


def find_first_inspiration(recording: Recording, rig: Rig) -> Inspiration | None:
    """Search the start of `recording`, unless it is unbounded, where reading would block."""
    frame_count = MAX_SEARCHED_FRAMES if recording.length else 0
    return next(iter_complete_inspirations(islice(recording, frame_count), rig), None)


def iter_inspirations(frames: Iterable[Frame], rig: Rig) -> Iterator[Inspiration]:
    """Yield the inspirations in `frames`, measured on `rig`, without imaging them."""
    detector, state, inspiration = BreathDetector(rig), BreathDetectorState(), None
    for seq, frame in enumerate(frames):
        state, inspiration = detector.update(state, seq, frame.voltages, frame.time)
        if inspiration:
            yield inspiration
    if not inspiration and (inspiration := detector.find_final_inspiration(state)):
        yield inspiration


def iter_complete_inspirations(frames: Iterable[Frame], rig: Rig) -> Iterator[Inspiration]:
    """Yield `iter_inspirations`, except a first one that began before the first of `frames`.

    Only the next trough shows that for certain, so the first inspiration is yielded late.
    """
    inspirations = iter_inspirations(frames, rig)
    leading = list(islice(inspirations, 2))
    if len(leading) == 2 and _is_truncated(leading[0], leading[1], rig):
        leading = [{key: leading[1][key] for key in ("frames", "start", "peak")}]
    yield from leading
    yield from inspirations


def _is_truncated(first: Inspiration, second: Inspiration, rig: Rig) -> bool:
    (trough, peak), compare_frames = second["frames"], LogRatioEstimator(rig).compare_frames
    excess, rise = compare_frames(trough, first["frames"][0]), compare_frames(trough, peak)
    starts_at_once = first["start"] <= (first["peak"] - first["start"]) / 3
    return bool(starts_at_once and excess and rise and excess.mean > _MAX_TROUGH_EXCESS * rise.mean)
