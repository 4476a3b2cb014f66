import numpy as np
import pytest
from typer.testing import CliRunner

from eitflow.eit.imaging.grid import get_pixel_axis
from eitflow.eit.imaging.objects import ObjectFinder
from eitflow.schemas.results import Layout, ModelId, Radius, Result
from eitflow_cli.main import app
from eitflow_cli.sample_data import SAMPLE_DIRECTORY


@pytest.fixture
def tank_frames(tmp_path, monkeypatch):
    """An empty tank, then frames with two objects, saved as tank.npy in the working directory."""
    monkeypatch.chdir(tmp_path)
    empty, objects = (
        np.loadtxt(SAMPLE_DIRECTORY / name, delimiter=",", ndmin=2)[0]
        for name in ("empty.csv", "objects.csv")
    )
    np.save("tank.npy", frames := np.array([empty, *[objects] * 4]))
    return frames


@pytest.fixture
def image_tank(tank_frames):
    """A function that runs `eitflow image` on tank.npy with more options, and returns stdout."""

    def run_command(options, exit_code=0):
        command = (
            f"image tank.npy --model tank16 --rig eidors --reference 0:1 --samples 100 {options}"
        )
        result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result.output

    return run_command


@pytest.fixture(scope="session")
def volume_result():
    """A 16 × 24 × 16 cm box around (0, 0, 8), with a conductive ball at (4, −7, 3)."""
    axis = get_pixel_axis(24)
    z, y, x = np.meshgrid(8 + 12 * axis, -12 * axis, 12 * axis, indexing="ij")
    mask = (abs(x) < 8) & (abs(z - 8) < 8)
    mean = np.where(mask, np.exp(-((x - 4) ** 2 + (y + 7) ** 2 + (z - 3) ** 2) / 8), np.nan)
    positions = [[2 / 3, -0.6, -0.4], [0, 1, 0], [-2 / 3, -0.6, 0.3], [0, 0, 2 / 3]]
    layout = Layout(
        electrodes=4,
        first_electrode_deg=0,
        clockwise=False,
        positions=positions,
        center=[0, 0, 8],
        scale=12,
        unit="cm",
    )
    samples = mean[mask] + 0.05 * np.random.default_rng(0).standard_normal((100, mask.sum()))
    return Result(
        quantity="log_change",
        median=mean,
        mean=mean,
        std=0.05 + 0 * mean,
        low=mean - 0.08,
        high=mean + 0.08,
        inclusion_probability=mean.round(),
        area={"median": 0.01, "low": 0.005, "high": 0.02},
        objects=ObjectFinder(mask, layout).find_objects(samples),
        radius=Radius(value=1, percentile=50),
        warnings=[],
        layout=layout,
        model=ModelId(name="box", hash="0"),
        timing_ms={},
    )
