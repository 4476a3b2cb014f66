"""The import paths, names and keywords that the manual and the examples show.

The attributes of results are read in result_fields.py.
"""

import inspect
import logging
from operator import attrgetter

import numpy as np
import pytest

import eitflow
from eitflow.client import FrameError, Gap
from eitflow.eit.breathing.phantom import breathing_chest
from eitflow.eit.phantoms import ellipse_readings, phantom_frames
from eitflow.rigs import Rig, parse_rig, rig_object
from tests.golden.result_fields import get_fields

SAMPLING = {"samples": 20, "grid": 8}
REFINEMENT = {"method": "imh", "proposals": 200, "max_seconds": 120, "samples": 20}
# The leading positional parameters, and then other keywords, with their defaults.
SIGNATURES = {
    "load": (["name", "models", "engine"], {"models": None, "engine": "auto"}),
    "Client": (["url", "api_key"], {"api_key": None}),
    "Client.posterior": (["self", "model", "voltages"], {}),
    "Client.refine": (["self", "model", "voltages"], {}),
    "Client.problem_posterior": (["self", "name", "observation"], {}),
    "Client.problem_refine": (["self", "name", "observation"], {}),
    "Client.stream": (["self", "name", "model"], {"on_event": None}),
    "Client.watch": (["self", "name"], {"after": None}),
    "Client.take_reference": (["self", "name", "frames"], {"frames": 1}),
    "Client.delete_stream": (["self", "name"], {}),
    "Model.posterior": (["self", "voltages"], {}),
    "Model.refine": (["self", "voltages"], {}),
    "Model.results": (["self", "frames"], {"rate": None}),
    "Model.breaths": (["self", "frames"], {"rate": None}),
    "ProblemModel.posterior": (["self", "observation"], {}),
    "ProblemModel.refine": (["self", "observation"], {}),
}
RIG_OBJECTS = {
    "adjusted": {"preset": "goe-mf2", "first_electrode_deg": 270, "clockwise": False, "name": "x"},
    "ring": {"protocol": "skip-2", "electrodes": 32, "order": "rotating", "sign": -1},
    "single-ended": {"protocol": "opposite", "sense": "single-ended", "driven": "blank"},
    "magnitudes": {"protocol": "opposite", "magnitudes": True},
    "abmn": {"abmn": [[1, 2, 3, 4], [2, 3, 4, 5]], "electrodes": 16, "numbered_from": 1},
    "matrices": {
        "drive": [[1, -1, 0, 0], [0, 1, -1, 0]],
        "measure": [[0, 0, 1, -1], [1, 0, 0, -1]],
        "select": [[0, 0], [1, 1]],
    },
}
PRESETS = (
    *("benchmark", "kit4", "kit4-adjacent", "ktc2023", "eidors", "eidors-256"),
    *("pyeit", "pyeit-rotating", "goe-mf2", "sciospec", "openeit", "openeit-32"),
)


@pytest.fixture
def client(service):
    with eitflow.Client(service.url) as client:
        yield client


@pytest.mark.parametrize("name", SIGNATURES)
def test_signature(name):
    leading_names, defaults = SIGNATURES[name]
    parameters = inspect.signature(attrgetter(name)(eitflow)).parameters
    assert list(parameters)[: len(leading_names)] == leading_names
    assert {keyword: parameters[keyword].default for keyword in defaults} == defaults


@pytest.mark.parametrize(
    ("name", "base"),
    [
        ("InputError", ValueError),
        ("NotFoundError", LookupError),
        ("BundleError", Exception),
        ("EngineError", Exception),
        ("ServiceError", Exception),
        ("UnavailableError", eitflow.ServiceError),
    ],
)
def test_exception_hierarchy(name, base):
    assert issubclass(getattr(eitflow, name), eitflow.EitflowError)
    assert issubclass(getattr(eitflow, name), base)


def test_exception_types(load_model, client, tmp_path):
    with pytest.raises(eitflow.NotFoundError):
        eitflow.load("unknown")
    with pytest.raises(eitflow.NotFoundError):
        client.delete_stream("unknown")
    with pytest.raises(eitflow.InputError):
        load_model("star").posterior([1.0])
    with pytest.raises(eitflow.InputError):
        client.posterior("star", [1.0])
    (tmp_path / "manifest.json").write_text("{}")
    with pytest.raises(eitflow.BundleError):
        eitflow.load("star", models=str(tmp_path))


