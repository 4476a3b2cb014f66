import subprocess
import sys
from contextlib import ExitStack

import numpy as np
import pytest

import eitflow
from eitflow.pipeline.catalog import Catalog
from eitflow.rigs import rig_object
from eitflow.runtime import disk_cache
from eitflow_service.server import serve_in_background
from eitflow_service.settings import ServeSettings
from testing.processes import RedisProcess, WorkerProcess
from testing.service_client import ServiceTestClient


@pytest.mark.parametrize("broker", ["memory", "redis"])
def test_service_streams_disk_and_serves_a_recipe(broker, bowl_path, disk, rig, cases, tmp_path):
    options = {"rig": rig_object(rig), "reference": cases[0].reference, "grid": 16}
    with ExitStack() as stack:
        settings = {"models": bowl_path.parent, "refiners": 0}
        if broker == "redis":
            settings["redis"] = stack.enter_context(RedisProcess(tmp_path)).url
            stack.enter_context(WorkerProcess(**settings))
        url = stack.enter_context(serve_in_background(ServeSettings(port=0, **settings)))
        api = stack.enter_context(ServiceTestClient(url))
        api.put_stream("s", "disk", **options).raise_for_status()
        api.post_frame("s", cases[0].voltages).raise_for_status()
        (streamed,) = api.read_results("s", 1)
        absolute = api.post_posterior("bowl", cases[0].reference, rig=options["rig"], grid=8).json()
        path_response = api.put_stream("t", str(bowl_path), **options)

    expected = disk.posterior(cases[0].voltages, **options)
    np.testing.assert_allclose(np.array(streamed["mean"], float), expected.mean, atol=1e-3)
    assert len(streamed["objects"]) == len(expected.objects) > 0
    assert absolute["quantity"] == "conductivity"
    assert absolute["median"][4][4] == pytest.approx(1 / 0.05, rel=0.1)  # 1 S over a 5 cm depth
    assert path_response.status_code == 404


def test_command_images_with_a_recipe_and_without_torch(bowl_path, cases, tmp_path):
    np.savetxt(tmp_path / "frame.csv", cases[0].voltages[None], delimiter=",")
    for name in ("torch", "arviz_stats"):  # ArviZ would double the time to the first image.
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    arguments = ["frame.csv", "--model", bowl_path, "--rig", "eidors", "--out", "result.npz"]
    script = "from eitflow_cli.main import main; main()"
    subprocess.run([sys.executable, "-c", script, "image", *arguments], cwd=tmp_path, check=True)
    assert np.nanmedian(np.load(tmp_path / "result.npz")["median"]) == pytest.approx(20, rel=0.15)


def test_gateway_validates_gaussian_requests_without_scipy_or_numba(bowl_path):
    script = (
        "import sys, pathlib, eitflow_service.gateway.app;"
        "from eitflow.eit.spec import Setup, validate_setup;"
        "from eitflow.pipeline.catalog import Catalog;"
        "validate_setup(Catalog(pathlib.Path(sys.argv[1]))['bowl'].manifest, Setup(rig='eidors'));"
        "print({'scipy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, bowl_path.parent]) == b"set()\n"


def test_directory_serves_only_its_gaussian_recipes(bowl_path, tmp_path):
    text = bowl_path.read_text()
    (tmp_path / "bowl.toml").write_text(text.replace("radius = 10", "radius = 11"))
    (tmp_path / "flow.toml").write_text(
        text.replace("bowl", "flow").replace("gaussian", "whitened")
    )
    catalog = Catalog(tmp_path)
    assert "flow" not in [bundle.manifest.name for bundle in catalog]
    assert catalog["bowl"].manifest.hash != Catalog(bowl_path)["bowl"].manifest.hash


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"gaussian"', '"whitened"', "describes a flow, which needs training"),
        ("depth = 5", "", r"give `reference`, or .* problem\.depth"),
        ("depth = 5", "breathes = true", "breath analysis needs a trained flow"),
        ("radius = 10", "radius = ", r"bad\.toml: .*line 7"),
    ],
)
def test_recipe_errors_name_the_cause(bowl_path, tmp_path, old, new, message):
    (path := tmp_path / "bad.toml").write_text(bowl_path.read_text().replace(old, new))
    with pytest.raises(eitflow.InputError, match=message):
        eitflow.load(path).posterior(np.ones(208), rig="eidors")


def test_disk_cache_reuses_repairs_and_tolerates_an_unwritable_directory(tmp_path, monkeypatch):
    def load_value(value):
        arrays = disk_cache.load_or_compute_arrays("c", b"key", lambda: {"a": np.array([value])})
        return arrays["a"].item()

    monkeypatch.setattr(disk_cache, "get_cache_root", lambda: tmp_path)
    assert [load_value(1), load_value(2)] == [1, 1]
    (entry,) = tmp_path.glob("c/*")
    entry.write_bytes(entry.read_bytes()[:-3])
    assert [load_value(3), load_value(4)] == [3, 3]
    monkeypatch.setattr(disk_cache, "get_cache_root", lambda: entry)
    assert [load_value(5), load_value(6)] == [5, 6]
