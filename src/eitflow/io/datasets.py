"""Convert results to xarray datasets, and to the tree of groups that ArviZ uses."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from eitflow.io.coordinates import compute_coordinates, get_image_dims
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError
from eitflow.schemas.problem_results import Band, ProblemResult
from eitflow.schemas.results import Breath, DetectedObject, Interval, Result

_BAND_LABELS = ("low", "median", "high")
_SAMPLE_DIMS = ("draw", "parameter")


def build_dataset(result: Result | ProblemResult) -> xr.Dataset:
    """Return every array and interval of `result`, with its model and warnings as attributes."""
    dataset = _convert_frame(result) if isinstance(result, Result) else _convert_problem(result)
    dataset["radius"], dataset["radius_percentile"] = result.radius.value, result.radius.percentile
    return dataset.assign_attrs(_build_attributes(result))


def build_inference_data(result: Result | ProblemResult) -> xr.DataTree:
    """Return the group `posterior` of `result`, and a problem's observed and constant data."""
    if result.samples is None:
        raise InputError('the result has no samples; request them with include=["samples"]')
    samples = xr.DataArray(result.samples[None], dims=("chain", "draw", "parameter"))
    samples = samples.assign_coords({dim: np.arange(size) for dim, size in samples.sizes.items()})
    if isinstance(result, Result):
        groups = {"posterior": samples.to_dataset(name="samples")}
    else:
        groups = {
            "posterior": samples.assign_coords(parameter=result.parameters).to_dataset("parameter"),
            "observed_data": xr.Dataset({"observation": _convert_table(result.observation)}),
        }
        if result.design is not None:
            design = _convert_table(result.design, "condition")
            groups["constant_data"] = xr.Dataset({"design": design})
    attributes = {"inference_library": "eitflow", **_build_attributes(result)}
    return xr.DataTree.from_dict(
        {name: group.assign_attrs(attributes) for name, group in groups.items()}
    )


def _convert_frame(result: Result) -> xr.Dataset:
    image_dims = get_image_dims(result)
    dims_by_field = {"samples": _SAMPLE_DIMS, "sample_images": ("image", *image_dims)}
    units = {"units": result.layout.unit} if result.layout.unit else {}
    coords = {name: (name, values, units) for name, values in compute_coordinates(result).items()}
    arrays = {
        name: (dims_by_field.get(name, image_dims), value)
        for name, value in result
        if isinstance(value, np.ndarray)
    }
    stream_coords = result.model_dump(include={"seq", "time"}, exclude_none=True)
    dataset = xr.Dataset(
        {**arrays, "area": _convert_interval(result.area)},
        coords={**coords, **stream_coords},
        attrs={"quantity": result.quantity},
    )
    if result.reference_id:
        dataset.attrs["reference_id"] = result.reference_id
    if result.objects is not None:
        dataset = dataset.assign(_convert_objects(result.objects, image_dims[::-1]))
    if result.signals:
        dataset["signals"] = _stack_intervals(result.signals, "region")
    return dataset.assign(_convert_breath(result.breath)) if result.breath else dataset


def _convert_objects(objects: list[DetectedObject], axes: tuple[str, ...]) -> dict[str, Any]:
    def stack_bounds(intervals: list[Interval]) -> tuple[tuple[str, str], Array]:
        bounds = [[getattr(interval, label) for label in _BAND_LABELS] for interval in intervals]
        return ("object", "band"), np.reshape(bounds, (-1, len(_BAND_LABELS)))

    return {
        "object_kind": ("object", np.array([item.kind for item in objects], str)),
        "object_probability": ("object", np.array([item.probability for item in objects])),
        **{
            f"object_{axis}": stack_bounds([item.centroid[axis] for item in objects])
            for axis in axes
        },
        "object_fraction": stack_bounds([item.fraction for item in objects]),
    }


def _convert_breath(breath: Breath) -> dict[str, xr.DataArray]:
    tidal_images = np.stack([breath.tidal_low, breath.tidal_image, breath.tidal_high])
    return {
        "tidal_image": xr.DataArray(tidal_images, dims=("band", "y", "x")),
        "shares": _stack_intervals(breath.shares, "part"),
        "centre_of_ventilation": _stack_intervals(breath.centre_of_ventilation, "direction"),
        **{name: _convert_interval(value) for name, value in breath if isinstance(value, Interval)},
    }


def _convert_problem(result: ProblemResult) -> xr.Dataset:
    observation = _convert_table(result.observation)
    dataset = xr.Dataset(
        {
            "samples": (_SAMPLE_DIMS, result.samples),
            "mean": ("parameter", result.mean),
            "std": ("parameter", result.std),
            "quantiles": (("level", "parameter"), np.stack(list(result.quantiles.values()))),
            "observation": observation,
        },
        coords={"parameter": result.parameters, "level": list(map(float, result.quantiles))},
    )
    if result.design is not None:
        dataset["design"] = _convert_table(result.design, "condition")
    if result.predictive is not None:
        dataset["predictive"] = _convert_interval(result.predictive, *observation.dims)
    if solution := result.solution:
        dataset = dataset.assign_coords(solution.axes)
        for name, band in solution.quantities.items():
            dataset[name] = _convert_interval(band, *solution.axes)
    return dataset


def _convert_table(table: Array, column_dim: str = "observed") -> xr.DataArray:
    return xr.DataArray(table, dims=("row", column_dim)[: table.ndim])


def _convert_interval(interval: Interval | Band, *dims: Hashable) -> xr.DataArray:
    values = np.stack([getattr(interval, label) for label in _BAND_LABELS])
    return xr.DataArray(values, dims=("band", *dims), coords={"band": list(_BAND_LABELS)})


def _stack_intervals(intervals: dict[str, Interval], dim: str) -> xr.DataArray:
    arrays = {name: _convert_interval(interval) for name, interval in intervals.items()}
    return xr.Dataset(arrays).to_dataarray(dim)


def _build_attributes(result: Result | ProblemResult) -> dict[str, Any]:
    """Return only strings and numbers, the attribute types that netCDF can store."""
    refinement = result.refinement.model_dump(exclude_none=True) if result.refinement else {}
    return {
        "model": result.model.name,
        "model_hash": result.model.hash,
        "warnings": "\n".join(f"{warning.code}: {warning.message}" for warning in result.warnings),
        **{
            f"refinement_{name}": int(value) if isinstance(value, bool) else value
            for name, value in refinement.items()
        },
    }
