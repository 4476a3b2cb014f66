"""Builders for the common measurement protocols."""

from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from eitflow.rigs.rig import Rig
from eitflow.runtime.arrays import Array

ReadingOrder = Literal["fixed", "rotating"]
DrivenPolicy = Literal["dropped", "present", "blank"]


def build_dipoles(plus: ArrayLike, minus: ArrayLike, electrode_count: int) -> Array:
    """Return (row, electrode) weights of +1 at `plus` and −1 at `minus`.

    Indices are zero-based and taken modulo `electrode_count`.
    """
    identity = np.eye(electrode_count)
    rows: Array = identity[np.mod(plus, electrode_count)] - identity[np.mod(minus, electrode_count)]
    return rows


def build_product_rig(name: str, drive: Array, measure: Array) -> Rig:
    """Combine every row of `drive` with every row of `measure`, which varies fastest."""
    return Rig(name, np.repeat(drive, len(measure), axis=0), np.tile(measure, (len(drive), 1)))


def build_ring_rig(
    name: str,
    electrode_count: int = 16,
    *,
    drive_step: int = 1,
    measure_step: int | None = 1,
    order: ReadingOrder = "fixed",
    sign: int = 1,
    driven: DrivenPolicy = "dropped",
) -> Rig:
    """Build the protocol that drives current from each electrode i to i + `drive_step`.

    Reading j is `sign` × (U[j] − U[j + `measure_step`]), or the single-ended `sign` × U[j] if
    `measure_step` is None.
    """
    source, sense = np.divmod(np.arange(electrode_count**2), electrode_count)
    if order == "rotating":
        sense = (source + sense) % electrode_count
    measure: Array = np.eye(electrode_count)[sense]
    if measure_step is not None:
        measure = build_dipoles(sense, sense + measure_step, electrode_count)
    rig = Rig(name, build_dipoles(source, source + drive_step, electrode_count), sign * measure)
    return apply_driven_policy(rig, driven)


def apply_driven_policy(rig: Rig, driven: DrivenPolicy) -> Rig:
    """Drop, keep or blank the readings of `rig` that involve a current-carrying electrode."""
    is_undriven = np.count_nonzero(rig.drive * rig.measure, axis=1) == 0
    if driven == "blank":
        return replace(rig, measure=rig.measure * is_undriven[:, None])
    return rig.select_readings(is_undriven) if driven == "dropped" else rig


def infer_adjacent_rig(reading_count: int, name: str) -> Rig | None:
    """Return the fixed-order adjacent protocol with `reading_count` readings, or None."""
    for electrode_count in (8, 16, 32, 64):
        if reading_count == electrode_count * (electrode_count - 3):
            return build_ring_rig(name, electrode_count, sign=-1, driven="dropped")
        if reading_count == electrode_count**2:
            return build_ring_rig(name, electrode_count, sign=-1, driven="blank")
    return None
