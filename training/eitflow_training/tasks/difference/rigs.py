"""Random rigs: measurement protocols with missing electrodes and readings."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from eitflow.eit.difference.devices import DevicePrior
from eitflow.eit.difference.observation_model import select_non_driven_readings
from eitflow.eit.quality.electrodes import ElectrodeIncidence
from eitflow.rigs import DifferentialTransform, Rig, resolve_rig
from eitflow.rigs.protocols import build_dipoles, build_product_rig, build_ring_rig
from eitflow.runtime.arrays import Indices

_USUAL_DEVICES = DevicePrior()


def sample_rig(
    electrode_count: int,
    preferred_presets: tuple[str, ...],
    rng: Generator,
    devices: DevicePrior = _USUAL_DEVICES,
) -> Rig:
    """Sample a rig; with probability 0.5 it is derived from one of `preferred_presets`, if any."""
    if preferred_presets and rng.random() < 0.5:
        rig = DifferentialTransform(resolve_rig(str(rng.choice(preferred_presets)))).rig
    elif devices.symmetric_protocols and rng.random() < devices.symmetric_protocols:
        rig = _sample_symmetric_protocol(electrode_count, rng)
    elif devices.distributed_protocols and rng.random() < devices.distributed_protocols:
        rig = _build_trigonometric_protocol(electrode_count)
    else:
        rig = _sample_protocol(electrode_count, rng)
    rig = rig.select_readings(select_non_driven_readings(rig))
    missing = _sample_missing_electrodes(electrode_count, rng)
    retained = ~ElectrodeIncidence(rig).find_affected_readings(
        np.isin(np.arange(electrode_count), missing)
    )
    if rng.random() < 0.1:
        retained &= rng.random(rig.reading_count) > rng.uniform(0, 0.4)
    if retained.sum() >= 2 * electrode_count:
        rig = rig.select_readings(retained)
    return replace(rig, first_electrode_deg=0.0, clockwise=False)


def _sample_protocol(count: int, rng: Generator) -> Rig:
    electrodes = np.arange(count)
    random_steps = rng.integers(1, count // 2 + 1, 4).tolist()
    step_choices = [[1], random_steps[:1], [count // 2], random_steps]
    drive_steps = step_choices[rng.choice(4, p=[0.35, 0.4, 0.1, 0.15])]
    measure_step = 1 if rng.random() < 0.75 else min(drive_steps[0], count // 2 - 1)
    drive = np.vstack([build_dipoles(electrodes, electrodes + step, count) for step in drive_steps])
    measure = build_dipoles(electrodes, electrodes + measure_step, count)
    return build_product_rig("random", drive, measure)


def _sample_symmetric_protocol(count: int, rng: Generator) -> Rig:
    step = count // 2 if rng.random() < 0.5 else int(rng.integers(2, count // 2))
    return build_ring_rig("symmetric", count, drive_step=step, measure_step=step)


def _build_trigonometric_protocol(count: int) -> Rig:
    electrodes = np.arange(count)
    phases = np.outer(np.arange(1, count // 2 + 1), 2 * np.pi * electrodes / count)
    drive = np.vstack([np.cos(phases), np.sin(phases)])[: count - 1]
    measure = build_dipoles(electrodes, electrodes + 1, count)
    return build_product_rig("trigonometric", drive, measure)


def _sample_missing_electrodes(count: int, rng: Generator) -> Indices:
    """Return no electrodes, a few scattered ones, or an arc of up to 45% of the ring."""
    arc = rng.integers(count) + np.arange(rng.integers(1, int(0.45 * count) + 1))
    scattered = rng.choice(count, min(rng.geometric(0.55), count // 4), replace=False)
    choices: list[Indices] = [arc[:0], scattered, arc % count]
    return choices[rng.choice(3, p=[0.3, 0.25, 0.45])]
