import numpy as np
import pytest

import eitflow
from eitflow.analysis.objects.tracking import ObjectTracker
from eitflow.eit.imaging.grid import get_disk_mask, get_pixel_centers
from eitflow.eit.imaging.objects import ObjectFinder
from eitflow.schemas.results import DetectedObject
from testing.object_scores import count_noise_objects, score_disk, score_tank16

GRID = 28
STRONG_BLOB = (1, -0.4, 0.3)


def find_blobs(*blobs, noise=0.03):
    """Find the objects in noisy samples of Gaussian `blobs`, each an (amplitude, x, y)."""
    points = get_pixel_centers(GRID)
    mean = sum(a * np.exp(-np.square(points - (x, y)).sum(axis=1) / 0.05) for a, x, y in blobs)
    errors = noise * np.random.default_rng(0).standard_normal((100, 1))
    return ObjectFinder(get_disk_mask(GRID)).find_objects(mean + errors)


@pytest.mark.parametrize(
    ("second_blob", "expected_count"),
    [
        pytest.param((0.5, 0.4, -0.2), 2, id="weaker object"),
        pytest.param((-0.6, 0.4, -0.2), 2, id="object of the other kind"),
        pytest.param((0.9, 0.95, 0), 2, id="object at the wall"),
        pytest.param((0.5, 0.95, 0), 1, id="side lobe at the wall"),
        pytest.param((-0.32, 0.2, 0.3), 1, id="ring"),
        pytest.param((0.9, -0.05, 0.3), 1, id="second peak of one object"),
    ],
)
def test_side_lobes_are_not_objects(second_blob, expected_count):
    assert len(find_blobs(STRONG_BLOB, second_blob)) == expected_count


def test_likeliest_object_is_first():
    first, second = find_blobs(STRONG_BLOB, (0.5, 0.4, -0.2), noise=0.12)
    assert first.probability == 1 > second.probability >= 0.5
    assert [value.median for value in first.centroid.values()] == pytest.approx(
        [-0.4, 0.3], abs=0.01
    )
    assert second.centroid["x"].median == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("name", ["tank16", "disk"])
def test_intervals_cover_simulated_objects_and_noise_gives_none(name):
    model = eitflow.load(name)
    scores = score_tank16(model, 100) if name == "tank16" else score_disk(model, 60, 16)
    assert scores.recall > 0.8
    assert scores.false_count <= 0.05 * scores.true_count
    standard_error = np.sqrt(0.9 * 0.1 / len(scores.covers_position))
    assert np.mean(scores.covers_position) == pytest.approx(0.9, abs=0.05 + standard_error)
    assert np.mean(scores.covers_fraction) >= 0.85 - standard_error
    assert count_noise_objects(model, 50) == 0


def test_tracks_follow_objects_through_reordering_and_a_missed_frame():
    def create_object(x, kind="resistive"):
        interval = {"median": x, "low": x, "high": x}
        return DetectedObject(kind=kind, probability=1, centroid={"x": interval}, fraction=interval)

    frames = [[0, 4], [4.5, 1], [], [2, 5], [-9]]
    tracker = ObjectTracker(body_radius=10)
    tracks = [tracker.assign_tracks(list(map(create_object, frame))) for frame in frames]
    assert tracks == [[1, 2], [2, 1], [], [1, 2], [3]]
    assert tracker.assign_tracks([create_object(-9, "conductive")]) == [4]
