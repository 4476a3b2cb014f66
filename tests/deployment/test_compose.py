import re
import subprocess

import pytest

from testing.processes import ROOT


@pytest.mark.parametrize("secret", ["EITFLOW_API_KEY", "REDIS_PASSWORD", "GRAFANA_PASSWORD"])
def test_no_secret_has_a_default(compose, secret):
    with pytest.raises(subprocess.CalledProcessError):
        compose(without=secret)


def test_only_gateway_and_grafana_are_published_and_on_loopback(compose):
    services = compose()["services"].items()
    published = {(name, port["host_ip"]) for name, s in services for port in s.get("ports", [])}
    assert published == {("gateway", "127.0.0.1"), ("grafana", "127.0.0.1")}


def test_images_are_pinned_and_mounted_files_exist(compose):
    for service in compose()["services"].values():
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+", service["image"])
        for volume in service.get("volumes", []):
            assert volume["type"] == "volume" or (ROOT / volume["source"]).exists()


def test_documented_overrides_reach_every_service_that_needs_them(compose, tmp_path):
    manual = (ROOT / "docs/deployment.md").read_text("utf-8")
    configs = []
    for override in re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL):
        (tmp_path / "override.yml").write_text(override)
        configs.append(compose(override_path=tmp_path / "override.yml")["services"])
    with_models, with_record = configs
    for name in (name for name, service in with_models.items() if "build" in service):
        assert with_models[name]["environment"]["EITFLOW_MODELS"] == "/models"
        assert "/models" in [volume["target"] for volume in with_models[name]["volumes"]]
    [volume] = with_record["gateway"]["volumes"]
    assert volume["target"] == with_record["gateway"]["environment"]["EITFLOW_RECORD"]
