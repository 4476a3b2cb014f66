"""Sharp interfaces on a triangle mesh that does not conform to them."""

import numpy as np

from eitflow.runtime.arrays import Array, Indices
from eitflow.runtime.jit import jit_compile


@jit_compile
def compute_area_fractions(levels: Array, triangles: Indices) -> Array:
    """Return the fraction of each triangle where the linear interpolant of `levels` is positive.

    (sample, node) -> (sample, triangle). Unlike a test at the centroid, this is continuous in
    `levels`, and so is the likelihood.
    """
    fractions = np.empty((len(levels), len(triangles)), np.float32)
    vertices = np.ascontiguousarray(triangles.T).astype(np.uint32)
    values = np.empty((3, len(triangles)), np.float32)
    for sample in range(len(levels)):
        for vertex in range(3):
            for triangle in range(len(triangles)):
                values[vertex, triangle] = levels[sample, vertices[vertex, triangle]]
        for triangle in range(len(triangles)):
            a, b, c = values[0, triangle], values[1, triangle], values[2, triangle]
            fractions[sample, triangle] = compute_area_fraction(a, b, c)
    return fractions


@jit_compile
def compute_area_fraction(a: np.float32, b: np.float32, c: np.float32) -> np.float32:
    """Return the positive fraction of a triangle whose vertices have the levels `a`, `b`, `c`."""
    one, zero = np.float32(1), np.float32(0)
    low, high = min(min(a, b), c), max(max(a, b), c)
    middle = max(min(a, b), min(max(a, b), c))
    # The zero contour cuts off a triangle at the vertex whose sign differs from the other two.
    apex = low if middle > 0 else high
    apex_fraction = apex * apex / ((high - low) * abs(apex - middle))
    cut_fraction = one - apex_fraction if middle > 0 else apex_fraction
    return one if low > 0 else (cut_fraction if high > 0 else zero)


@jit_compile
def backpropagate_area_fractions(levels: Array, triangles: Indices, weights: Array) -> Array:
    """Return the gradient by `levels`, (sample, node), of the sum of `weights` × area fractions.

    `weights` is (sample, triangle).
    """
    gradients = np.zeros_like(levels)
    for sample in range(len(levels)):
        values = levels[sample]
        for triangle in range(len(triangles)):
            i, j, k = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
            if (values[i] > 0) == (values[j] > 0):
                if (values[i] > 0) == (values[k] > 0):
                    continue
                i, k = k, i
            elif (values[i] > 0) == (values[k] > 0):
                i, j = j, i
            # The contour cuts off the fraction a² / ((a − b)(a − c)) at vertex i.
            a, b, c = values[i], values[j], values[k]
            factor = weights[sample, triangle] * abs(a) / ((a - b) * (a - c))
            by_b, by_c = factor * a / (a - b), factor * a / (a - c)
            gradients[sample, i] += 2 * factor - by_b - by_c
            gradients[sample, j] += by_b
            gradients[sample, k] += by_c
    return gradients
