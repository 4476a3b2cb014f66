"""`serve --record`: the recording has every accepted frame, and images to the stream's results."""

import resource

import numpy as np
import pytest
from typer.testing import CliRunner

import eitflow
from eitflow.schemas.reference_id import compute_reference_id
from eitflow_cli.main import app
from eitflow_service.server import serve_in_background
from eitflow_service.settings import ServeSettings
from testing.processes import GatewayProcess
from testing.service_client import ServiceTestClient
from testing.stub_worker import PROGRAM, make_frame
from testing.workloads import get_workload

SIZES = {"samples": 50, "grid": 16, "seed": 3}


def read_echoes(path):
    return [frame.voltages[0] for frame in eitflow.read(path)]


@pytest.fixture(scope="module")
def experiment(tmp_path_factory):
    """A service, its recording's directory, and the results of a stream with three references."""
    directory, workload = tmp_path_factory.mktemp("record"), get_workload("tank16")
    empty, frames = workload.options["reference"], workload.frames
    settings = ServeSettings(port=0, refiners=0, record=directory)
    with serve_in_background(settings) as url, ServiceTestClient(url) as api:
        api.put_stream("bench", "tank16", rig="kit4", reference_frames=2, **SIZES)
        incomplete_frame = np.r_[np.nan, frames[1, 1:]]
        for index, frame in enumerate([empty, 1.001 * empty, frames[0], incomplete_frame]):
            api.post_frame("bench", frame, time=index / 10)
        assert api.post_frame("bench", empty[1:]).status_code == 422
        api.send_json("POST", "/v1/streams/bench/reference", {"reference": frames[2]})
        api.post_frame("bench", frames[3], time=0.4)
        [path] = directory.iterdir()
        yield api, path, api.read_results("bench", 5)


def test_recording_images_to_the_results_of_the_stream(experiment, tank16):
    _, path, expected = experiment
    results = list(tank16.results(eitflow.read(path)))
    assert len({result.reference_id for result in results}) == 3
    for result, message in zip(results, expected, strict=True):
        assert (result.time, result.reference_id) == (message["time"], message["reference_id"])
        assert [w.code for w in result.warnings] == [w["code"] for w in message["warnings"]]
        np.testing.assert_array_equal(result.median, message["median"])


def test_image_command_reads_the_directory_and_a_given_reference_overrides(experiment, tmp_path):
    _, path, expected = experiment
    command = ["image", str(path.parent), "--model", "tank16", "--out", str(tmp_path / "a.npz")]
    summary = CliRunner().invoke(app, command).output
    assert all(f"{expected[seq]['reference_id']} from frame {seq}" in summary for seq in (0, 1, 4))
    medians = np.load(tmp_path / "a.npz")["median"]
    np.testing.assert_array_equal(medians, [message["median"] for message in expected])
    assert CliRunner().invoke(app, [*command, "--reference", "0:1"]).exit_code == 0
    assert set(np.load(tmp_path / "a.npz")["reference_id"]) == {expected[0]["reference_id"]}


def test_reference_argument_overrides_the_recorded_ones(experiment, tank16):
    recording = eitflow.read(experiment[1])
    results = tank16.results(recording, reference=recording.reference)
    assert {r.reference_id for r in results} == {compute_reference_id(recording.reference)}


def test_replay_repeats_the_model_options_and_references(experiment):
    api, path, expected = experiment
    command = ["replay", str(path), "--url", api.url, "--stream", "again", "--rate", "0"]
    assert CliRunner().invoke(app, command).exit_code == 0
    for message, original in zip(api.read_results("again", 5), expected, strict=True):
        np.testing.assert_array_equal(message["median"], original["median"])


@pytest.mark.parametrize("broker", ["memory", "redis"])
def test_only_accepted_frames_are_read_back(broker, start_service, redis_server, tmp_path):
    api = start_service(record=tmp_path, redis=redis_server.url if broker == "redis" else None)
    api.put_stream("accepted")
    seqs = (0, 1, 1, 5, 2)
    statuses = [api.post_frame("accepted", make_frame(seq), seq=seq).status_code for seq in seqs]
    assert statuses == [202, 202, 202, 409, 202]
    assert read_echoes(tmp_path) == [0, 1, 2]


def test_new_rig_starts_a_new_file(start_service, tmp_path):
    api = start_service(record=tmp_path)
    for rig in ("eidors", "kit4"):
        frame = make_frame(1, 0, eitflow.rigs.PRESETS[rig].reading_count)
        api.put_stream("s", "tank16", rig=rig, reference=frame)
        assert api.post_frame("s", frame).status_code == 202
    assert {eitflow.read(path).rig.name for path in tmp_path.iterdir()} == {"eidors", "kit4"}


def test_recording_continues_in_a_new_file_if_its_file_is_moved(start_service, tmp_path):
    api = start_service(record=tmp_path / "live")
    api.put_stream("s")
    api.post_frame("s", make_frame(0))
    next((tmp_path / "live").iterdir()).rename(tmp_path / "moved.eitlog")
    api.post_frame("s", make_frame(1))
    assert (read_echoes(tmp_path / "moved.eitlog"), read_echoes(tmp_path / "live")) == ([0], [1])


def test_frames_are_refused_while_writes_fail_and_the_file_survives_a_kill(tmp_path):
    with (
        GatewayProcess(PROGRAM, record=tmp_path, log_level="error") as gateway,
        ServiceTestClient(gateway.url) as api,
    ):
        api.put_stream("s")
        api.post_frame("s", make_frame(0))
        # Like a full disk, the limit cuts the next write short.
        size_limit = next(tmp_path.iterdir()).stat().st_size + 100
        unlimited = resource.RLIM_INFINITY
        resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (size_limit, unlimited))
        refusal = api.post_frame("s", make_frame(1))
        assert (refusal.status_code, refusal.json()["code"]) == (507, "recording_failed")
        assert "free space in the --record directory" in refusal.json()["detail"]
        assert api.get_stream("s")["next_seq"] == 1
        resource.prlimit(gateway.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        assert api.post_frame("s", make_frame(2)).status_code == 202
    assert read_echoes(tmp_path) == [0, 2]


def test_unusable_directory_fails_at_the_start(tmp_path):
    (tmp_path / "file").touch()
    settings = ServeSettings(port=0, record=tmp_path / "file")
    with pytest.raises(OSError, match="cannot record to"), serve_in_background(settings):
        pass
