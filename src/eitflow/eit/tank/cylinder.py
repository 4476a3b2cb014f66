"""The readings of a deep tank with small electrodes, predicted from those of a planar tank.

In a uniform cylinder of radius 1 with electrodes at half its height, an electrode's potential is

    u = Σₙ Σₘ aₙ bₘ Iₘ(kₙr) / (kₙ Iₘ′(kₙ)) · cos mθ · cos kₙz,    kₙ = nπ / half height,

where aₙ and bₘ are the Fourier coefficients of its current density. The term n = 0 is the planar
tank. Both Jacobians follow from it, and a regression of one on the other maps a simulated planar
change, with its nonlinearity, to the deep tank.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from eitflow.eit.difference.pairs import GapPairs
from eitflow.runtime.arrays import Array

_MAX_SD_COUNT = 3.5
"""Truncates the series, in sd of the current density's spectrum."""
_ELECTRODE_WIDTH_SD = 0.12
"""In electrode spacings."""
_RADII = (np.arange(20) + 0.5) / 21
_ANGLES_PER_ELECTRODE = 6
_LEVEL_COUNT = 8
_RIDGE = 1e-4
"""Relative to the mean eigenvalue. Weaker directions hold mesh error, and are only scaled."""


class Cylinder(NamedTuple):
    """Lengths are in radii, from the electrodes' plane."""

    half_height: float
    electrode_sd: float
    """The vertical sd of an electrode's Gaussian current density."""
    object_half_height: float


PLANAR = Cylinder(half_height=1, electrode_sd=np.inf, object_half_height=1)


@lru_cache(maxsize=16)
def compute_depth_term(electrode_count: int, cylinder: Cylinder) -> Array:
    """Return what the terms n > 0 add to a planar transfer matrix: (electrode, electrode)."""
    term = _compute_transfer(electrode_count, cylinder) * 2 * cylinder.half_height
    term -= _compute_transfer(electrode_count, PLANAR) * 2 * PLANAR.half_height
    centered: Array = term - term.mean()
    return centered


def fit_depth_operator(pairs: GapPairs, cylinder: Cylinder) -> Array:
    """Return (pair, pair), which maps rows of planar relative changes to those of `cylinder`."""
    planar = compute_jacobian(pairs, PLANAR)
    deep = compute_jacobian(pairs, cylinder)
    scale = np.sum(deep * planar) / np.sum(planar**2)
    weighted = planar / np.repeat(_RADII, planar.shape[1] // len(_RADII))  # white noise in area
    gram, identity = weighted @ planar.T, np.eye(len(pairs))
    gram += _RIDGE * np.trace(gram) / len(pairs) * identity
    correction = np.linalg.solve(gram, weighted @ (deep - scale * planar).T)
    operator: Array = (scale * identity + correction).astype(np.float32)
    return operator


def compute_jacobian(pairs: GapPairs, cylinder: Cylinder) -> Array:
    """Return d(relative change) / d(log conductivity) on a polar grid: (pair, radius × angle)."""
    count = pairs.electrode_count
    wavenumbers, orders, current, _ = _expand_current(count, cylinder)
    values, slopes = _compute_radial_modes(wavenumbers, orders, _RADII)
    heights = cylinder.object_half_height * (np.arange(_LEVEL_COUNT) + 0.5) / _LEVEL_COUNT
    gradients = _compute_gradients(current * values, current * slopes, wavenumbers, heights, count)
    products = pairs.project_transfer(gradients.transpose(0, 2, 1) @ gradients)
    angle_count = count * _ANGLES_PER_ELECTRODE
    areas = np.repeat(_RADII, angle_count) * (_RADII[1] - _RADII[0]) * 2 * np.pi / angle_count
    volumes = areas * 2 * cylinder.object_half_height / _LEVEL_COUNT
    reference = pairs.project_transfer(_compute_transfer(count, cylinder))
    jacobian: Array = -(products * volumes[:, None] / reference).T
    return jacobian


def _expand_current(electrode_count: int, cylinder: Cylinder) -> tuple[Array, Array, Array, Array]:
    """Return kₙ, m, aₙbₘ for unit current, and each term's mean over an electrode."""
    width_sd = _ELECTRODE_WIDTH_SD * 2 * np.pi / electrode_count
    orders = np.arange(_MAX_SD_COUNT / width_sd)
    step = np.pi / cylinder.half_height
    wavenumbers = np.r_[0, np.arange(step, _MAX_SD_COUNT / cylinder.electrode_sd, step)]
    height_means = np.r_[1, np.exp(-0.5 * (wavenumbers[1:] * cylinder.electrode_sd) ** 2)]
    means = np.outer(height_means, np.exp(-0.5 * (orders * width_sd) ** 2))
    multiplicities = np.outer(1 + (wavenumbers > 0), 1 + (orders > 0))
    return wavenumbers, orders, means * multiplicities / (4 * np.pi * cylinder.half_height), means


def _compute_transfer(electrode_count: int, cylinder: Cylinder) -> Array:
    wavenumbers, orders, current, means = _expand_current(electrode_count, cylinder)
    (values,), _ = _compute_radial_modes(wavenumbers, orders, np.ones(1))
    angles = 2 * np.pi / electrode_count * np.arange(electrode_count)
    potentials = np.cos(np.outer(angles, orders)) @ np.sum(current * means * values, axis=0)
    transfer: Array = linalg.circulant(potentials)
    return transfer


def _compute_radial_modes(wavenumbers: Array, orders: Array, radii: Array) -> tuple[Array, Array]:
    """Return the modes of unit slope at the wall and their slopes: (radius, wavenumber, order)."""
    r, k = radii[:, None, None], wavenumbers[1:, None]

    def compute_slope(x: Array) -> Array:
        slope: Array = special.ive(orders + 1, x) + orders / x * special.ive(orders, x)
        return slope

    factors = np.exp(k * (r - 1)) / compute_slope(k)
    planar_slopes = (orders > 0) * r ** (orders - 1.0)
    values = [r * planar_slopes / np.maximum(orders, 1), special.ive(orders, k * r) * factors / k]
    return np.hstack(values), np.hstack([planar_slopes, compute_slope(k * r) * factors])


def _compute_gradients(
    values: Array, slopes: Array, wavenumbers: Array, heights: Array, electrode_count: int
) -> Array:
    """Sum the series for ∇u: (radius × angle, component × height, electrode)."""
    orders = np.arange(values.shape[-1])
    angle_indices = np.arange(electrode_count * _ANGLES_PER_ELECTRODE)
    phases = np.outer(orders, 2 * np.pi * (angle_indices + 0.5) / len(angle_indices))
    cosines, sines = np.cos(np.outer(heights, wavenumbers)), np.sin(np.outer(heights, wavenumbers))
    components = [
        cosines @ slopes @ np.cos(phases),
        cosines @ (values * orders / _RADII[:, None, None]) @ np.sin(phases),
        (sines * wavenumbers) @ values @ np.cos(phases),
    ]
    rotations = angle_indices[:, None] - _ANGLES_PER_ELECTRODE * np.arange(electrode_count)
    rotated = np.hstack(components)[..., rotations].transpose(0, 2, 1, 3)
    return rotated.reshape(-1, 3 * len(heights), electrode_count)
