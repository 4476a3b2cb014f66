"""Per-pixel class probabilities from samples of Fourier–Bessel coefficients.

Every mode is even or odd in x and in y. Four partial sums on one quadrant therefore give all
four quadrants, for a quarter of the multiplications.
"""

from functools import lru_cache

import numpy as np

from eitflow.eit.imaging.frame import ImageStatistics
from eitflow.eit.imaging.grid import get_disk_mask, get_pixel_axis, get_pixel_centers, to_image
from eitflow.eit.tank.harmonics import DiskHarmonics, get_harmonics
from eitflow.numerics.int16_products import PANEL_ROW_COUNT, multiply_panel
from eitflow.numerics.sample_products import QuantizedMatrix, quantize_samples
from eitflow.numerics.simd import (
    LANE_COUNT,
    Vector,
    allocate_vectors,
    broadcast,
    sum_lanes,
    view_vectors,
)
from eitflow.runtime.arrays import Array
from eitflow.runtime.jit import jit_compile, jit_inline

CLASS_THRESHOLD = np.float32(0.5)
"""A sample is conductive where it exceeds this, and resistive where it is below the negative."""

_ZERO = np.float32(0)


class TankRasterizer:
    def __init__(self, harmonics: DiskHarmonics, grid: int) -> None:
        self._harmonics, self._grid = harmonics, grid
        half, axis = (grid + 1) // 2, get_pixel_axis(grid)
        rows, columns = np.nonzero(get_disk_mask(grid)[:half, :half])
        self._rows = np.array([rows, rows, grid - 1 - rows, grid - 1 - rows])
        self._columns = np.array([columns, grid - 1 - columns] * 2)
        # On an odd grid the middle row and column are their own mirror images.
        multiplicities = (1 + (2 * rows == grid - 1)) * (1 + (2 * columns == grid - 1))
        padding = (0, -len(rows) % PANEL_ROW_COUNT)
        pixel_areas = 1 / (multiplicities * get_disk_mask(grid).sum())
        self._pixel_areas = np.pad(pixel_areas, padding).astype(np.float32)

        is_sine = harmonics.orders < 0
        parities = 2 * is_sine + (is_sine ^ (harmonics.orders % 2 == 1))
        # The four parity groups are padded to equal length with modes whose basis is zeroed.
        is_member = parities == np.arange(4)[:, None]
        self._groups = np.argsort(~is_member, axis=1)[:, : is_member.sum(axis=1).max()]
        values = harmonics.evaluate_modes(np.column_stack([axis[columns], -axis[rows]]))
        is_valid = np.take_along_axis(is_member, self._groups, axis=1)
        basis = np.pad(values[self._groups] * is_valid[..., None], [(0, 0), (0, 0), padding])
        panels = basis.reshape(*self._groups.shape, -1, PANEL_ROW_COUNT).transpose(2, 0, 3, 1)
        self._basis = QuantizedMatrix(panels.reshape(-1, self._groups.shape[1])).words

    def compute_class_probabilities(self, coefficients: Array) -> tuple[Array, Array, Array]:
        """Return P(conductive) and P(resistive), each (grid, grid), and the areas, (sample,).

        `coefficients` is (sample, mode). An area is the fraction of the disk in either class.
        """
        tiles = quantize_samples(coefficients, self._groups)
        counts = np.empty((len(self._pixel_areas), 8), np.float32)
        areas = np.zeros((len(tiles), LANE_COUNT), np.float32)
        scratch = allocate_vectors(3, 4 * PANEL_ROW_COUNT)
        _count_classes(self._basis, self._pixel_areas, tiles, scratch, counts, areas)
        class_counts = counts[: self._rows.shape[1]].reshape(-1, 4, 2).T
        probabilities = np.full((2, self._grid, self._grid), np.nan, np.float32)
        probabilities[:, self._rows, self._columns] = class_counts / len(coefficients)
        return probabilities[0], probabilities[1], areas.ravel()[: len(coefficients)]

    def rasterize_classes(self, coefficients: Array) -> Array:
        """Return the class (−1, 0 or 1) of each pixel: (sample, mode) -> (sample, grid, grid)."""
        values = coefficients @ self._harmonics.evaluate_modes(get_pixel_centers(self._grid))
        return to_image(np.sign(values) * (np.abs(values) > CLASS_THRESHOLD), self._grid)


