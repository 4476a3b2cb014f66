import numpy as np
import pytest

import eitflow
from testing import measured_bodies as measured
from testing.datasets import Kit4Dataset
from testing.object_scores import ObjectScores


def load_body(name):
    return eitflow.load(measured.RECIPE_DIRECTORY / f"{name}.toml")


def find_nearest(result, position):
    """Return the kind of the object nearest to `position`, and its distance."""
    distances = [np.linalg.norm(measured.get_centroid(item) - position) for item in result.objects]
    return result.objects[np.argmin(distances)].kind, min(distances)


@pytest.fixture(scope="module")
def act5(get_dataset_path):
    rig, water = measured.read_act5(get_dataset_path("act5"), "saline")
    return load_body("act5"), rig, water, measured.read_act5(get_dataset_path("act5"), "1targ")[1]


def test_disk_shows_every_golf_ball(disk, get_dataset_path):
    rig, reference, frames = measured.read_ottawa(get_dataset_path("ottawa"), "ph3t2")
    positions_cm = [[(0, 0)], [(0, 7)], [(0, 7), (-7, 0)]]
    results = disk.results(frames, rig=rig, reference=reference)
    for result, balls in zip(results, positions_cm, strict=True):
        assert len(result.objects) == len(balls)
        for position in np.divide(balls, 15):
            assert find_nearest(result, position) == ("resistive", pytest.approx(0, abs=0.15))


def test_disk_gives_kit4_objects_their_sign(disk, get_dataset_path):
    kit4 = Kit4Dataset(get_dataset_path("kit4"))
    for case, result in kit4.reconstruct_cases(disk, "all", kit4.targets).items():
        truth = kit4.rasterize_truth(case)
        for sign in set(truth[np.abs(truth) == 1]):
            assert sign * result.mean[truth == sign].mean() > 0.3, case
        scores = ObjectScores()
        scores.add_frame(result.objects, kit4.list_objects(case))
        assert (scores.recall, scores.false_count, result.warnings) == (1, 0, []), case


def test_pail_locates_the_central_ball(get_dataset_path):
    rig, reference, frames = measured.read_ottawa(get_dataset_path("ottawa"), "ph2t1")
    result = load_body("pail").posterior(frames[0], rig=rig, reference=reference, grid=16)
    assert find_nearest(result, (0, 0, 15)) == ("resistive", pytest.approx(0, abs=2))


def test_pail_refinement_converges_on_both_balls(get_dataset_path):
    rig, reference, frames = measured.read_ottawa(get_dataset_path("ottawa"), "ph2t1")
    options = {"rig": rig, "reference": reference, "grid": 16, "samples": 200}
    result = load_body("pail").refine(frames[3], proposals=1024, max_seconds=120, **options)
    assert result.refinement.converged
    assert len(result.objects) == 2
    for position in (7, 0, 10), (0, 7, 20):
        assert find_nearest(result, position) == ("resistive", pytest.approx(0, abs=4))


def test_act5_sphere_is_the_only_object(act5):
    model, rig, water, sphere = act5
    frames = [sphere[0], *water[50::10]]
    result, *others = model.results(frames, rig=rig, reference=water[:50].mean(axis=0), grid=32)
    assert result.mean.shape == (32, 32, 32)
    assert len(result.objects) == 1
    assert find_nearest(result, measured.ACT5_SPHERE_CM) == (
        "conductive",
        pytest.approx(0, abs=1.5),
    )
    assert not any(other.objects for other in others)


def test_act5_gain_fault_is_reported_and_is_not_an_object(act5):
    model, rig, water, sphere = act5
    frames = np.where(rig.measure[:, 5], 1.03, 1) * [water[-1], sphere[0]]
    results = model.results(frames, rig=rig, reference=water[:50].mean(axis=0), grid=32)
    assert [(len(item.objects), item.bad_electrodes) for item in results] == [(0, [6]), (1, [6])]


def test_act5_water_has_its_conductivity_and_no_object(act5):
    model, rig, water, _ = act5
    result = model.posterior(water[0], rig=rig, grid=16)
    assert np.nanmedian(result.median) == pytest.approx(0.024, rel=0.1)
    assert (result.objects, result.warnings) == ([], [])


def test_rpi_intervals_hold_the_true_conductivities(get_dataset_path):
    rig, _, phantom = measured.read_rpi(get_dataset_path("rpi"))
    result = load_body("rpi").posterior(phantom, rig=rig)
    for name, (truth, mask) in measured.build_rpi_regions().items():
        assert result.median[mask].mean() == pytest.approx(truth, rel=0.3), name
        assert result.low[mask].mean() < truth < result.high[mask].mean(), name
