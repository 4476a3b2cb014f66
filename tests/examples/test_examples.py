"""The README's commands and the scripts in examples/, run as a reader would run them."""

import os
import re
import runpy
import shlex
import signal
import subprocess
import sys
from contextlib import chdir

import pytest
from PIL import Image

from testing.processes import EITFLOW, ROOT, GatewayProcess

EXAMPLES = ROOT / "examples"
KIT4_FILES = ("datamat_5_1.mat", "datamat_1_0.mat")
DEFAULT_URL = "http://127.0.0.1:8000"


def read_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


COMMANDS = [
    shlex.split(line, comments=True) for line in "".join(read_code_blocks("sh")).splitlines()
]
RUN_ELSEWHERE = [
    ["make", "test"],  # runs this file
    ["python3", "-m", "venv", ".venv"],  # the Makefile
    ["source", ".venv/bin/activate"],
    ["pip", "install", ".[cpu]"],  # tests/check-wheel.sh
    ["eitflow", "serve"],  # the fixture `url`
    ["make", "demo"],  # its own test below
]


@pytest.fixture(scope="module")
def url():
    with GatewayProcess() as gateway:
        yield gateway.url


@pytest.fixture
def working_directory(tmp_path):
    with chdir(tmp_path):
        yield tmp_path


@pytest.fixture
def kit4(working_directory, get_dataset_path):
    for name in KIT4_FILES:
        (working_directory / name).symlink_to(get_dataset_path(f"kit4/{name}"))


@pytest.fixture
def run_example(working_directory, monkeypatch, capsys):
    """Return a function that runs an example script and returns its standard output."""

    def run_example(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run_example


def test_readme_demo_images_frames_until_stopped():
    command = ["make", "--old-file=.venv/.serving", "demo"]  # `make test` has already installed it.
    with subprocess.Popen(
        command, cwd=ROOT, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as demo:
        try:
            assert any(line.startswith("Viewer: http://") for line in demo.stdout)
            assert any("frames imaged" in line for line in demo.stdout)
        finally:
            os.killpg(demo.pid, signal.SIGTERM)
            demo.stdout.read()


def test_readme_commands_image_the_sample_data(working_directory):
    commands = [command for command in COMMANDS if command not in RUN_ELSEWHERE]
    for program, *arguments in commands:
        assert program == "eitflow"
        subprocess.run([*EITFLOW, *arguments], check=True)
        if arguments[0] != "sample-data":
            assert Image.open(arguments[arguments.index("--out") + 1]).width > 500
    assert [command[1] for command in commands] == ["sample-data", "image"]


def test_readme_python_plots_in_five_lines_and_streams(working_directory, url, capsys):
    subprocess.run([*EITFLOW, "sample-data", "data"], check=True)
    first, *others = read_code_blocks("python")
    assert len(first.splitlines()) <= 5
    exec("".join([first, *others]).replace(DEFAULT_URL, url), {})
    assert Image.open("tank.png").width > 500
    assert "<Result #0 of tank16" in capsys.readouterr().out


def test_image_a_file(run_example, kit4):
    assert "no warnings" in run_example("image_a_file.py", *KIT4_FILES)
    assert Image.open("tank.png").width > 500


def test_stream_from_a_device(run_example, url):
    last = run_example("stream_from_a_device.py", url, "0.6").splitlines()[-1]
    assert 2 < float(re.match(r"<Result #11 of tank16: area ([\d.]+)%", last)[1]) < 6  # truth: 4%


def test_find_breaths(run_example):
    assert re.search(r"right lung \d+.*, 15\.\d \(.*\) a minute", run_example("find_breaths.py"))


def test_refine_a_frame(run_example):
    printed = run_example("refine_a_frame.py")
    assert "imh: acceptance" in printed
    assert "Group: /posterior" in printed


def test_curl(working_directory, url):
    printed = subprocess.check_output(["sh", EXAMPLES / "curl.sh", url], text=True)
    assert all(part in printed for part in ('"area":{"median":0.1', '"type":"ack"', '"mean":['))


@pytest.mark.parametrize(
    "script", [*EXAMPLES.glob("*.py"), *EXAMPLES.glob("*.sh")], ids=os.path.basename
)
def test_every_example_has_a_test(script):
    assert f"test_{script.stem}" in globals()
