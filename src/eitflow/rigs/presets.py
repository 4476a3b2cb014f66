"""Named rigs for common devices and toolkits."""

from dataclasses import replace

import numpy as np

from eitflow.rigs.protocols import (
    DrivenPolicy,
    build_dipoles,
    build_product_rig,
    build_ring_rig,
    infer_adjacent_rig,
)
from eitflow.rigs.rig import Rig
from eitflow.runtime.errors import InputError

# The amplitude of each KTC2023 pattern depends on its source electrode: 1, 3, ..., 31.
_KTC_MILLIAMPERES = (
    *(1.4720, 1.4952, 1.4502, 1.4876, 1.5142, 1.4906, 1.4100, 1.4390),
    *(1.4368, 1.4480, 1.4502, 1.4524, 1.4838, 1.4742, 1.4540, 1.5052),
)


def _build_benchmark_rig() -> Rig:
    rig = build_ring_rig("benchmark").select_readings(np.arange(195))
    return replace(rig, drive=0.1 * rig.drive, first_electrode_deg=0.0, clockwise=False)


def _build_kit4_rig() -> Rig:
    electrodes = np.arange(16)
    skip_patterns = [build_dipoles(electrodes, electrodes + step, 16) for step in (1, 2, 3, 4)]
    all_against_first = build_dipoles(electrodes[1:], 0, 16)
    drive = np.sqrt(2) * np.vstack([*skip_patterns, all_against_first])
    return build_product_rig("kit4", drive, measure=skip_patterns[0])


def _build_ktc2023_rig() -> Rig:
    driven = range(0, 32, 2)
    pairs = [(source, source + 2) for source in driven]
    pairs += [(source, sink) for sink in (0, 8, 16, 24) for source in driven if source != sink]
    sources, sinks = np.array(pairs).T
    drive = np.take(_KTC_MILLIAMPERES, sources // 2)[:, None] * build_dipoles(sources, sinks, 32)
    measure = build_dipoles(range(31), range(1, 32), 32)
    return replace(build_product_rig("ktc2023", drive, measure), clockwise=False)


def _build_sentec_rig(name: str, driven: DrivenPolicy) -> Rig:
    return build_ring_rig(name, 32, drive_step=5, measure_step=5, sign=-1, driven=driven)


def _build_sentec_736_rig() -> Rig:
    rig = _build_sentec_rig("sentec-736", "dropped")
    driven = np.abs(rig.drive)
    neighbors = np.roll(driven, 1, axis=1) + np.roll(driven, -1, axis=1)
    return rig.select_readings(np.count_nonzero(neighbors * rig.measure, axis=1) == 0)


PRESETS = {
    rig.name: rig
    for rig in (
        _build_benchmark_rig(),
        _build_kit4_rig(),
        build_ring_rig("kit4-adjacent", driven="present"),
        _build_ktc2023_rig(),
        build_ring_rig("eidors", sign=-1),
        build_ring_rig("eidors-256", sign=-1, driven="blank"),
        replace(build_ring_rig("pyeit", sign=-1), first_electrode_deg=180.0),
        replace(
            build_ring_rig("pyeit-rotating", sign=-1, order="rotating"), first_electrode_deg=180.0
        ),
        replace(build_ring_rig("goe-mf2", sign=-1, order="rotating"), magnitudes=True),
        build_ring_rig("sciospec", measure_step=None, driven="blank"),  # driven channels may clip
        replace(build_ring_rig("openeit", drive_step=8), magnitudes=True),
        replace(build_ring_rig("openeit-32", 32), magnitudes=True),
        _build_sentec_rig("sentec", "blank"),
        _build_sentec_736_rig(),
    )
}


TOOLKIT_ORIENTED_PRESETS = ("pyeit", "pyeit-rotating")
"""pyEIT has electrode 1 on the left of its disk, but on the sternum of its thorax."""


def orient_for_thorax(rig: Rig) -> Rig:
    """Move electrode 1 of `rig` to the sternum if only pyEIT's convention for disks placed it."""
    is_default = rig.name in TOOLKIT_ORIENTED_PRESETS and rig.first_electrode_deg == 180
    return replace(rig, first_electrode_deg=90.0) if is_default else rig


def get_preset(name: str) -> Rig:
    """Return the preset called `name`. Raise an InputError that lists the presets if none is."""
    if name.lower() not in PRESETS:
        raise InputError(
            f"unknown rig '{name[:64]}'; give a rig object or one of {', '.join(PRESETS)}"
        )
    return PRESETS[name.lower()]


def find_presets(reading_count: int, electrode_count: int | None = None) -> list[Rig]:
    """Return the presets with `reading_count` readings and, if given, `electrode_count`."""
    return [
        rig
        for rig in PRESETS.values()
        if rig.reading_count == reading_count and electrode_count in (None, rig.electrode_count)
    ]


def find_adjacent_rig(reading_count: int) -> Rig | None:
    """Return EIDORS's default protocol, adjacent and in fixed order, with `reading_count`."""
    for rig in (PRESETS["eidors"], PRESETS["eidors-256"]):
        if rig.reading_count == reading_count:
            return rig
    return infer_adjacent_rig(reading_count, "eidors-adjacent")


def describe_matching_presets(reading_count: int, electrode_count: int | None = None) -> str:
    """Return the remedy part of an error message about a frame of `reading_count` readings."""
    if presets := find_presets(reading_count, electrode_count):
        return f"rigs with {reading_count} readings: {', '.join(rig.name for rig in presets)}"
    return (
        f"no preset has {reading_count} readings, so check the frame or describe your own rig; "
        "model 'disk' accepts any electrode count"
    )
