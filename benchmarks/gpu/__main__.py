"""python -m benchmarks.gpu [--rehearse] [--data DIRECTORY]"""

import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from benchmarks.gpu import timing
from benchmarks.gpu.config import REHEARSAL_CONFIG, GpuBenchmarkConfig
from benchmarks.gpu.measured_streams import load_measured_workloads, stream_workloads
from benchmarks.report import ROOT, format_cell, format_table
from eitflow import EngineError, Model
from eitflow.eit.absolute.prior import PRIORS
from eitflow.eit.spec import EitSpec
from eitflow.pipeline.catalog import Catalog
from testing.gpu_checks import compute_frame_error, compute_network_errors, compute_solver_error
from testing.gpu_fixture import GpuFixture, get_fake_gpu_fixture, get_real_gpu_fixture


class ReportRow(NamedTuple):
    name: str
    value: float
    max_value: float | None = None
    min_value: float | None = None

    @property
    def is_goal_met(self) -> bool:
        return (self.min_value or 0) <= self.value <= (self.max_value or math.inf)

    @property
    def goal(self) -> str:
        if self.max_value:
            return f"at most {format_cell(self.max_value)}"
        return f"at least {format_cell(self.min_value)}" if self.min_value else ""


def measure_errors(fixture: GpuFixture, config: GpuBenchmarkConfig) -> Iterator[ReportRow]:
    """Compare every shipped model on every engine, and the solver, with the CPU."""
    for bundle in Catalog().trained_bundles:
        for engine_name in fixture.engine_names:
            engine = fixture.open_engine(bundle, engine_name)
            errors = compute_network_errors(bundle, engine)
            if isinstance(bundle.manifest.recipe.problem, EitSpec):
                model = Model(bundle, engine)
                errors["images"] = compute_frame_error(bundle, model, **config.image_options)
            for quantity, error in errors.items():
                yield ReportRow(f"{bundle.manifest.name}, {engine_name}: {quantity}", error, 1)
    for prior_name in PRIORS:
        error = compute_solver_error(fixture.gpu, prior_name, config.shard_size)
        yield ReportRow(f"{prior_name}: readings", error, 1)


def measure_speeds(fixture: GpuFixture, config: GpuBenchmarkConfig) -> Iterator[ReportRow]:
    """Time `star` on every engine, and then everything else on the fastest one."""
    models = {name: fixture.open_model(Catalog()["star"], name) for name in fixture.engine_names}
    frame_ms = {name: timing.measure_frame_ms(model, config) for name, model in models.items()}
    fastest = min(frame_ms, key=frame_ms.__getitem__)
    for name, milliseconds in frame_ms.items():
        yield ReportRow(
            f"Frame latency of star on {name}, ms", milliseconds, 1 if name == fastest else None
        )

    tank_model = fixture.open_model(Catalog()["tank16"], fastest)
    tank_ms = timing.measure_frame_ms(tank_model, config, "tank16")
    yield ReportRow(f"Frame latency of tank16 on {fastest}, ms", tank_ms, 1)

    speedup = "Speedup over the paper's method"
    if "torch" in fixture.engine_names:
        eager_ms, engine_ms = timing.measure_paper_ms(fixture, fastest, config)
        yield ReportRow(f"{speedup} in eager torch", eager_ms / frame_ms[fastest], min_value=28)
        yield ReportRow(f"{speedup} on {fastest}", engine_ms / frame_ms[fastest])
    else:
        yield ReportRow(f"{speedup} (requires torch)", math.nan, min_value=28)

    rate = timing.measure_stream_rate(fastest if fixture.is_real else "cpu", config)
    name = f"Frames per second through Redis, {config.worker_count} workers"
    yield ReportRow(name, rate, min_value=2000)
    rate = timing.measure_simulation_rate(fixture.gpu, config)
    yield ReportRow("Simulations per second", rate, min_value=500_000)
    milliseconds = timing.measure_refinement_ms(models[fastest], config)
    yield ReportRow(f"Refinement with {config.proposal_count:,} proposals, ms", milliseconds, 100)
    rate = math.nan
    if "torch" in fixture.engine_names:
        from benchmarks.gpu.training import measure_training_rate

        rate = measure_training_rate(config)
    yield ReportRow("Training examples per second (requires torch)", rate, min_value=2_000_000)


def measure_streams(
    fixture: GpuFixture, config: GpuBenchmarkConfig, data_directory: Path
) -> Iterator[ReportRow]:
    """Stream the measured data sets in `data_directory` through a worker, if there are any."""
    if not (workloads := load_measured_workloads(data_directory)):
        print(f"| Skipped: {data_directory} has no KIT4 or chest data; set --data | | | |")
        return
    engine_name = fixture.engine_names[0] if fixture.is_real else "cpu"
    for report in stream_workloads(workloads, engine_name, config):
        name = f"{report.dataset_name} on {engine_name}"
        counts = f"{report.frame_count} frames, {report.breath_count} breaths"
        yield ReportRow(f"{name} ({counts}): error / tolerance", report.max_error, 1)
        yield ReportRow(f"{name}: frames per second, one worker", report.frames_per_second)


def print_report(title: str, rows: Iterator[ReportRow]) -> bool:
    """Print each of `rows` as soon as it is measured, and return whether all goals are met."""
    print(f"\n{format_table([title, 'Measured', 'Goal', 'Status'], [])}")
    all_goals_met = True
    for row in rows:
        status = "" if row.is_goal_met else "MISSED"
        print(f"| {row.name} | {format_cell(row.value)} | {row.goal} | {status} |", flush=True)
        all_goals_met &= row.is_goal_met
    return all_goals_met


def main(
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Run every step on the CPU, at small sizes.")
    ] = False,
    data_directory: Annotated[
        Path, typer.Option("--data", envvar="EITFLOW_TEST_DATA", help="The public data sets.")
    ] = ROOT.parent / "shared" / "data",
) -> None:
    """Compare the GPU's results with the CPU's, and time it. Fail if a check or goal is missed."""
    try:
        fixture = get_fake_gpu_fixture() if rehearse else get_real_gpu_fixture()
    except EngineError as error:
        sys.exit(f"error: the benchmark cannot run here: {error}; or try --rehearse")
    config = REHEARSAL_CONFIG if rehearse else GpuBenchmarkConfig()
    print(f"# {fixture.gpu.name}")
    for engine_name, reason in fixture.engine_errors.items():
        print(f"\nSkipping {engine_name}: {reason}")
    if not fixture.engine_names:
        sys.exit("error: no engine runs on this GPU")
    is_correct = print_report("Error / tolerance", measure_errors(fixture, config))
    speed_title = "Speed (meaningless in a rehearsal)" if rehearse else "Speed"
    is_fast = print_report(speed_title, measure_speeds(fixture, config))
    is_correct &= print_report("Measured data", measure_streams(fixture, config, data_directory))
    sys.exit(0 if is_correct and (is_fast or rehearse) else 1)


if __name__ == "__main__":
    typer.run(main)
