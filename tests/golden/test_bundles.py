"""Every released bundle opens, keeps its hash and gives its released results."""

import numpy as np
import pytest

import eitflow
from eitflow.rigs import parse_rig
from tests.golden.release import EIT_MODELS, PROBLEM_MODELS
from tests.golden.result_fields import (
    BREATH_FIELDS,
    PROBLEM_RESULT_FIELDS,
    RESULT_FIELDS,
    get_fields,
)

SAMPLING = {"samples": 101, "grid": 8, "seed": 3}
# The inverse problems start from a Gauss-Newton fit, which amplifies rounding errors: between
# instruction sets, `darcy` differs by up to 1%.
PROBLEM_TOLERANCE = 0.03
ROTATED_RIG = {"preset": "eidors", "first_electrode_deg": 180, "clockwise": False}
# Model, input array and options, by case.
POSTERIOR_CASES = {
    "star": ("star", "benchmark", {"include": ["samples", "sample_images"]}),
    "lognormal": ("lognormal", "benchmark", {"threshold": 1.2, "include": ["samples"]}),
    "levelset": ("levelset", "benchmark", {"include": ["samples"]}),
    "tank16": ("tank16", "kit4", {"rig": "kit4", "include": ["samples", "sample_images"]}),
    "tank16-options": (
        "tank16",
        "eidors",
        {"rig": ROTATED_RIG, "noise": 0.01, "calibration": "per-reading"},
    ),
    "tank32": ("tank32", "ktc2023", {"rig": "ktc2023", "include": ["samples"]}),
    "lungs16": ("lungs16", "chest", {"rig": "eidors", "include": ["samples", "sample_images"]}),
}


@pytest.mark.parametrize("case", POSTERIOR_CASES)
def test_eit_posterior(case, load_model, inputs, assert_released):
    model_name, input_name, options = POSTERIOR_CASES[case]
    frames = inputs[input_name]
    if "rig" in options:
        options = {**options, "reference": frames[0]}
    voltages = frames[7 if input_name == "chest" else -1]
    result = load_model(model_name).posterior(voltages, **options, **SAMPLING)
    assert_released(get_fields(result, RESULT_FIELDS))


def test_posterior_with_a_missing_electrode(load_model, inputs, assert_released):
    rig, frames = parse_rig("eidors"), inputs["eidors"]
    voltages = np.where((rig.drive[:, 4] != 0) | (rig.measure[:, 4] != 0), np.nan, frames[-1])
    result = load_model("tank16").posterior(voltages, rig=rig, reference=frames[0], **SAMPLING)
    assert_released(get_fields(result, RESULT_FIELDS))


def test_warning_codes(load_model, inputs, assert_released):
    benchmark, tank = inputs["benchmark"][0], inputs["eidors"]
    noise = np.random.default_rng(0).normal(1, 0.2, 208)
    tank_frames = {
        "scaled": 1.5 * tank[1],
        "noisy": noise * tank[1],
        "incomplete": np.where(np.arange(208) % 20 == 0, np.nan, tank[-1]),
    }
    results = {
        case: load_model("tank16").posterior(frame, rig="eidors", reference=tank[0], **SAMPLING)
        for case, frame in tank_frames.items()
    }
    results["millivolts"] = load_model("star").posterior(1000 * benchmark, **SAMPLING)
    results["implausible"] = load_model("elliptic").posterior([500, -500], samples=20)
    fields = {"warnings": "code message"}
    assert_released({case: get_fields(result, fields) for case, result in results.items()})


def test_breaths(load_model, inputs, assert_released):
    breaths = load_model("lungs16").breaths(inputs["chest"], rig="eidors", rate=4, **SAMPLING)
    assert len(breaths) == 3
    assert_released(get_fields(list(breaths), BREATH_FIELDS))


@pytest.mark.parametrize("name", PROBLEM_MODELS)
def test_problem_posterior(name, load_model, assert_released):
    model = load_model(name)
    result = model.posterior(**model.example, samples=101, seed=3)
    # A Gillespie simulation amplifies rounding errors in its parameters.
    type_only = ["predictive", "solution"] if name == "lotka-volterra" else []
    assert_released(
        get_fields(result, PROBLEM_RESULT_FIELDS), type_only=type_only, tolerance=PROBLEM_TOLERANCE
    )


@pytest.mark.parametrize("name", ["star", "lognormal", "diffusion", "elliptic", "seir", "darcy"])
def test_imh_acceptance(name, load_model, inputs, assert_released):
    """The acceptance rate depends on density.onnx, the likelihood and the prior."""
    model = load_model(name)
    request = {"voltages": inputs["benchmark"][0]} if name in EIT_MODELS else model.example
    result = model.refine(**request, method="imh", proposals=200, max_seconds=120, samples=20)
    fields = get_fields(result.refinement, "method acceptance forward_solves")
    assert_released(fields, tolerance=PROBLEM_TOLERANCE)


def test_bundle_of_release_0_1_opens_on_cpu(release_directory):
    """It has random weights and no constants, so it cannot image a frame."""
    directory = release_directory / "tests" / "engines" / "released"
    assert eitflow.load("released", models=directory, engine="cpu").engine.name == "cpu"
