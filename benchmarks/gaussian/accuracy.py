"""`python -m benchmarks.gaussian.accuracy [DATA]`: simulated tanks, and measured ones in DATA."""

import sys
import time
from pathlib import Path

import numpy as np

import eitflow
from benchmarks.gaussian.pyeit_peer import SOLVER_CLASSES, reconstruct_tuned
from eitflow.eit.gaussian.body_cache import get_body
from testing import measured_bodies as measured
from testing.datasets import Kit4Dataset
from testing.object_scores import ObjectScores
from testing.simulated_tanks import (
    build_adjacent_rig,
    compute_relative_error,
    measure_coverage,
    simulate_cases,
)

CASE_COUNT = 100
TUNING_CASE_COUNT = 15


def report_simulations(electrode_count):
    model, rig = eitflow.load("disk"), build_adjacent_rig(electrode_count)
    cases, tuning_cases = (
        simulate_cases(rig, CASE_COUNT, 1),
        simulate_cases(rig, TUNING_CASE_COUNT, 2),
    )
    results = [model.posterior(case.voltages, rig=rig, reference=case.reference) for case in cases]
    mesh = get_body(model.manifest.recipe, rig).mesh
    images = {name: reconstruct_tuned(name, mesh, tuning_cases, cases) for name in SOLVER_CLASSES}
    images["disk"] = [result.mean for result in results]
    truths = [case.rasterize_truth() for case in cases]
    print(f"{electrode_count} electrodes")
    for name, stack in images.items():
        print(f"  {name}: error {np.mean(list(map(compute_relative_error, stack, truths))):.3f}")
    print("  coverage: pixels {:.1%}, positions {:.1%}".format(*measure_coverage(cases, results)))
    print(f"  frames with a warning: {sum(bool(result.warnings) for result in results)}")
    true_count = sum(len(case.inclusions) for case in cases)
    print(f"  objects: {sum(len(result.objects) for result in results)} found, {true_count} true")


def report_objects(title, result):
    print(title, *(warning.code for warning in result.warnings))
    for item in result.objects:
        intervals = (f"{interval:.2f}" for interval in item.centroid.values())
        print(f"  {item.kind}, {item.probability:.2f}, at {'; '.join(intervals)}")


def report_measured_objects(directory):
    for name, phantom in ("disk", "ph3t2"), (measured.RECIPE_DIRECTORY / "pail.toml", "ph2t1"):
        rig, reference, frames = measured.read_ottawa(directory / "ottawa", phantom)
        results = eitflow.load(name).results(frames, rig=rig, reference=reference, grid=32)
        for index, result in enumerate(results, 1):
            report_objects(f"Ottawa {phantom}, case {index}", result)
    model = eitflow.load(measured.RECIPE_DIRECTORY / "act5.toml")
    (rig, water), (_, sphere) = (
        measured.read_act5(directory / "act5", case) for case in ("saline", "1targ")
    )
    for title, frame in ("water", water[-1]), ("sphere", sphere[0]):
        result = model.posterior(frame, rig=rig, reference=water[:50].mean(axis=0), grid=32)
        report_objects(f"ACT5 {title}", result)
        result = model.posterior(frame, rig=rig, grid=32)
        report_objects(f"ACT5 {title}, absolute: {np.nanmedian(result.median):.4f} S/m", result)


def report_rpi(directory):
    rig, _, phantom = measured.read_rpi(directory / "rpi")
    result = eitflow.load(measured.RECIPE_DIRECTORY / "rpi.toml").posterior(phantom, rig=rig)
    for name, (truth, mask) in measured.build_rpi_regions().items():
        low, median, high = (
            np.mean(image[mask]) for image in (result.low, result.median, result.high)
        )
        print(f"RPI {name}: {median:.3f} ({low:.3f} to {high:.3f}) S/m, true {truth}")


def report_kit4_objects(directory):
    kit4, scores = Kit4Dataset(directory / "kit4"), ObjectScores()
    for case, result in kit4.reconstruct_cases(eitflow.load("disk"), "all", kit4.targets).items():
        scores.add_frame(result.objects, kit4.list_objects(case))
    print(
        f"KIT4: {len(scores.errors)} of {scores.true_count} objects, {scores.false_count} false, "
        f"position coverage {np.mean(scores.covers_position):.0%}"
    )


def report_refinement(directory):
    model, kit4 = eitflow.load("disk"), Kit4Dataset(directory / "kit4")
    options = {"rig": kit4.rig, "reference": kit4.get_frame("1_0"), "max_seconds": 30}
    for case in kit4.targets:
        start = time.process_time()
        refinement = model.refine(kit4.get_frame(case), **options).refinement
        seconds = time.process_time() - start
        print(f"KIT4 {case}: {refinement}, {refinement.forward_solves} solves, {seconds:.1f} CPU s")


if __name__ == "__main__":
    for count in (8, 16, 32):
        report_simulations(count)
    for data_directory in map(Path, sys.argv[1:]):
        report_measured_objects(data_directory)
        report_rpi(data_directory)
        report_kit4_objects(data_directory)
        report_refinement(data_directory)
