"""Detection of readings that have another order, or another protocol, than their rig declares.

Readings are rejected only when an alternative fits them far better. A poor fit alone proves
nothing, as some devices have a separate gain for each reading.
"""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np

from eitflow.eit.quality.conventions import compute_median_ratio
from eitflow.eit.quality.symmetries import compute_reciprocity_misfit
from eitflow.rigs import DifferentialTransform, Rig, find_presets
from eitflow.rigs.protocols import DrivenPolicy, ReadingOrder, apply_driven_policy, build_ring_rig
from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.errors import InputError

_SCIOSPEC_KEY = (16, 1, None, "fixed", "present")
_SCIOSPEC_NOTE = ", which is rig 'sciospec'"
_GOOD_MISFIT = 0.1
_MAX_MISFIT_RATIO = 0.6
"""An alternative fits far better if its misfit is below this fraction of the declared one."""
_MAX_RECIPROCITY_RATIO = 0.3
"""The same for the misfit of reciprocal readings, which also decides on a body of unusual shape."""
_ORDER_DESCRIPTIONS = {
    "fixed": "in fixed order, each pattern's readings starting from electrode 1",
    "rotating": "in rotating order, each pattern's readings starting from its drive",
    "transposed": "transposed, listing all patterns of a reading before the next reading",
}


def compute_shape_misfit(readings: Array, expected: Array) -> float:
    """Compute the mean of |a − b| / (a + b) over the magnitudes of `readings` and `expected`.

    The result is from 0 to 1, does not depend on the units, and ignores NaN readings.
    """
    is_present = ~np.isnan(readings)
    readings, expected = np.abs(readings[is_present]), np.abs(expected[is_present])
    if not (is_present.any() and (ratio := compute_median_ratio(readings, expected))):
        return 1.0
    scaled = readings / ratio
    return float(np.mean(np.abs(scaled - expected) / (scaled + expected + 1e-30)))


def check_order(
    subject: str, rig: Rig, voltages: Array, select: Callable[[Array], Array], expected: Array
) -> None:
    """Raise InputError, naming `subject`, if `voltages` fit `expected` only in another order.

    `select` maps a frame of `rig` to the readings that correspond to `expected`.
    """
    if (declared_misfit := compute_shape_misfit(select(voltages), expected)) < _GOOD_MISFIT:
        return
    frames = {name: voltages[indices] for name, indices in _build_order_permutations(rig).items()}
    misfit, best_order = min(
        (compute_shape_misfit(select(frame), expected), name) for name, frame in frames.items()
    )
    order: str | None = best_order
    if misfit >= _MAX_MISFIT_RATIO * declared_misfit:
        alternatives = [(name, rig, frame) for name, frame in frames.items()]
        order = _select_by_reciprocity(rig, voltages, alternatives)
    if order:
        presets = _describe_reordered_presets(rig, order)
        raise InputError(
            f"{subject} is not in the order of rig '{rig.name}': it fits when read "
            f"{_ORDER_DESCRIPTIONS[order]}; reorder it, or choose a rig in that order ({presets})"
        )


def _describe_reordered_presets(rig: Rig, order: str) -> str:
    """Name the presets that list the readings of `rig` in `order`."""
    reordered = rig.select_readings(np.argsort(_build_order_permutations(rig)[order]))
    names = [
        preset.name
        for preset in find_presets(rig.reading_count, rig.electrode_count)
        if np.array_equal(preset.drive != 0, reordered.drive != 0)
        and np.array_equal(preset.measure != 0, reordered.measure != 0)
    ]
    return f"presets: {', '.join(names)}" if names else "no preset has it; describe your own rig"


def check_protocol(
    rig: Rig, reference: Array, uniform_transfer: Array, declared_misfit: float
) -> None:
    """Raise InputError if `reference` fits another ring protocol far better than it fits `rig`.

    `declared_misfit` is its shape misfit on `rig`; `uniform_transfer` is (electrode, electrode).
    """
    if declared_misfit < _GOOD_MISFIT / 2:
        return
    others = list(_iter_ring_rigs(rig.electrode_count, rig.reading_count))
    misfits = [_compute_rig_misfit(other, reference, uniform_transfer) for other in others]
    if min(misfits, default=1) < min(_GOOD_MISFIT, _MAX_MISFIT_RATIO**2 * declared_misfit):
        protocol: str | None = others[int(np.argmin(misfits))].name
    else:
        protocol = _select_by_reciprocity(rig, reference, [(o.name, o, reference) for o in others])
    if protocol:
        raise InputError(
            f"the reference does not follow the protocol of rig '{rig.name}': it fits {protocol}; "
            "describe that as the rig"
        )


