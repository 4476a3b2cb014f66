import pytest

import eitflow
from testing.peep_trials import PeepTrial


@pytest.fixture(scope="session")
def lungs16():
    return eitflow.load("lungs16")


@pytest.fixture(scope="session")
def trial():
    return PeepTrial(2000, peeps=(20, 14, 8))


@pytest.fixture(scope="session")
def trial_frames(trial):
    return trial.simulate_frames()


@pytest.fixture(scope="session")
def analyze_frames(lungs16, trial):
    def analyze(frames, **options):
        defaults = {"rig": trial.rig, "rate": 13, "samples": 120, "grid": 32}
        return eitflow.analyze(frames, model=lungs16, **defaults | options)

    return analyze


@pytest.fixture(scope="session")
def analysis(analyze_frames, trial, trial_frames):
    return analyze_frames(trial_frames, peep=trial.peeps, driving_pressure=12)
