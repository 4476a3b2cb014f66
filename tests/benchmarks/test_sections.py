"""Smoke tests of the benchmark harness at minimal effort. They assert nothing about speed."""

import shutil
import subprocess
import sys

import pytest

from benchmarks import report, service_load, service_scale
from benchmarks.config import BenchmarkConfig
from benchmarks.measurement import Cost
from benchmarks.sections import SECTIONS, run_section
from benchmarks.sections.growth import describe_excess
from testing.workloads import get_workload


def parse_rows(markdown):
    """Return the rows of the first table in `markdown`, keyed by their first cell."""
    lines = markdown.split("\n\n")[0].splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def parse_number(cell):
    return float(cell.replace(",", ""))


def run_benchmarks(*arguments):
    command = [sys.executable, "-m", "benchmarks", *map(str, arguments)]
    return subprocess.run(command, cwd=report.ROOT, capture_output=True, text=True)


def test_the_command_saves_each_section(tmp_path):
    models = ["--model", "star", "--model", "elliptic"]
    run = run_benchmarks("machine", "sizes", *models, "--effort", 0.01, "--out", tmp_path)

    assert run.returncode == 0, run.stderr
    assert "onnxruntime" in (tmp_path / "machine.md").read_text()
    rows = parse_rows((tmp_path / "sizes.md").read_text())
    assert list(rows) == ["`star`", "`elliptic`"]
    assert all(parse_number(row["10,000 samples"]) > 0 for row in rows.values())


def test_an_unknown_section_is_named():
    run = run_benchmarks("stream")
    assert run.returncode == 2
    assert "no section 'stream'" in run.stderr


@pytest.mark.parametrize(
    ("section", "models", "column"),
    [
        ("interfaces", ("tank16", "elliptic"), "JSON, in process"),
        ("streams", ("star",), "With `Client`"),
        ("baselines", ("disk", "elliptic"), "ms"),
        ("command", ("tank16",), "Seconds for 1 frame"),
    ],
)
def test_a_section_measures_each_model(section, models, column, tmp_path, monkeypatch):
    monkeypatch.delitem(service_load.BROKERS, "redis")  # covered by the transport test
    rows = parse_rows(run_section(section, BenchmarkConfig(tmp_path, models, effort=0.01)))
    assert list(rows) == [f"`{name}`" for name in models]
    assert all(parse_number(row[column]) > 0 for row in rows.values())


def test_growth_gives_a_factor_of_time_and_one_of_memory(tmp_path):
    markdown = run_section("growth", BenchmarkConfig(tmp_path, ("star",), effort=0.01))
    _, *cells = parse_rows(markdown)["`star`"].values()
    assert [sum(parse_number(part) > 0 for part in cell.split("/")) for cell in cells] == [2] * 4


def test_growth_names_the_sizes_that_are_faster_than_linear():
    factors = {"a": {"Samples": Cost(10, 9), "Grid": Cost(2, 100)}, "b": {"Frames": Cost(99, 1)}}
    assert describe_excess(factors).endswith("for `a` (grid), `b` (frames).")
    assert describe_excess({"a": {"Samples": Cost(10, 9)}}).startswith("No factor")


def test_scale_reports_a_rate_for_each_deployment(monkeypatch):
    monkeypatch.setattr(service_scale, "STREAM_COUNT", 1)
    markdown = service_scale.measure_scale(
        {"model": "star"}, get_workload("star").frames, 0, service_scale.STUB_SETTINGS, [(2, 1)]
    )
    assert parse_number(parse_rows(markdown)["2"]["Frames/s"]) > 0


def test_the_transport_is_measured_on_both_brokers(tmp_path):
    rows = parse_rows(run_section("transport", BenchmarkConfig(tmp_path, effort=0.01)))
    assert list(rows) == ["in process", "Redis"]
    assert all(
        0 < parse_number(row["p50 ms at 500/s"]) <= parse_number(row["p99"])
        for row in rows.values()
    )


@pytest.mark.parametrize("name", BenchmarkConfig(report.OUTPUT_DIRECTORY).eit_models)
def test_workload_frames_are_valid(name):
    """An invalid frame takes a slower code path, which would then be timed by mistake."""
    workload = get_workload(name)
    compute_posterior = workload.create_posterior_function(samples=16)
    results = map(compute_posterior, workload.frames)
    codes = {warning.code for result in results for warning in result.warnings}
    assert codes <= {"outside_prior"}  # possible for a prior sample, and adds no time


def test_publishing_replaces_each_sections_figures_and_keeps_the_prose(tmp_path):
    copy = tmp_path / "benchmarks.md"
    shutil.copy(report.PAGE_PATH, copy)
    (tmp_path / "images").mkdir()
    (tmp_path / report.PLOT_FILENAME).write_bytes(b"plot")

    for section in SECTIONS:
        (tmp_path / f"{section}.md").write_text(f"figures of {section}")
        report.publish_section(section, tmp_path, copy)

    old, new = (path.read_text("utf-8").splitlines() for path in (report.PAGE_PATH, copy))
    assert [line for line in new if line not in old] == [f"figures of {name}" for name in SECTIONS]
    assert [line for line in new if line[:1] == "#"] == [line for line in old if line[:1] == "#"]
    assert (tmp_path / "images" / report.PLOT_FILENAME).read_bytes() == b"plot"