def test_recording(inputs, load_model, tmp_path):
    frames = inputs["eidors"]
    np.savez(tmp_path / "run.npz", voltages=frames, time=np.arange(6) / 4, reference=frames[0])
    recording = eitflow.read(str(tmp_path / "run.npz"))
    assert (recording.length, recording.rate, recording.rig) == (6, 4, None)
    np.testing.assert_array_equal(recording.reference, frames[0])
    np.testing.assert_allclose(recording.mean(), frames.mean(axis=0))
    np.testing.assert_allclose(recording.mean(0, 4), frames[:4].mean(axis=0))
    frame = list(recording)[1]
    assert (frame.time, frame.fault) == (0.25, None)
    np.testing.assert_array_equal(frame.voltages, frames[1])
    results = load_model("tank16").results(recording, rig="eidors", **SAMPLING)
    assert [(result.seq, result.time) for result in results] == [(i, i / 4) for i in range(6)]


def test_rigs(assert_released):
    """A fixed random transfer matrix gives a fingerprint of each rig's readings, in order."""
    fingerprints = {}
    for name, specification in (RIG_OBJECTS | {name: name for name in PRESETS}).items():
        rig = parse_rig(specification)
        assert isinstance(rig, Rig)
        np.testing.assert_array_equal(parse_rig(rig_object(rig)).measure, rig.measure)
        reading_count, electrode_count = rig.drive.shape
        rng = np.random.default_rng(0)
        transfer = rng.random((electrode_count, electrode_count))
        readings = np.einsum("ri,ij,rj->r", rig.measure, transfer, rig.drive)
        fingerprints[name] = [reading_count, electrode_count, readings @ rng.random(reading_count)]
    assert_released(fingerprints)


def test_phantoms(assert_released):
    phantoms = {
        "two-disks": phantom_frames("two-disks"),
        "ellipse": ellipse_readings(np.array([[[0.5, 0, 0.2, 0.2]]]), 0.01),
        "chest": breathing_chest(),
    }
    assert_released(phantoms)


def test_plots_and_interval_format(load_model, inputs, tmp_path):
    result = load_model("star").posterior(inputs["benchmark"][0], **SAMPLING)
    assert f"{result.area.median:.2%}" in f"{result.area:.2%}"
    result.plot().savefig(tmp_path / "frame.png")
    load_model("elliptic").posterior([27.5, 79.7], samples=20).plot().savefig(tmp_path / "p.png")


def test_client_requests(service, client, inputs):
    voltages, observation = inputs["benchmark"][0], [27.5, 79.7]
    service.post_refinement("/v1/eit/star/refine", {"voltages": voltages, **REFINEMENT})
    assert isinstance(client.posterior("star", voltages, **SAMPLING), eitflow.Result)
    assert isinstance(client.problem_posterior("elliptic", observation), eitflow.ProblemResult)
    assert client.refine("star", voltages, **REFINEMENT).refinement.method == "imh"
    assert client.problem_refine("elliptic", observation, **REFINEMENT).refinement.method == "imh"
    assert "star" in [model["name"] for model in client.models()]
    assert "kit4" in [rig["name"] for rig in client.rigs()]


def test_client_stream(client, inputs):
    frames, events = inputs["eidors"], []
    options = {"rig": "eidors", **SAMPLING}
    with client.stream("python", "tank16", reference=frames[0], **options) as stream:
        assert stream.send(voltages=frames[4], time=1.5) == 0
        stream.send(np.zeros(208))
        stream.flush()
        assert list(stream.unanswered) == []
        result, error = stream
        assert (result.seq, result.time) == (0, 1.5)
        assert isinstance(error, FrameError)
        assert (error.seq, type(error.detail)) == (1, str)
        assert [event.seq for event in stream.map(frames=frames[4:], rate=4)] == [2, 3]
    assert next(iter(client.watch("python", after=2))).seq == 3
    client.take_reference("python", frames=3)
    streams = {stream["id"]: stream for stream in client.streams()}
    assert streams["python"]["reference_frames_left"] == 3
    client.delete_stream("python")

    with client.stream(
        "callback", "tank16", reference_frames=1, on_event=events.append, **options
    ) as stream:
        stream.send(frames[0])
    assert [event.seq for event in events] == [0]


def test_client_gap(service, client, inputs):
    service.put_stream("python-gap", {"model": "star", "first_seq": 5, **SAMPLING})
    service.post_frames("python-gap", inputs["benchmark"], first_seq=5)
    gap = next(iter(client.watch("python-gap", after=1)))
    assert isinstance(gap, Gap)
    assert get_fields(gap, "first last") == {"first": 2, "last": 4}


def test_client_logger_name(client):
    assert "eitflow.client" in logging.root.manager.loggerDict
