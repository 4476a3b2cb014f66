"""`eitflow.analyze` on public recordings."""

import numpy as np
import pytest

import eitflow
from eitflow.pipeline.reference import iter_inspirations


@pytest.fixture(scope="module")
def analyze_files(lungs16, get_dataset_path):
    def analyze(*names, **options):
        paths = [get_dataset_path(name) for name in names]
        return eitflow.analyze(paths, model=lungs16, samples=100, grid=8, **options)

    return analyze


def test_pig_is_recruited_and_its_descending_steps_are_found(analyze_files):
    steps = analyze_files("lungs/p1130107.get").steps
    assert [step.start for step in steps[-5:]] == pytest.approx(
        [900, 1005, 1100, 1195, 1290], abs=30
    )
    assert steps[0].global_inhomogeneity.median - steps[-6].global_inhomogeneity.median > 0.3


def test_collapse_falls_and_overdistension_rises_with_peep_in_ards(analyze_files):
    names = [f"peep/1007_c{number}.get" for number in range(1, 5)]
    steps = analyze_files(*names, rate=13, peep=[15, 20, 25, 30], driving_pressure=15).steps
    assert (np.diff([step.collapse.median for step in steps]) < 0).all()
    assert (np.diff([step.overdistension.median for step in steps]) > 0).all()


def test_heart_rate_after_exercise(analyze_files):
    analysis = analyze_files("lungs/vivo150905_t1_004.get", rate=12.5)
    assert analysis.heart_rate.median == pytest.approx(90, rel=0.05)
    assert analysis.breathing_rate.median == pytest.approx(33.5, rel=0.1)


def count_breaths(path, rate=None, **options):
    recording = eitflow.read(path, **options).with_frame_rate(rate)
    return len(list(iter_inspirations(recording, recording.rig))), recording.length


@pytest.mark.parametrize("is_timed", [False, True])
@pytest.mark.parametrize(
    ("name", "frame_rate", "breathing_rate"),
    [
        ("lungs/vivo150905_t1_004.get", 12.5, 33.5),
        ("lungs/P04P-1016.get", 13, 37.6),
        # The highest spectral peak: 12 mandatory breaths a minute, and spontaneous ones.
        ("lungs/CHB_CONV05-ref.get", 44, 47.8),
        ("injury/1-control.RAW", 1, 14.5),
        ("injury/1-injury.RAW", 1, 14.5),
        ("injury/2-control.RAW", 1, 10.5),
        ("injury/2-injury.RAW", 1, 9.9),
    ],
)
def test_breath_count_matches_the_spectrum(
    get_dataset_path, name, frame_rate, breathing_rate, is_timed
):
    count, frame_count = count_breaths(get_dataset_path(name), frame_rate if is_timed else None)
    assert count == pytest.approx(breathing_rate * frame_count / frame_rate / 60, rel=0.1)


@pytest.mark.parametrize(
    ("name", "options", "max_count"),
    [
        ("lungs/vivo150905_t1_003.get", {}, 8),
        ("sciospec/adjacent", {}, 0),
        ("eidors/montreal_data_1995.mat", {"variable": "zc_demo3"}, 0),
    ],
)
def test_breath_hold_and_tanks_have_few_or_no_breaths(get_dataset_path, name, options, max_count):
    assert count_breaths(get_dataset_path(name), **options)[0] <= max_count


def test_sentec_belt_shows_two_lungs_and_both_holds(get_dataset_path):
    analysis = eitflow.analyze(get_dataset_path("clinical/landquart_data_2014.mat"), samples=100)
    assert (analysis.model.name, len(analysis.breaths), analysis.warnings) == ("lungs32", 5, [])
    assert [apnea.phase for apnea in analysis.apneas] == ["expiration", "inspiration"]
    profile = -np.nansum(analysis.steps[0].tidal_image, axis=0)
    assert min(profile[:28].max(), profile[36:].max()) > 1.3 * profile[28:36].min()
