"""`examples/two-ring-belt.toml`, a chest in 3D."""

from pathlib import Path

import numpy as np
import pytest

import eitflow
from eitflow.eit.breathing.phantom import add_relative_noise

RECIPE_PATH = Path(__file__).parents[2] / "examples/two-ring-belt.toml"


@pytest.fixture(scope="module")
def image_change():
    model = eitflow.load(RECIPE_PATH)

    def image(reference, frame):
        options = {"rig": "goe-mf2", "grid": 16, "samples": 50}
        return model.posterior(frame, reference=reference, **options).to_xarray()["mean"]

    return image


def test_air_is_located_by_side_and_height(image_change):
    centers = np.array([[-8, 0, 18], [8, 0, 12]])

    def compute_conductivity(points):
        is_air = np.linalg.norm(points - centers[:, None], axis=-1) < 4
        return 1 - 0.4 * np.vstack([np.zeros(len(points)), is_air])

    readings = eitflow.simulate(RECIPE_PATH, "goe-mf2", compute_conductivity)
    reference, *frames = add_relative_noise(np.abs(readings), np.random.default_rng(0), 1e-4)
    for center, frame in zip(centers, frames, strict=True):
        volume = image_change(reference, frame)
        minimum = volume[volume.argmin(...)]
        assert [float(minimum[axis]) for axis in "xyz"] == pytest.approx(center, abs=3)


def test_measured_breath_lowers_the_conductivity_inside_the_chest(image_change, get_dataset_path):
    frames = list(eitflow.read(get_dataset_path("two-planes/vivo150905_t2_001.get")))
    volume = image_change(frames[40].voltages, frames[58].voltages)
    minimum = volume[volume.argmin(...)]
    assert float(minimum) < -2 * float(volume.max())
    assert abs(complex(minimum.x, minimum.y)) < 9
