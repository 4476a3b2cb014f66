"""Results of 3D bodies, of outlines with holes, and of absolute conductivity."""

from pathlib import Path

import meshio
import numpy as np
import pytest
import xarray as xr

import eitflow
from eitflow import Result
from eitflow.eit.imaging.grid import get_pixel_axis
from eitflow.io.plots.frame import FrameRenderer
from eitflow.io.writers import OutputSet, WriterContext
from eitflow.pipeline.frame_tasks import FrameOutcome
from eitflow.pipeline.statistics import RecordingStatistics
from eitflow.schemas import wire
from eitflow.schemas.results import Layout

BALL = {"x": 4, "y": -7, "z": 3}


def compute_centroid(weights, *coordinates):
    return [float(np.nansum(weights * values) / np.nansum(weights)) for values in coordinates]


def test_object_and_dataset_have_the_recipes_coordinates(volume_result):
    dataset, (ball,) = volume_result.to_xarray(), volume_result.objects
    assert dataset["low"].dims == ("z", "y", "x")
    assert dataset["z"].attrs == {"units": "cm"}
    weights = dataset["inclusion_probability"]
    for name, expected in BALL.items():
        assert weights.coords[name].weighted(weights.fillna(0)).mean() == pytest.approx(expected)
        assert ball.centroid[name].low < expected < ball.centroid[name].high
        assert dataset[f"object_{name}"].sel(band="high") == ball.centroid[name].high


def test_volume_survives_both_wire_formats(volume_result):
    message = volume_result.to_message()
    for decoded in (
        wire.from_json(wire.to_json(message)),
        wire.from_msgpack(wire.to_msgpack(message)),
    ):
        result = Result.model_validate(decoded)
        np.testing.assert_array_equal(result.high, volume_result.high)
        assert result.objects == volume_result.objects


def test_vtk_file_has_the_ball_at_its_position(volume_result, tmp_path):
    volume_result.to_vtk(tmp_path / "a.vtk")
    mesh = meshio.read(tmp_path / "a.vtk")
    weights = mesh.point_data["inclusion_probability"].ravel()
    assert compute_centroid(weights, *mesh.points.T) == pytest.approx(list(BALL.values()))
    assert mesh.point_data["inside"].sum() == 16 * 24 * 16


def test_every_format_writes_a_series_of_volumes(volume_result, tank_frames):
    statistics = RecordingStatistics()
    context = WriterContext("box", eitflow.read("tank.npy"), volume_result, statistics)
    paths = [Path(f"a.{suffix}") for suffix in ("npz", "nc", "vtk", "csv", "png")]
    with OutputSet(paths, context, overwrite=False) as outputs:
        for index in range(2):
            statistics.add_outcome(outcome := FrameOutcome(index, None, None, volume_result))
            outputs.write_frame(outcome)
    with xr.open_dataset("a.nc") as dataset:
        xr.testing.assert_equal(
            dataset["high"][1].drop_vars("frame"), volume_result.to_xarray()["high"]
        )
    np.testing.assert_allclose(np.load("a.npz")["z"], np.arange(-3.5, 20))
    assert {"low_0", "median_1"} < set(meshio.read("a.vtk").point_data)
    assert "object_1_z_high" in Path("a.csv").read_text()


def test_each_slice_shows_the_ball_at_its_position(volume_result):
    figure = volume_result.plot()
    for axes, names in zip(figure.axes, ("xy", "xz", "yz"), strict=False):
        (image,) = axes.images
        left, right, bottom, top = image.get_extent()
        fractions = (get_pixel_axis(24) + 1) / 2
        columns, rows = left + fractions * (right - left), top + fractions * (bottom - top)
        centroid = compute_centroid(image.get_array().filled(0) > 0.5, columns, rows[:, None])
        assert centroid == pytest.approx([BALL[name] for name in names], abs=0.2)
        assert axes.get_xlabel() + axes.get_ylabel() == names


def test_hole_is_blank_and_conductivity_is_scaled_to_its_values(volume_result):
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    layout = Layout(
        electrodes=2,
        first_electrode_deg=0,
        clockwise=False,
        unit="m",
        outline=square,
        holes=[0.4 * square],
        positions=[[1, 0], [-0.4, 0]],
    )
    median = np.full((16, 16), 0.024)
    images = {"median": median, "std": median / 20, "inclusion_probability": 0 * median}
    fields = {"quantity": "conductivity", "layout": layout, "objects": [], **images}
    result = volume_result.model_copy(update=fields)
    renderer = FrameRenderer(result, "", warning_line_count=0, dpi=50)
    pixels, axes = renderer.render_frame(result, ""), renderer.figure.axes[0]
    hole, body = (pixels[-int(y), int(x)] for x, y in axes.transData.transform([(0, 0), (0, 0.7)]))
    assert hole.min() == 255 > body.min()
    assert axes.images[0].get_clim() == pytest.approx((0.021, 0.027))
    assert axes.texts[1].get_position()[0] == pytest.approx(-0.4, abs=0.15)
