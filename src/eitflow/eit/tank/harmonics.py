"""Images as sums of the disk's Fourier–Bessel modes, Jₘ(kr) cos mθ and Jₘ(kr) sin mθ.

These approximate the principal components of uniformly located objects. Unlike fitted components,
they can be evaluated on any grid and rotated exactly by any angle.
"""

from functools import cache

import numpy as np
from scipy import special

from eitflow.runtime.arrays import Array, Mask

_RADII = np.linspace(0, 1, 257)


class DiskHarmonics:
    """The `mode_count` smoothest Neumann eigenfunctions of the unit disk, with mean square 1.

    There is one more if the last cosine mode would otherwise lack its sine mode.
    """

    def __init__(self, mode_count: int) -> None:
        order_count = round(2 * np.sqrt(mode_count)) + 1
        root_count = order_count // 3 + 1
        roots = np.array([special.jnp_zeros(order, root_count) for order in range(order_count)])
        roots[0] = [0, *roots[0, :-1]]
        cutoff = np.sort(np.vstack([roots, roots[1:]]), axis=None)[mode_count - 1]
        orders, _ = np.nonzero(roots <= cutoff)
        wavenumbers = roots[roots <= cutoff]
        paired = np.flatnonzero(orders)

        self.orders = np.concatenate([orders, -orders[paired]])
        """(mode,): m for a cosine mode, −m for a sine mode."""
        self._paired_indices = np.concatenate([np.arange(len(orders)), paired])
        self._paired_indices[paired] = len(orders) + np.arange(len(paired))
        profiles = special.jv(orders[:, None], wavenumbers[:, None] * _RADII)
        mean_squares = np.trapezoid(profiles**2 * _RADII, _RADII) * np.where(orders, 1, 2)
        profiles /= np.sqrt(mean_squares)[:, None]
        self._profiles = np.vstack([profiles, profiles[paired]])

    def __len__(self) -> int:
        return len(self.orders)

    def evaluate_modes(self, points: Array) -> Array:
        """Evaluate every mode at `points`: (point, 2) -> (mode, point)."""
        x, y = points.T.astype(np.float32)
        radius = np.hypot(x, y)
        radial = np.array([np.interp(radius, _RADII, row) for row in self._profiles], np.float32)
        phases = np.abs(self.orders, dtype=np.float32)[:, None] * np.arctan2(y, x)
        values: Array = radial * np.where(self.orders[:, None] < 0, np.sin(phases), np.cos(phases))
        return values

    def transform_coefficients(
        self, coefficients: Array, angle: Array | float, mirror: Mask | bool
    ) -> Array:
        """Reflect images in the x axis if `mirror`, then rotate them counter-clockwise.

        `coefficients` is (..., mode), and `angle` is in radians.
        """
        phases = np.multiply.outer(angle, self.orders).astype(np.float32)
        signs = np.where(np.logical_and.outer(mirror, self.orders < 0), np.float32(-1), 1)
        cosines, sines = signs * np.cos(phases), signs[..., self._paired_indices] * np.sin(phases)
        paired_coefficients = coefficients.take(self._paired_indices, axis=-1)
        transformed: Array = cosines * coefficients - sines * paired_coefficients
        return transformed


@cache
def get_harmonics(mode_count: int) -> DiskHarmonics:
    """Return the cached `DiskHarmonics` for `mode_count`."""
    return DiskHarmonics(mode_count)
