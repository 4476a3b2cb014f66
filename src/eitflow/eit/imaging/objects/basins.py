"""Watershed segmentation of a signed image into the basins of its peaks and troughs."""

from itertools import product

import numpy as np

from eitflow.runtime.arrays import Array, Indices, Mask
from eitflow.runtime.jit import jit_compile, jit_inline

MIN_SADDLE_RATIO = 0.7
"""Two peaks are one object if the saddle between them reaches this fraction of the lower one."""


def list_neighbors(mask: Mask) -> Indices:
    """Return the indices of each point's neighbors in `mask`, or −1: (point, 3^d − 1)."""
    indices = np.pad(
        np.where(mask, np.cumsum(mask).reshape(mask.shape) - 1, -1), 1, constant_values=-1
    )
    offsets = np.array([step for step in product((-1, 0, 1), repeat=mask.ndim) if any(step)])
    positions = np.argwhere(mask)[:, None] + 1 + offsets
    return np.ascontiguousarray(indices[tuple(np.moveaxis(positions, -1, 0))], np.int32)


def find_basins(
    image: Array, neighbors: Indices, min_magnitude: float, min_peak: float
) -> tuple[Indices, Indices]:
    """Segment the points of `image`, (point,), whose magnitude exceeds `min_magnitude`.

    Return the points of the basins that reach `min_peak`, and offsets, (basin + 1,): basin i is
    `points[offsets[i] : offsets[i + 1]]`. Basins, and their points, descend in magnitude.
    """
    magnitudes = np.abs(image)
    order = np.flatnonzero(magnitudes > min_magnitude)
    order = order[np.argsort(-magnitudes[order])]
    parents = np.full(len(image), -1)
    points, offsets = np.empty_like(order), np.zeros(len(order) + 1, np.int64)
    _build_peak_forest(image, neighbors, order, parents)
    basin_count = _group_by_root(magnitudes, min_peak, order, parents, points, offsets)
    return points[: offsets[basin_count]], offsets[: basin_count + 1]


@jit_compile
def _group_by_root(
    magnitudes: Array,
    min_peak: float,
    order: Indices,
    parents: Indices,
    points: Indices,
    offsets: Indices,
) -> int:
    """Fill `points` and `offsets` as `find_basins` returns them; return the number of basins."""
    for point in order:
        parents[point] = _find_root(parents, point)
    basin_count = count = 0
    for peak in order:
        if parents[peak] == peak and magnitudes[peak] >= min_peak:
            for point in order:
                if parents[point] == peak:
                    points[count] = point
                    count += 1
            basin_count += 1
            offsets[basin_count] = count
    return basin_count


@jit_compile
def _build_peak_forest(image: Array, neighbors: Indices, order: Indices, parents: Indices) -> None:
    """Link `parents`, initially −1, into a forest whose roots are the peaks, in `order`."""
    for point in order:
        highest = point
        for neighbor in neighbors[point]:
            is_linked = neighbor >= 0 and parents[neighbor] >= 0
            if not is_linked or image[neighbor] * image[point] < 0:
                continue
            if highest != point:
                _merge_peaks(image, parents, highest, neighbor, abs(image[point]))
            if highest == point or abs(image[neighbor]) > abs(image[highest]):
                highest = neighbor
        parents[point] = highest if highest == point else _find_root(parents, highest)


@jit_inline
def _merge_peaks(image: Array, parents: Indices, first: int, second: int, saddle: float) -> None:
    higher, lower = _find_root(parents, first), _find_root(parents, second)
    if abs(image[lower]) > abs(image[higher]):
        higher, lower = lower, higher
    if saddle >= MIN_SADDLE_RATIO * abs(image[lower]):
        parents[lower] = higher


@jit_inline
def _find_root(parents: Indices, point: int) -> int:
    while parents[point] != point:
        point = parents[point]
    return point
