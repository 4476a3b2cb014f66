"""Breaths of chests whose outlines and organs are outside a lung model's prior."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from eitflow.eit.body.pixels import RASTER_SIZE, get_pixel_points
from eitflow.eit.breathing.phantom import ChestPhantom, add_relative_noise, map_to_disk
from eitflow.eit.geometry.outline import Outline
from eitflow.rigs import Rig
from eitflow.runtime.arrays import Array

WEAK_LUNG_PERIOD = 5
"""One breath in this many has a poorly ventilated lung."""

_BREATHS_PER_MESH = 6


class SimulatedBreath(NamedTuple):
    expiration: Array
    inspiration: Array
    """With `expiration`, the readings at the end of each phase."""
    truth: Array
    """(RASTER_SIZE, RASTER_SIZE): the tidal image, mapped onto the model's outline."""
    noise_level: float
    """Relative to each reading."""


def iter_chests(outline: Outline, electrode_count: int, rng: Generator) -> Iterator[ChestPhantom]:
    """Yield chests that are roughly as deep as `outline`. Consecutive ones share a mesh."""
    aspect_ratio = np.ptp(outline.vertices.imag) / np.ptp(outline.vertices.real)
    while True:
        chest = ChestPhantom(rng, electrode_count=electrode_count, aspect_ratio=aspect_ratio)
        for _ in range(_BREATHS_PER_MESH):
            yield chest
            chest.sample_anatomy(rng)


def simulate_breath(
    chest: ChestPhantom, rig: Rig, outline: Outline, rng: Generator, *, has_weak_lung: bool
) -> SimulatedBreath:
    """Simulate a breath of random depth and noise, with its true image inside `outline`."""
    depth = np.exp(rng.uniform(np.log(0.06), np.log(1.2)))
    if has_weak_lung:
        chest.ventilation_weights[rng.integers(2)] *= rng.uniform(0, 0.4)
    noise_level = np.exp(rng.uniform(np.log(5e-4), np.log(5e-3)))
    readings = chest.simulate_readings(np.array([0, depth]), rig)
    expiration, inspiration = add_relative_noise(readings, rng, noise_level)
    points = map_to_disk(outline, get_pixel_points(RASTER_SIZE))
    change = chest.compute_tidal_change(points.ravel()).reshape(points.shape)
    return SimulatedBreath(expiration, inspiration, depth * change, noise_level)
