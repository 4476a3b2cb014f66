"""Exercise each runtime dependency once, in an installation that has no development packages.

python -m testing.smoke_test DIRECTORY
"""

import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import httpx
import numpy as np

import eitflow
from eitflow_cli.main import COMMANDS
from testing.processes import EITFLOW, GatewayProcess, RedisProcess, WorkerProcess
from testing.workloads import get_workload

TANK_OPTIONS = "--rig eidors --reference data/empty.csv"
BODY_RECIPE = """
name = "pail"
problem = { kind = "body", radius = 1.0, electrodes = 16, electrode_width = 0.1 }
network = { kind = "gaussian" }
"""


def run_command(arguments):
    subprocess.run([*EITFLOW, *arguments.split()], check=True, stdout=subprocess.DEVNULL)


def check_commands():
    for command in ("", *COMMANDS):
        run_command(f"{command} --help")
    run_command("sample-data data")
    outputs = " ".join(f"--out tank.{suffix}" for suffix in ("png", "gif", "npz", "csv"))
    run_command(f"image data/objects.csv --model tank16 {TANK_OPTIONS} {outputs}")
    Path("pail.toml").write_text(BODY_RECIPE)
    run_command(f"image data/objects.csv --model pail.toml {TANK_OPTIONS}")


def check_library():
    refined = eitflow.load("star").refine(get_workload("star").frames[0], proposals=200)
    assert refined.to_xarray()["median"].shape == (64, 64)


def check_service(gateway, recording_directory):
    gateway.wait_until_ready()
    for path in ("/", "/docs", "/openapi.json", "/metrics"):
        httpx.get(gateway.url + path).raise_for_status()
    workload = get_workload("tank16")
    with (
        eitflow.Client(gateway.url) as client,
        client.stream("s", "tank16", **workload.options) as stream,
    ):
        streamed = [result.median for result in stream.map(workload.frames)]
    results = eitflow.load("tank16").results(eitflow.read(recording_directory))
    np.testing.assert_array_equal([result.median for result in results], streamed)


def main(directory):
    with chdir(directory):
        check_commands()
    check_library()
    with GatewayProcess(record=directory / "memory") as gateway:
        check_service(gateway, directory / "memory")
    with (
        RedisProcess(directory) as redis,
        WorkerProcess(redis=redis.url),
        GatewayProcess(redis=redis.url, record=directory / "redis") as gateway,
    ):
        check_service(gateway, directory / "redis")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
