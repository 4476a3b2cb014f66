"""Conversion of outputs to JSON snapshots, and their comparison with the recorded ones.

A dictionary may gain keys. Everything that was recorded must still be there with the same type
and value. Human-readable text and values that vary between runs are compared by type only.
"""

import math
from collections.abc import Mapping

import numpy as np

from tests.golden.release import WARNING_CODES

TEXT_KEYS = {"message", "detail", "description", "title", "fault"}
VOLATILE_KEYS = {"uid", "accepted", "timing_ms"}
MAX_ARRAY_VALUES = 64
RELATIVE_TOLERANCE = 2e-3
ABSOLUTE_TOLERANCE = 2e-5
# On another CPU, rounding can move one sample's pixel across a class boundary.
THRESHOLDED_KEYS = ("median", "mean", "std", "probability", "sample_images")
ARRAY_PREFIX = "array "
# The release computed these in a lung region that each breath redrew, which hid collapsed lung.
# The golden chest has two sound lungs, so its corrected figures stay within these tolerances.
CORRECTED_TOLERANCES = {"share": 0.2, "centre_": 0.02, "global_inhomogeneity": 0.5}


def create_snapshot(value, type_only_keys=(), is_type_only=False):
    """Return `value` as JSON data. Values below any of `type_only_keys` keep only their type."""
    if isinstance(value, Mapping):
        masked_keys = TEXT_KEYS | VOLATILE_KEYS | set(type_only_keys)
        return {
            str(key): create_snapshot(
                _select_released_warnings(item) if key == "warnings" else item,
                type_only_keys,
                is_type_only or key in masked_keys,
            )
            for key, item in value.items()
        }
    if isinstance(value, np.ndarray):
        if value.dtype.kind != "f":
            return create_snapshot(value.tolist(), type_only_keys, is_type_only)
        return _encode_array(value, is_type_only)
    if isinstance(value, list | tuple):
        return [create_snapshot(item, type_only_keys, is_type_only) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if value is not None and (is_type_only or isinstance(value, bytes)):
        return f"<{type(value).__name__}>"
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else str(value)
    return value


def find_differences(actual, expected, tolerance=RELATIVE_TOLERANCE, path=""):
    """Yield a message for each part of the snapshot `expected` that `actual` does not match.

    `tolerance` is relative to a float, or to an array's largest magnitude; 0 requires equality.
    """
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, item in expected.items():
            if key in actual:
                yield from find_differences(actual[key], item, tolerance, f"{path}/{key}")
            else:
                yield f"{path}/{key}: missing"
    elif isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        for index, item in enumerate(expected):
            yield from find_differences(actual[index], item, tolerance, f"{path}/{index}")
    elif not _is_match(actual, expected, tolerance, path):
        yield f"{path}: expected {expected!r:.400}, got {actual!r:.400}"


def _select_released_warnings(warnings):
    """Drop warnings whose code a later release introduced."""
    if not isinstance(warnings, list):
        return warnings
    return [item for item in warnings if not isinstance(item, dict) or _is_released_warning(item)]


def _is_released_warning(warning):
    return warning["code"] in WARNING_CODES


def _encode_array(array, is_type_only):
    """Return the dtype, the shape and up to MAX_ARRAY_VALUES evenly spaced values as one string."""
    header = f"{ARRAY_PREFIX}{array.dtype.name} {list(array.shape)}:"
    if is_type_only:
        return header
    indices = np.linspace(0, array.size - 1, min(array.size, MAX_ARRAY_VALUES)).round().astype(int)
    return " ".join([header, *(f"{value:.4g}" for value in array.ravel()[indices])])


def _is_match(actual, expected, tolerance, path):
    if type(actual) is not type(expected):
        return False
    tolerance = max([tolerance, *(v for key, v in CORRECTED_TOLERANCES.items() if key in path)])
    if isinstance(expected, float) and tolerance:
        return math.isclose(actual, expected, rel_tol=tolerance, abs_tol=ABSOLUTE_TOLERANCE)
    if isinstance(expected, str) and expected.startswith(ARRAY_PREFIX):
        return _is_array_match(actual, expected, tolerance, path.endswith(THRESHOLDED_KEYS))
    return actual == expected


def _is_array_match(actual, expected, tolerance, is_thresholded):
    actual_header, _, actual_text = actual.partition(":")
    expected_header, _, expected_text = expected.partition(":")
    if actual_header != expected_header:
        return False
    actual_values = np.array(actual_text.split(), float)
    expected_values = np.array(expected_text.split(), float)
    if not np.array_equal(np.isnan(actual_values), np.isnan(expected_values)):
        return False
    scale = np.nanmax(np.abs(expected_values), initial=0)
    max_error = max(tolerance * scale, ABSOLUTE_TOLERANCE)
    mismatch_count = np.sum(np.abs(actual_values - expected_values) > max_error)
    return mismatch_count <= int(is_thresholded and expected_values.size == MAX_ARRAY_VALUES)
