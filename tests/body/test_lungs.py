"""The shipped lungs16, on simulated chests and on measured ones."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import eitflow
from eitflow import InputError
from eitflow.eit.body.geometry import BodyGeometry
from eitflow.eit.body.pixels import get_pixel_points
from eitflow.eit.body.raster import BodyRaster
from eitflow.eit.breathing.phantom import RIG, ChestPhantom, add_relative_noise, map_to_disk
from eitflow.runtime.threads import limit_blas_threads
from eitflow_cli.main import app
from testing.chests import score_breaths, simulate_breaths
from testing.datasets import drop_electrodes
from testing.greit import Greit
from testing.subjects import SUBJECTS


def test_held_out_chests_have_calibrated_intervals_and_lower_error_than_greit(lungs16):
    spec = lungs16.manifest.recipe.problem
    raster = BodyRaster(spec)
    held_out = list(simulate_breaths(raster, 40, seed=5, refinement=1))
    scores, greit = score_breaths(lungs16, held_out), Greit(spec, raster.geometry)
    greit.configure(lungs=0.4, p=0, lamb=1e-3, ratio=0.05)  # The benchmark's tuned values.
    assert scores["image_error"] < greit.compute_mean_error(held_out)
    # The standard error of a coverage is about 0.04 with 40 chests; the benchmark uses 400.
    assert 0.82 < scores["share_coverage_90"] < 0.98
    assert 0.82 < scores["centre_coverage_90"] < 0.98


@pytest.mark.parametrize(("angle", "clockwise"), [(90, True), (90, False), (270, True), (0, False)])
def test_right_lung_is_on_the_image_left_for_any_belt_orientation(lungs16, angle, clockwise):
    rng = np.random.default_rng(1)
    chest = ChestPhantom(rng, refinement=1)
    chest.ventilation_weights[:] = 1, 0.1
    permutation = np.argsort(
        (round((90 - angle) / 22.5) + np.arange(16) * (1 if clockwise else -1)) % 16
    )
    permuted_rig = replace(
        RIG, drive=RIG.drive[:, permutation], measure=RIG.measure[:, permutation]
    )
    frames = add_relative_noise(
        chest.simulate_readings(np.array([0, 0, 0.1, 0.3, 0.4, 0.3, 0.1, 0]), permuted_rig), rng
    )
    rig = {"preset": "eidors", "first_electrode_deg": angle, "clockwise": clockwise}
    (breath,) = lungs16.breaths(frames, rig=rig)
    assert breath.shares["right"].median > 0.85
    assert np.nanargmin(breath.tidal_image) % 64 < 32


def test_breaths_are_independent_of_the_reference(lungs16, breathing):
    breaths = lungs16.breaths(breathing, rig=RIG, rate=10, samples=50)
    results = lungs16.results(breathing, rig=RIG, rate=10, samples=50, reference=breathing[7])
    attached = [result.breath for result in results if result.breath]
    exclude = {"eeli", "tidal_change", "ventilation_delay_sd", "pendelluft"}
    dumps = ([b.model_dump(exclude=exclude) for b in group] for group in (attached, breaths))
    np.testing.assert_equal(*dumps)
    actual, expected = ([b.tidal_change.median for b in group] for group in (attached, breaths))
    assert actual == pytest.approx(expected, rel=0.05)
    assert attached[1].eeli.high < 0  # The reference is near a peak.
    assert [breath.rate.median for breath in breaths[1:]] == pytest.approx([30] * 3, rel=0.02)


def test_dead_electrode_is_reported_and_all_breaths_are_found(lungs16, breathing):
    intact, degraded = (
        lungs16.breaths(frames, rig=RIG)
        for frames in (breathing, drop_electrodes(RIG, breathing, [4], 0))
    )
    assert [breath.warnings[0].electrodes for breath in degraded] == [[5]] * 4
    assert intact[0].shares["left"].low < degraded[0].shares["left"].median
    assert intact[0].shares["left"].high > degraded[0].shares["left"].median


def test_invalid_frames_are_reported(lungs16, breathing):
    frames = breathing[:3].copy()
    frames[1] = np.nan
    with pytest.warns(UserWarning, match="frame 1 is skipped"):
        assert [result.seq for result in lungs16.results(frames, rig=RIG)] == [0, 2]
    with pytest.raises(InputError, match="a single frame"):
        lungs16.breaths(breathing[:1], rig=RIG)


def test_image_command_writes_the_breaths(lungs16, breathing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("chest.npy", breathing)
    command = "image chest.npy --rig eidors --samples 50 --rate 10 --model"
    output_options = "--out a.npz --out a.csv --out a.png"
    assert (
        "4, mean period 20.0"
        in CliRunner().invoke(app, f"{command} lungs16 {output_options}").output
    )
    with limit_blas_threads():  # As in the command; multithreaded BLAS rounds differently.
        breaths, saved = lungs16.breaths(breathing, rig=RIG, samples=50), np.load("a.npz")
    np.testing.assert_array_equal(saved["tidal_image"], [breath.tidal_image for breath in breaths])
    assert saved["signal_global_median"][saved["breath_peak"].astype(int)].max() < -0.03
    rows = [
        row for row in csv.DictReader(Path("a.csv").read_text().split("\n")) if row["breath_peak"]
    ]
    shares = [float(row["breath_share_left_high"]) for row in rows]
    assert shares == pytest.approx([breath.shares["left"].high for breath in breaths], abs=1e-6)
    assert "--model lungs16" in CliRunner().invoke(app, f"{command} tank16 --reference 0:1").output


@pytest.mark.parametrize("name", SUBJECTS)
def test_measured_chests_have_the_spectral_period_two_lungs_and_no_boundary_artifact(
    lungs16, get_dataset_path, name
):
    subject = SUBJECTS[name]
    source = subject.open_recording(get_dataset_path)
    breaths = lungs16.breaths(source.recording, rig=source.rig, samples=100)
    if subject.spectral_period:
        periods = [breath.period_frames.median for breath in breaths[1:]]
        assert np.mean(periods) == pytest.approx(subject.spectral_period, rel=0.1)
    if name == "neonate":  # Its lungs merge at the back of the image.
        return
    ventilation = -np.mean(
        [breath.tidal_image / -breath.tidal_change.median for breath in breaths], axis=0
    )
    disk = map_to_disk(
        BodyGeometry.from_spec(lungs16.manifest.recipe.problem).outline, get_pixel_points(64)
    )
    profile = np.nansum(ventilation, axis=0)
    assert min(profile[:28].max(), profile[36:].max()) > 1.3 * profile[28:36].min()
    assert np.nanmax(np.abs(ventilation[np.abs(disk) > 0.93])) < 0.2 * np.nanmax(ventilation)


def test_neonate_get_and_mat_files_give_the_same_images(lungs16, get_dataset_path):
    from_get, from_mat = (
        list(lungs16.results(eitflow.read(get_dataset_path(name)), samples=20))
        for name in ("lungs/P04P-1016.get", "eidors/neonate_2006.mat")
    )
    np.testing.assert_allclose([r.mean for r in from_get], [r.mean for r in from_mat], atol=1e-4)
    tidal = (
        [r.breath.tidal_image for r in results if r.breath] for results in (from_get, from_mat)
    )
    np.testing.assert_allclose(*tidal, atol=1e-4)
