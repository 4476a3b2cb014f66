"""Neither imaged frames nor earlier files are lost to a full disk, a signal or a mistyped name."""

import resource
import shutil
import signal
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from eitflow import EitflowError, InputError
from eitflow.pipeline.statistics import RecordingStatistics
from eitflow_cli.main import app

SUFFIXES = ["png", "svg", "pdf", "gif", "csv", "npz", "mat", "nc", "vtk"]
IMAGE_BYTES = 64 * 64 * 4


@contextmanager
def limit_file_size(byte_count):
    """Make every write beyond `byte_count` of a file fail, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def send_signal_on_call(monkeypatch, owner, name, number, call_number):
    """Make this process receive the signal `number` in the given call of `owner.name`."""
    function, calls = getattr(owner, name), []

    def call_function(*arguments, **options):
        calls.append(None)
        if len(calls) == call_number:
            signal.raise_signal(number)
        return function(*arguments, **options)

    monkeypatch.setattr(owner, name, call_function)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_own_output_is_replaced_and_survives_a_full_disk(image_tank, tank_frames, suffix):
    np.save("tank.npy", tank_frames[: 5 if suffix == "csv" else 1])
    image_tank(f"--grid 16 --out a.{suffix}")
    earlier = Path(f"a.{suffix}").read_bytes()
    with limit_file_size(len(earlier) * 9 // 10), pytest.raises(EitflowError) as error:
        image_tank(f"--grid 16 --out a.{suffix}")
    assert f"cannot write a.{suffix}: File too large" in str(error.value)
    assert Path(f"a.{suffix}").read_bytes() == earlier
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize(("image_count", "kept_count"), [(3.5, 3), (8, 5)])
def test_frames_survive_a_full_disk(image_tank, image_count, kept_count):
    image_tank("--out a.npz")
    expected = dict(np.load("a.npz"))
    with (
        limit_file_size(int(image_count * IMAGE_BYTES)),
        pytest.raises(EitflowError, match=r"frames are in a\.npz\.partial"),
    ):
        image_tank("--out a.npz")
    for name, array in expected.items():
        np.testing.assert_array_equal(np.load(f"a.npz.partial/{name}.npy"), array[:kept_count])


def test_truncated_outputs_hold_whole_frames(image_tank):
    image_tank("--out a.csv --out a.gif")
    lines = Path("a.csv").read_bytes().splitlines(keepends=True)
    with (
        limit_file_size(len(b"".join(lines[:3])) + 20),
        pytest.raises(EitflowError, match=r"a\.partial\.csv"),
    ):
        image_tank("--out a.csv")
    assert Path("a.partial.csv").read_bytes() == b"".join(lines[:3])
    with limit_file_size(Path("a.gif").stat().st_size - 10), pytest.raises(EitflowError):
        image_tank("--out b.gif")
    with Image.open("b.gif") as animation:
        assert animation.n_frames == 4


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_repeated_signal_keeps_the_imaged_frames(image_tank, monkeypatch, number):
    send_signal_on_call(monkeypatch, RecordingStatistics, "add_outcome", number, 3)
    send_signal_on_call(monkeypatch, zipfile.ZipFile, "open", number, 2)
    previous_handler = signal.signal(number, signal.default_int_handler)
    try:
        image_tank("--out a.npz --out a.csv", exit_code=130)
    finally:
        signal.signal(number, previous_handler)
    assert np.load("a.npz")["median"].shape == (3, 64, 64)
    assert len(Path("a.csv").read_text().splitlines()) == 4
    assert sorted(map(str, Path().iterdir())) == ["a.csv", "a.npz", "tank.npy"]


def test_hangup_is_ignored_under_nohup(image_tank, monkeypatch):
    send_signal_on_call(monkeypatch, RecordingStatistics, "add_outcome", signal.SIGHUP, 2)
    previous_handler = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        image_tank("--out a.npz")
    finally:
        signal.signal(signal.SIGHUP, previous_handler)
    assert len(np.load("a.npz")["frame"]) == 5


@pytest.mark.parametrize("name", ["raw.csv", "raw.npz", "photo.png"])
def test_other_file_is_replaced_only_with_overwrite(image_tank, tank_frames, name):
    np.savetxt("raw.csv", tank_frames, delimiter=",")
    np.savez("raw.npz", voltages=tank_frames, time=np.arange(5))
    Image.new("RGB", (4, 4)).save("photo.png")
    np.save("tank.npy", tank_frames[:1])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with pytest.raises(InputError, match=f"{name} exists.*--overwrite"):
        image_tank(f"--out new.npz --out {name}")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    image_tank(f"--out {name} --overwrite")
    assert Path(name).read_bytes() != before[Path(name)]


def test_input_is_not_replaced_even_with_overwrite(image_tank, tank_frames):
    np.savetxt("empty.csv", tank_frames[:1], delimiter=",")
    with pytest.raises(InputError, match="one of the inputs"):
        image_tank("--reference empty.csv --out empty.csv --overwrite")


def test_replaced_output_keeps_its_link_and_mode(image_tank):
    Path("target.csv").touch(0o600)
    Path("link.csv").symlink_to("target.csv")
    image_tank("--out link.csv")
    assert Path("link.csv").is_symlink()
    assert Path("target.csv").read_text().startswith("frame,")
    assert Path("target.csv").stat().st_mode & 0o777 == 0o600


def test_evaluation_plot_does_not_replace_another_file(tank_frames):
    shutil.copy("tank.npy", "star-evaluation.png")
    with pytest.raises(InputError, match=r"star-evaluation\.png exists.*--overwrite"):
        CliRunner().invoke(app, ["evaluate", "star", "--frames", "2"], catch_exceptions=False)
