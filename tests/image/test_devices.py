"""End-to-end tests from devices' and simulators' files to the positions of the objects."""

import numpy as np
import pytest
from pyeit import mesh
from pyeit.eit import protocol
from pyeit.eit.fem import EITForward
from pyeit.mesh.wrapper import PyEITAnomaly_Circle
from scipy import ndimage
from typer.testing import CliRunner

from eitflow import InputError
from eitflow_cli.main import app


@pytest.fixture
def run_image(tmp_path):
    def run_command(*arguments):
        output_path = tmp_path / "out.npz"
        command = ["image", *map(str, arguments), "--model", "tank16", "--out", str(output_path)]
        assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
        return dict(np.load(output_path))

    return run_command


def find_objects(probability):
    """Return the center, as x + iy, of each connected region with `probability` > 0.5."""
    labels, object_count = ndimage.label(probability > 0.5)
    centers = ndimage.center_of_mass(labels > 0, labels, range(1, object_count + 1))
    return [complex(column - 31.5, 31.5 - row) / 32 for row, column in centers]


@pytest.fixture(scope="module")
def pyeit_tank():
    empty = mesh.create(16, h0=0.08)
    metal = PyEITAnomaly_Circle(center=[0.45, 0.25], r=0.2, perm=20.0)
    plastic = PyEITAnomaly_Circle(center=[-0.1, -0.5], r=0.2, perm=0.05)
    return empty, mesh.set_perm(empty, anomaly=[metal, plastic], background=1.0)


@pytest.mark.parametrize(
    ("rig", "order"),
    [("pyeit", "std"), ("pyeit-rotating", "fmmu"), ("pyeit-rotating", "rotate_meas")],
)
def test_pyeit_objects_are_located(run_image, pyeit_tank, tmp_path, rig, order):
    forward = EITForward(pyeit_tank[0], protocol.create(16, parser_meas=order))
    np.savetxt(tmp_path / "frames.txt", [forward.solve_eit(tank.perm) for tank in pyeit_tank])
    images = run_image(tmp_path / "frames.txt", "--rig", rig, "--reference", "0:1")
    assert find_objects(images["conductive_probability"][1]) == pytest.approx(
        [0.45 + 0.25j], abs=0.08
    )
    assert find_objects(images["resistive_probability"][1]) == pytest.approx(
        [-0.1 - 0.5j], abs=0.08
    )


def test_sciospec_cup_is_tracked_around_an_empty_tank(run_image, get_dataset_path):
    images = run_image(
        get_dataset_path("sciospec/adjacent"), "--reference", "0:20", "--samples", 100
    )
    assert not (images["inclusion_probability"][:45] > 0.5).any()
    assert not (images["conductive_probability"][100:210] > 0.5).any()
    track = [find_objects(frame) for frame in images["resistive_probability"][100:210]]
    assert {len(centers) for centers in track} == {1}
    angles = np.unwrap(np.angle(track).ravel())
    assert angles[0] - angles[-1] > 1.5 * np.pi  # clockwise, like the electrode numbering


def test_sample_data_objects_are_located(run_image, tmp_path):
    directory = tmp_path / "new" / "samples"
    for _ in range(2):  # the command is idempotent
        assert CliRunner().invoke(app, ["sample-data", str(directory)]).exit_code == 0
    options = "--rig", "eidors", "--reference", directory / "empty.csv"
    images = run_image(directory / "objects.csv", *options)
    assert find_objects(images["conductive_probability"][0]) == pytest.approx(
        [0.4 + 0.3j], abs=0.08
    )
    assert find_objects(images["resistive_probability"][0]) == pytest.approx(
        [-0.35 - 0.35j], abs=0.08
    )
    assert images["warnings"].tolist() == [""]


def test_sample_data_does_not_overwrite_other_files(tmp_path):
    (tmp_path / "objects.csv").write_text("original")
    with pytest.raises(InputError, match="exists with other content"):
        CliRunner().invoke(app, ["sample-data", str(tmp_path)], catch_exceptions=False)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["original"]


def test_kit4_file_needs_no_rig(run_image, get_dataset_path):
    reference_path = get_dataset_path("kit4/datamat_1_0.mat")
    files = get_dataset_path("kit4/datamat_5_1.mat"), "--reference", reference_path
    stated, preset = run_image(*files), run_image(*files, "--rig", "kit4")
    np.testing.assert_array_equal(stated["mean"], preset["mean"])
    assert len(find_objects(stated["conductive_probability"][0])) == 1
    assert len(find_objects(stated["resistive_probability"][0])) == 2
