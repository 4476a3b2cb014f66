"""Fixtures of the golden tests, which pin what release 0.2 stored or documented.

The tests use only the `eitflow` command, HTTP, websockets, raw Redis data, files and the Python
names in the manual, so a refactoring must pass them unchanged. This is the only file here that
imports the process harness, and the only one to edit when the harness changes.
"""

import io
import json
import os
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import eitflow
from testing import processes
from tests.golden.release import (
    EXPECTED_DIRECTORY,
    INPUTS_PATH,
    IS_RECORDING,
    RELEASE_COMMIT,
    REPOSITORY_ROOT,
)
from tests.golden.service_client import ServiceClient
from tests.golden.snapshot import RELATIVE_TOLERANCE, create_snapshot, find_differences

RELEASED_PATHS = (
    "models/eitflow_models",
    "training/eitflow_training/recipes",
    "examples",
    "tests/engines/released",
)


@pytest.fixture(scope="session")
def release_directory(tmp_path_factory):
    """A directory with RELEASED_PATHS as they were at RELEASE_COMMIT."""
    command = ["git", "archive", RELEASE_COMMIT, *RELEASED_PATHS]
    try:
        archive = subprocess.run(command, cwd=REPOSITORY_ROOT, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        stop_test = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop_test(f"git cannot read commit {RELEASE_COMMIT}; use a clone with the full history")
    directory = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(directory)
    return directory


@pytest.fixture(scope="session")
def models_directory(release_directory):
    return release_directory / "models" / "eitflow_models"


@pytest.fixture(scope="session")
def load_model(models_directory):
    """A function that loads a released bundle by name, on the CPU."""
    return cache(lambda name: eitflow.load(name, models=models_directory, engine="cpu"))


@pytest.fixture(scope="session")
def inputs():
    """Simulated frames by name, as float64 arrays; record_expected.py describes them."""
    with np.load(INPUTS_PATH) as arrays:
        return {name: array.astype(float) for name, array in arrays.items()}


@pytest.fixture
def assert_released(request):
    """A function that compares a value with the one that this test recorded from the release."""
    path = EXPECTED_DIRECTORY / f"{request.path.stem.removeprefix('test_')}.json"
    test_name = request.node.name

    def compare_snapshot(value, *, type_only=(), tolerance=RELATIVE_TOLERANCE):
        actual = create_snapshot(value, type_only)
        snapshots = json.loads(path.read_text()) if path.exists() else {}
        if IS_RECORDING:
            path.write_text(_format_json(snapshots | {test_name: actual}) + "\n")
            return
        differences = list(find_differences(actual, snapshots[test_name], tolerance))
        assert not differences, "\n".join([f"differs from {path.name}:", *differences[:30]])

    return compare_snapshot


def _format_json(value, indent=""):
    """Format `value` as JSON, with each short container on one line."""
    text = json.dumps(value)
    if len(text) <= 160 or not isinstance(value, dict | list):
        return text
    inner_indent = indent + " "
    if isinstance(value, list):
        lines = [inner_indent + _format_json(item, inner_indent) for item in value]
    else:
        lines = [
            f"{inner_indent}{json.dumps(key)}: {_format_json(item, inner_indent)}"
            for key, item in value.items()
        ]
    return "\n".join([text[0], ",\n".join(lines), indent + text[-1]])


@pytest.fixture(scope="session")
def start_command():
    """A context manager that runs `eitflow ARGUMENTS` and yields its `subprocess.Popen`."""
    program = Path(sys.executable).with_name("eitflow")
    environment = {key: value for key, value in os.environ.items() if "EITFLOW_" not in key}
    environment["TYPER_USE_RICH"] = "0"

    @contextmanager
    def start_process(*arguments):
        with subprocess.Popen(
            [program, *map(str, arguments)],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    return start_process


@pytest.fixture(scope="session")
def run_command(start_command):
    """A function that runs `eitflow ARGUMENTS`, checks its exit status and returns its output."""

    def run_process(*arguments, exit_status=0):
        with start_command(*arguments) as process:
            output, _ = process.communicate()
        assert process.returncode == exit_status, output
        return output

    return run_process


@pytest.fixture(scope="session")
def start_redis(tmp_path_factory):
    """A context manager that runs an empty Redis server and yields its URL."""

    @contextmanager
    def start_process():
        with processes.RedisProcess(tmp_path_factory.mktemp("redis")) as server:
            yield server.url

    return start_process


@pytest.fixture(scope="session")
def start_gateway(models_directory):
    """A context manager that runs `eitflow serve` with EITFLOW_ settings and yields a client."""

    @contextmanager
    def start_process(**settings):
        with (
            processes.GatewayProcess(models=models_directory, engine="cpu", **settings) as gateway,
            ServiceClient(gateway.url) as client,
        ):
            yield client

    return start_process


@pytest.fixture(scope="session")
def start_worker(models_directory):
    """A context manager that runs `eitflow worker` with EITFLOW_ settings."""
    return lambda **settings: processes.WorkerProcess(
        models=models_directory, engine="cpu", **settings
    )


@pytest.fixture(scope="session")
def service(start_gateway):
    """A client of a ready service with the in-process broker and one refinement process."""
    with start_gateway(refiners=1, max_body_mb=1) as client:
        client.wait_until_ready()
        yield client