def _compute_rig_misfit(rig: Rig, reference: Array, transfer: Array) -> float:
    """Compute the shape misfit of `reference` on `rig`'s undriven differences."""
    if rig.measure.min() < 0:
        is_undriven = ~np.any(rig.drive * rig.measure, axis=1)
        return compute_shape_misfit(
            reference[is_undriven], rig.compute_readings(transfer)[is_undriven]
        )
    to_differential = DifferentialTransform(apply_driven_policy(rig, "blank"))
    expected = to_differential.rig.compute_readings(transfer)
    return compute_shape_misfit(to_differential(reference), expected)


def _select_by_reciprocity(
    rig: Rig, voltages: Array, alternatives: list[tuple[str, Rig, Array]]
) -> str | None:
    """Return the name of the (name, rig, frame) that restores the reciprocity that `rig` lacks."""
    declared_misfit = compute_reciprocity_misfit(rig, voltages)
    if not declared_misfit > _GOOD_MISFIT:
        return None
    misfits = [(compute_reciprocity_misfit(r, frame), name) for name, r, frame in alternatives]
    fitting = [entry for entry in misfits if entry[0] < _MAX_RECIPROCITY_RATIO * declared_misfit]
    return min(fitting)[1] if fitting else None


def _iter_ring_rigs(electrode_count: int, reading_count: int) -> Iterator[Rig]:
    """Yield the common protocols of one ring that have `reading_count` readings.

    Each is named by its description.
    """
    orders: tuple[ReadingOrder, ...] = ("fixed", "rotating")
    driven: DrivenPolicy = "present" if reading_count == electrode_count**2 else "dropped"
    for drive_step, order in product(range(1, electrode_count // 2 + 1), orders):
        for measure_step in dict.fromkeys([1, drive_step, None]):
            # The readings that touch either electrode of one drive pattern.
            steps = {0, measure_step or 0}
            touching = {(end - step) % electrode_count for end in (0, drive_step) for step in steps}
            if reading_count not in (
                electrode_count * (electrode_count - n) for n in (0, len(touching))
            ):
                continue
            sense = f"from j to j + {measure_step}" if measure_step else "that are single-ended"
            is_preset = (electrode_count, drive_step, measure_step, order, driven) == _SCIOSPEC_KEY
            yield build_ring_rig(
                f"a drive from electrode i to i + {drive_step} and readings {sense}, in {order} "
                f"order, with driven readings {driven}{_SCIOSPEC_NOTE if is_preset else ''}",
                electrode_count,
                drive_step=drive_step,
                measure_step=measure_step,
                order=order,
                driven=driven,
            )


def _build_order_permutations(rig: Rig) -> dict[str, Indices]:
    """Map each order's name to the indices of the rig's readings in a frame of that order."""
    indices = np.arange(rig.reading_count)
    pattern_starts = np.flatnonzero(np.r_[True, (np.diff(rig.drive, axis=0) != 0).any(axis=1)])
    patterns = np.searchsorted(pattern_starts, indices, side="right") - 1
    offsets = indices - pattern_starts[patterns]
    channels = np.where(rig.measure.any(axis=1), _find_first_electrodes(rig.measure), offsets)
    relative_channels = (channels - _find_first_electrodes(rig.drive)) % rig.electrode_count
    sort_keys = {
        "fixed": (channels, patterns),
        "rotating": (relative_channels, patterns),
        "transposed": (patterns, offsets),
    }
    return {name: np.argsort(np.lexsort(keys)) for name, keys in sort_keys.items()}


def _find_first_electrodes(weights: Array) -> Indices:
    """Return, for each row of `weights`, the electrode at which its pair's shorter arc starts.

    A row that is not a pair gives the electrode with the largest absolute weight.
    """
    electrode_count = weights.shape[1]
    plus, minus = weights.argmax(axis=1), weights.argmin(axis=1)
    first = np.where((minus - plus) % electrode_count <= electrode_count // 2, plus, minus)
    is_pair = np.count_nonzero(weights, axis=1) == 2
    electrodes: Indices = np.where(is_pair, first, np.abs(weights).argmax(axis=1))
    return electrodes
