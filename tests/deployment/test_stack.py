"""The Compose stack without Docker: its own commands, variables and files, on loopback ports."""

import json
import math
import os
import re
import shutil
import subprocess
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import httpx
import pytest
import yaml

from eitflow import Client
from testing.processes import EITFLOW, ROOT, ManagedProcess, find_free_port, wait_until

DOCKER = ROOT / "docker"
DOCKERFILE = (DOCKER / "Dockerfile").read_text()
PANELS = json.loads((DOCKER / "grafana/dashboards/eitflow.json").read_text())["panels"]
RULES = yaml.safe_load((DOCKER / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
QUERIES = [
    *(t["expr"].replace("$__rate_interval", "1m") for panel in PANELS for t in panel["targets"]),
    # test_alerts.py tests the thresholds. Here each query must match the gateway's real metrics.
    *(re.fullmatch(r"(.+) [<>] [\d.]+", rule["expr"])[1] for rule in RULES),
]


def parse_instruction(name):
    """Return the command of the Dockerfile's ENTRYPOINT or HEALTHCHECK parse_instruction."""
    return json.loads(re.search(rf"^{name} .*?(\[.*\])$", DOCKERFILE, re.MULTILINE)[1])


class Container(ManagedProcess):
    """A Compose service as a local process, with `substitutions` applied to its settings."""

    def __init__(self, service, substitutions, *, entrypoint=(), options=(), **environment):
        def substitute_text(text):
            pattern = "|".join(map(re.escape, substitutions))
            return re.sub(pattern, lambda match: str(substitutions[match[0]]), text)

        super().__init__([*entrypoint, *map(substitute_text, service["command"]), *options])
        variables = service.get("environment", {})
        self.environment |= {
            name: substitute_text(value) for name, value in variables.items()
        } | environment
        self.environment["PATH"] = f"{EITFLOW[0].parent}{os.pathsep}{os.environ['PATH']}"
        kind, *check = service.get("healthcheck", {}).get(
            "test", ["CMD", *parse_instruction("HEALTHCHECK")]
        )
        self.health_check = [substitute_text(part).replace("$$", "$") for part in check]
        self.health_check[:0] = ["sh", "-c"] if kind == "CMD-SHELL" else []

    def is_up(self):
        return (
            subprocess.run(self.health_check, env=self.environment, capture_output=True).returncode
            == 0
        )


def write_prometheus_config(directory, gateway_port, key):
    """Copy the shipped configuration, with a faster scrape and a local address and key."""
    shutil.copytree(DOCKER / "prometheus", directory)
    (directory / "key").write_text(key)
    config = (directory / "prometheus.yml").read_text().replace("5s", "500ms")
    config = config.replace("/run/secrets/api_key", "key")
    (directory / "prometheus.yml").write_text(
        config.replace("gateway:8000", f"127.0.0.1:{gateway_port}")
    )
    return directory


@pytest.fixture(scope="module")
def stack(compose, tmp_path_factory):
    services, directory = compose()["services"], tmp_path_factory.mktemp("stack")
    redis, gateway, prometheus = find_free_port(), find_free_port(), find_free_port()
    key = services["gateway"]["environment"]["EITFLOW_API_KEY"]
    substitutions = {
        "redis:6379": f"127.0.0.1:{redis}",
        "redis-cli": f"redis-cli -p {redis}",
        "127.0.0.1:9090": f"127.0.0.1:{prometheus}",
        "/etc/redis.conf": DOCKER / "redis.conf",
        "/etc/prometheus": write_prometheus_config(directory / "prometheus", gateway, key),
        "=/prometheus": f"={directory / 'series'}",
        "/tmp/ready": directory / "ready",
    }
    eitflow = parse_instruction("ENTRYPOINT")
    redis_options = ["--bind", "127.0.0.1", "--port", redis, "--dir", directory]
    listen = [f"--web.listen-address=127.0.0.1:{prometheus}"]
    containers = [
        Container(services["redis"], substitutions, options=redis_options),
        Container(services["worker"], substitutions, entrypoint=eitflow),
        Container(
            services["gateway"], substitutions, entrypoint=eitflow, EITFLOW_PORT=str(gateway)
        ),
        Container(services["prometheus"], substitutions, entrypoint=["prometheus"], options=listen),
    ]
    with ExitStack() as exit_stack:
        for container in containers:
            exit_stack.enter_context(container)
        yield SimpleNamespace(
            client=exit_stack.enter_context(Client(f"127.0.0.1:{gateway}", api_key=key)),
            api=exit_stack.enter_context(
                httpx.Client(base_url=f"http://127.0.0.1:{prometheus}/api/v1")
            ),
            config=directory / "prometheus/prometheus.yml",
        )


def has_data(api, query):
    series = api.get("query", params={"query": query}).raise_for_status().json()["data"]["result"]
    return any(math.isfinite(float(entry["value"][1])) for entry in series)


def test_promtool_accepts_the_configuration_and_the_rules(stack):
    report = subprocess.check_output(["promtool", "check", "config", stack.config], text=True)
    assert f"{len(RULES)} rules found" in report


def test_every_dashboard_and_alert_query_has_data(stack, benchmark_data):
    frame = benchmark_data["star"]["voltages"][0]
    empty_queries = list(QUERIES)

    def has_all_data():
        # A result, a warning and a rejection; rates need them on both sides of a scrape.
        list(stream.map([frame, 2 * frame, frame[:-1]]))
        stack.client.refine("star", frame, method="imh", proposals=100, samples=100)
        empty_queries[:] = [query for query in empty_queries if not has_data(stack.api, query)]
        return not empty_queries

    with stack.client.stream("bench", "star") as stream, suppress(AssertionError):
        wait_until(has_all_data)
    assert empty_queries == []
    rules = stack.api.get("rules").json()["data"]["groups"][0]["rules"]
    assert [rule["health"] for rule in rules] == ["ok"] * len(RULES)
