"""The release that the golden tests compare against, and the locations of its recorded data."""

import os
from pathlib import Path

RELEASE_COMMIT = "083de52951601f54b0576d3c7644ec4e2c32fe0f"
GOLDEN_DIRECTORY = Path(__file__).parent
REPOSITORY_ROOT = GOLDEN_DIRECTORY.parents[1]
EXPECTED_DIRECTORY = GOLDEN_DIRECTORY / "expected"
INPUTS_PATH = GOLDEN_DIRECTORY / "data" / "inputs.npz"
REDIS_DUMP_PATH = GOLDEN_DIRECTORY / "data" / "redis.msgpack"

# Set by record_expected.py only.
RECORD_VARIABLE = "GOLDEN_RECORD"
IS_RECORDING = os.environ.get(RECORD_VARIABLE) == RELEASE_COMMIT

EIT_MODELS = ("star", "lognormal", "levelset", "tank16", "tank32", "lungs16")
PROBLEM_MODELS = ("darcy", "diffusion", "elliptic", "lotka-volterra", "nonlinear", "seir")
WARNING_CODES = {
    "background_changed",
    "bad_electrode",
    "breath_not_imaged",
    "coarse_readings",
    "collecting_reference",
    "inconsistent_frame",
    "missing_readings",
    "not_converged",
    "outside_prior",
    "poor_fit",
    "wrong_scale",
}
