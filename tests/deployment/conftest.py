import json
import os
import shutil
import subprocess

import pytest

from testing.processes import ROOT

SECRETS = {"EITFLOW_API_KEY": "0123abcd", "REDIS_PASSWORD": "4567ef", "GRAFANA_PASSWORD": "89ab"}


@pytest.fixture(scope="session")
def compose(skip_or_fail):
    """Return a function that runs `docker compose config` with every secret except `without`."""
    if not shutil.which("docker-compose"):
        skip_or_fail("docker-compose 2 or later is not on PATH; conda-forge has it")

    def load_config(without=None, override_path=None):
        files = ["-f", "docker-compose.yml", "-f", override_path] if override_path else []
        command = ["docker-compose", *files, "--env-file", os.devnull, "--profile", "gpu", "config"]
        secrets = {name: value for name, value in SECRETS.items() if name != without}
        environment = {"PATH": os.environ["PATH"], **secrets}
        output = subprocess.check_output([*command, "--format", "json"], cwd=ROOT, env=environment)
        return json.loads(output)

    return load_config
