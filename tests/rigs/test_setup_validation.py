import numpy as np
import pytest

from eitflow import InputError
from eitflow.eit.spec import validate_frame, validate_setup
from eitflow.pipeline.catalog import Catalog
from eitflow.rigs import PRESETS, rig_object
from eitflow.runtime.validation import parse_model
from eitflow.schemas.requests import Setup


def select_rig(model, reference_pending=False, **setup):
    manifest = Catalog()[model].manifest
    return validate_setup(manifest, parse_model(Setup, setup), reference_pending=reference_pending)


@pytest.mark.parametrize(
    ("model", "setup", "rig"),
    [
        ("star", {}, "benchmark"),
        ("star", {"rig": {"preset": "benchmark", "first_electrode_deg": 360}}, "benchmark"),
        (
            "star",
            {"rig": rig_object(PRESETS["benchmark"].select_readings(np.arange(195)))},
            "benchmark",
        ),
        ("tank16", {"reference": np.ones(1264)}, "kit4"),
        ("tank16", {"rig": "pyeit", "reference": [1.0] * 207 + [None], "noise": 0.01}, "pyeit"),
        ("tank16", {"rig": "pyeit", "reference_pending": True}, "pyeit"),
    ],
)
def test_valid_setup_selects_its_rig(model, setup, rig):
    assert select_rig(model, **setup) is PRESETS[rig]


@pytest.mark.parametrize(
    ("model", "setup", "message_pattern"),
    [
        ("star", {"reference": np.ones(195)}, "takes no `reference`"),
        ("star", {"reference_pending": True}, "takes no `reference`"),
        ("star", {"rig": "kit4"}, "only its own rig.*tank model"),
        ("star", {"rig": {"preset": "benchmark", "clockwise": True}}, "only its own rig"),
        ("star", {"noise": 0.01}, "does not use `noise`"),
        ("star", {"calibration": "overall"}, "does not use `calibration`"),
        ("star", {"threshold": 1.5}, "does not use `threshold`"),
        ("tank16", {"rig": "kit4"}, "from a reference"),
        ("tank16", {"reference": np.ones(208)}, "needs a `rig`.*eidors, pyeit, pyeit-rotating"),
        ("tank16", {"reference_pending": True}, "needs a `rig`"),
        ("tank16", {"reference": np.ones(2356)}, "32 electrodes.*for 16"),
        ("tank16", {"rig": "pyeit", "reference": np.ones(192)}, "reference has 192.*208.*openeit"),
        ("tank16", {"rig": "pyeit", "reference": np.zeros(208)}, "zero or missing"),
    ],
)
def test_invalid_setup_is_rejected_with_its_cause(model, setup, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        select_rig(model, **setup)


@pytest.mark.parametrize(
    ("model", "frame", "message_pattern"),
    [
        ("star", np.ones(256), "has 256 readings.*expects 195.*kit4-adjacent, eidors-256"),
        ("star", np.ones(7), "no preset has 7"),
        ("star", np.r_[np.ones(194), np.nan], "reading 194 is missing"),
        ("tank16", np.full(195, np.nan), "every reading of the frame is missing"),
    ],
)
def test_invalid_frame_is_rejected_with_its_cause(model, frame, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        validate_frame(Catalog()[model].manifest, PRESETS["benchmark"], frame)


def test_refinement_requires_a_likelihood():
    Catalog()["star"].manifest.require_likelihood()
    with pytest.raises(InputError, match="no likelihood"):
        Catalog()["tank16"].manifest.require_likelihood()