@lru_cache(maxsize=8)
def get_rasterizer(mode_count: int, grid: int) -> TankRasterizer:
    """Return the cached rasterizer of `mode_count` harmonics on `grid` × `grid` pixels."""
    return TankRasterizer(get_harmonics(mode_count), grid)


def build_class_statistics(conductive: Array, resistive: Array, areas: Array) -> ImageStatistics:
    """Derive all maps from the `conductive` and `resistive` probabilities, each (grid, grid)."""
    inclusion, mean = np.minimum(conductive + resistive, 1), conductive - resistive
    maps = {
        "median": np.rint(conductive) - np.rint(resistive),
        "mean": mean,
        "std": np.sqrt(inclusion - mean**2),
        "inclusion_probability": inclusion,
        "conductive_probability": conductive,
        "resistive_probability": resistive,
    }
    return ImageStatistics(maps, areas)


@jit_compile
def _count_classes(
    basis: Array, pixel_areas: Array, tiles: Array, scratch: Array, counts: Array, areas: Array
) -> None:
    """Fill `counts`, (pixel, quadrant and class), and add to `areas`, (tile, lane).

    `basis` has one quantized panel of pixels for each group in turn. `tiles` holds the quantized
    coefficients, (tile, group, word, lane), and `scratch` is (3, 4 × panel row, lane).
    """
    word_count, sums, totals = basis.shape[1], view_vectors(scratch[0]), view_vectors(scratch[1:])
    coefficients, tile_areas = view_vectors(tiles), view_vectors(areas)
    for start in range(0, len(counts), PANEL_ROW_COUNT):
        for index in range(len(totals)):
            totals[index] = _ZERO
        for tile in range(len(tiles)):
            for group in range(4):
                first_row, source = 4 * start + PANEL_ROW_COUNT * group, 4 * tile + group
                products = multiply_panel(
                    basis, first_row * word_count, word_count, coefficients, source * word_count
                )
                for pixel in range(PANEL_ROW_COUNT):
                    sums[4 * pixel + group] = products[pixel]
            for pixel in range(PANEL_ROW_COUNT):
                covered = _classify_quadrants(sums, totals, pixel)
                tile_areas[tile] += covered * pixel_areas[np.uint64(start + pixel)]
        for index in range(len(totals)):
            counts[start + index // 8, index % 8] = sum_lanes(totals[index])


@jit_inline
def _classify_quadrants(sums: Array, totals: Array, pixel: int) -> Vector:
    """Add the classes of the four mirror images of `pixel` to `totals`; count those in either."""
    even, odd_in_x, odd_in_y, odd = (
        sums[4 * pixel],
        sums[4 * pixel + 1],
        sums[4 * pixel + 2],
        sums[4 * pixel + 3],
    )
    left, left_odd, right, right_odd = (
        even + odd_in_x,
        odd_in_y + odd,
        even - odd_in_x,
        odd_in_y - odd,
    )
    values = left + left_odd, right + right_odd, left - left_odd, right - right_odd
    covered = broadcast(_ZERO)
    for quadrant in range(4):
        is_conductive = values[quadrant] > CLASS_THRESHOLD
        is_resistive = values[quadrant] < -CLASS_THRESHOLD
        totals[8 * pixel + 2 * quadrant] += is_conductive
        totals[8 * pixel + 2 * quadrant + 1] += is_resistive
        covered += is_conductive + is_resistive
    return covered
