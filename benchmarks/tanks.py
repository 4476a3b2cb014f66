"""Every figure of docs/tanks.md: KIT4, KTC2023, calibration and speed.

python -m benchmarks.tanks DATA [--only kit4] [--plots docs/images]
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer
from matplotlib.figure import Figure
from scipy.io import loadmat

import eitflow
from eitflow.schemas.requests import Setup
from eitflow_training.tasks.tank import TankTask
from testing.datasets import KIT4_PROTOCOLS, Kit4Dataset, KtcDataset, drop_electrodes


def benchmark_kit4(data, load_model, plot_directory):
    kit4, model = Kit4Dataset(data / "kit4"), load_model("tank16")
    for protocol in KIT4_PROTOCOLS:
        results = kit4.reconstruct_cases(model, protocol, kit4.targets + kit4.out_of_prior_cases)
        warned = {case for case, result in results.items() if result.warnings}
        print(
            f"KIT4 {protocol:9} Dice {kit4.compute_mean_dice(results):.3f}; warnings on "
            f"{len(warned & set(kit4.targets))} of {len(kit4.targets)} targets and "
            f"{len(warned & set(kit4.out_of_prior_cases))} of "
            f"{len(kit4.out_of_prior_cases)} foam and pumpkin cases"
        )
        if plot_directory and protocol == "all":
            panels = [(case, results[case].mean) for case in kit4.targets]
            _plot_panels(panels, 7, plot_directory / "kit4.png")
    for protocol in ("all", "adjacent"):
        scores, identified_count = [], 0
        for electrode in range(16):
            results = kit4.reconstruct_cases(
                model, protocol, kit4.targets, dead_electrode=electrode
            )
            scores.append(kit4.compute_mean_dice(results))
            for result in results.values():
                reported = [w.electrodes for w in result.warnings if w.electrodes]
                identified_count += reported == [[electrode + 1]]
        print(
            f"KIT4 {protocol:9} one electrode dead: Dice {np.mean(scores):.3f}, worst "
            f"{min(scores):.3f}; identified alone in {identified_count} of "
            f"{16 * len(kit4.targets)} frames"
        )


def benchmark_others(data, load_model, plot_directory):
    model, pail = load_model("tank16"), loadmat(data / "ottawa/avgdata_ph3t2.mat")
    for name in ("vvAvg1", "vvAvg2", "vvAvg3"):
        frame, reference = (pail[key].ravel().real for key in (name, "vvRef"))
        _print_peaks(
            f"Ottawa {name}", model.posterior(frame, reference=reference, rig="eidors-256")
        )
    for name in ("plastic_1", "metal_1", "water_2"):
        paths = (data / f"manchester/{stem}.txt" for stem in (name, "water_1"))
        frame, reference = (np.loadtxt(path)[:208, 0] for path in paths)
        _print_peaks(
            f"Manchester {name}", model.posterior(frame, reference=reference, rig="eidors")
        )
    recording = eitflow.read(data / "sciospec/adjacent")
    session = model.create_session(Setup(rig=recording.rig, reference=recording.mean(0, 20)))
    results = [session.sample_posterior(frame.voltages) for frame in recording]
    ghost_count = sum(np.nanmax(result.conductive_probability) > 0.5 for result in results)
    print(f"Sciospec: a conductive object in {ghost_count} of {len(results)} frames")


def _print_peaks(label, result):
    peaks = np.nanmax([result.conductive_probability, result.resistive_probability], axis=(1, 2))
    print(f"{label}: peak probability {peaks[0]:.2f} conductive, {peaks[1]:.2f} resistive")


def benchmark_ktc(data, load_model, plot_directory):
    ktc, model = KtcDataset(data / "ktc2023"), load_model("tank32")
    results = {level: ktc.reconstruct_level(model, level) for level in range(1, 8)}
    scores = np.array([ktc.score_results(images) for images in results.values()])
    for level, row in zip(results, scores, strict=True):
        print(f"KTC2023 level {level}: {row.mean():.3f}  {row.round(3)}")
    covered = [
        result.area.low <= np.abs(truth[~np.isnan(result.mean)]).mean() <= result.area.high
        for images in results.values()
        for result, truth in zip(images, ktc.truths, strict=True)
    ]
    print(f"KTC2023 mean: {scores.mean():.4f}; area covered in {sum(covered)} of {len(covered)}")
    if plot_directory:
        panels = [
            (f"level {level}", results[level][target].mean)
            for target in range(len(ktc.truths))
            for level in results
        ]
        _plot_panels(panels, 7, plot_directory / "ktc2023.png")


def benchmark_calibration(data, load_model, plot_directory):
    for name in ("tank16", "tank32"):
        model = load_model(name)
        plot_path = plot_directory and plot_directory / f"{name}-calibration.png"
        task = TankTask(model.manifest.recipe.problem)
        scores = task.score_model(model, 600, np.random.default_rng(1), plot_path)
        print(name, ", ".join(f"{key} {value:.3g}" for key, value in scores.items()))


def benchmark_speed(data, load_model, plot_directory):
    kit4, ktc = Kit4Dataset(data / "kit4"), KtcDataset(data / "ktc2023")
    cases = {
        "tank16": (kit4.rig, kit4.get_frame("1_0"), kit4.get_frame("5_1")),
        "tank32": (ktc.rig, ktc.reference, ktc.frames[0]),
    }
    for name, (rig, reference, frame) in cases.items():
        model = load_model(name)
        model.warm_up()
        setup = Setup(rig=rig, reference=reference)
        timings = {
            "first session": _measure_ms(1, model.create_session, setup),
            "later session": _measure_ms(
                20, model.create_session, Setup(rig=replace(rig), reference=reference)
            ),
        }
        session = model.create_session(setup)
        timings["frame"] = _measure_ms(100, session.sample_posterior, frame)
        timings |= session.sample_posterior(frame).timing_ms
        timings["an electrode newly dead"] = _measure_ms(
            1, session.sample_posterior, drop_electrodes(rig, frame, [4])
        )
        largest = model.create_session(
            Setup(rig=rig, reference=reference, samples=10_000, grid=256)
        )
        timings["10,000 samples on 256 × 256"] = _measure_ms(3, largest.sample_posterior, frame)
        print(name, "ms:", ", ".join(f"{key} {value:.1f}" for key, value in timings.items()))


def _measure_ms(repeat_count, function, argument):
    seconds = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        function(argument)
        seconds.append(time.perf_counter() - start)
    return 1e3 * np.median(seconds)


def _plot_panels(panels, column_count, path):
    """Plot `panels`, each a title and a mean class image, in `column_count` columns."""
    row_count = len(panels) // column_count
    figure = Figure(figsize=(1.5 * column_count, 1.65 * row_count), layout="constrained")
    for axes, (title, mean) in zip(
        figure.subplots(row_count, column_count).flat, panels, strict=True
    ):
        axes.imshow(mean, cmap="RdBu_r", vmin=-1.15, vmax=1.15)
        axes.set_title(title, fontsize=9)
        axes.set_axis_off()
    figure.savefig(path, dpi=90)


def main(
    data: Path, only: str | None = None, models: Path | None = None, plots: Path | None = None
):
    """DATA holds the measured data sets. --only is kit4, others, ktc, calibration or speed."""
    for benchmark in (
        benchmark_speed,
        benchmark_kit4,
        benchmark_others,
        benchmark_ktc,
        benchmark_calibration,
    ):
        if only in (None, benchmark.__name__.removeprefix("benchmark_")):
            benchmark(data, lambda name: eitflow.load(name, models=models), plots)


if __name__ == "__main__":
    typer.run(main)
