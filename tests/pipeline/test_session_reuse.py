"""`Model.posterior` reuses a session only while every option is unchanged."""

import numpy as np
import pytest

import eitflow
from testing.workloads import get_workload

WORKLOAD = get_workload("tank16")
OPTIONS = WORKLOAD.options | {"samples": 20, "grid": 16}


@pytest.fixture
def created_setups(monkeypatch):
    setups, create_session = [], eitflow.Model.create_session

    def record_setup(model, setup):
        setups.append(setup)
        return create_session(model, setup)

    monkeypatch.setattr(eitflow.Model, "create_session", record_setup)
    return setups


def test_frames_with_equal_options_share_a_session(created_setups):
    model = eitflow.load("tank16")
    frames = WORKLOAD.frames[[0, len(WORKLOAD.frames) // 3]]
    first, second = (model.posterior(frame, **OPTIONS) for frame in frames)
    assert len(created_setups) == 1
    assert np.nanmax(np.abs(first.mean - second.mean)) > 0.5


def test_a_changed_rig_or_reference_gets_its_own_session(tank16):
    frame, reference = WORKLOAD.frames[0], OPTIONS["reference"].copy()
    options = OPTIONS | {"reference": reference}
    before = tank16.posterior(frame, **options)
    rig = {"preset": "kit4", "first_electrode_deg": 7}
    assert tank16.posterior(frame, **options | {"rig": rig}).layout.first_electrode_deg == 7
    reference[:] = frame
    assert tank16.posterior(frame, **options).area.median < 0.01 < before.area.median
