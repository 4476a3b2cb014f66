"""tank16 under drift and gain faults and on faint objects, with the adjacent protocol.

python -m benchmarks.tank_faults [--models runs]
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

import eitflow
from eitflow.rigs.protocols import build_ring_rig
from eitflow.schemas.requests import Setup
from eitflow_training.tasks.tank.prior import sample_prior
from eitflow_training.tasks.tank.simulation import SimulatedTank
from testing.faint_disks import measure_faint_coverage

RIG = replace(build_ring_rig("adjacent"), first_electrode_deg=0.0, clockwise=False)
IS_INVOLVED = (RIG.drive != 0) | (RIG.measure != 0)
"""(reading, electrode)"""
NOISE_LEVEL = 2e-3
MIN_DISTANCE = 0.3
"""In radii: from a false object to every object of its kind in the frame without the fault."""


def list_objects(result):
    """Return the kind and the position, x + iy, of each object that is likelier than not."""
    return [
        (found.kind, complex(found.centroid["x"].median, found.centroid["y"].median))
        for found in result.objects
        if found.probability > 0.5
    ]


def has_new_object(result, baseline):
    known = list_objects(baseline)
    return any(
        all(kind != other or abs(position - point) > MIN_DISTANCE for other, point in known)
        for kind, position in list_objects(result)
    )


def report_fault(label, session, frames, gains):
    """Print how many `frames` get a warning, or a false object, from `gains`: (frame, reading)."""
    warned_count = silent_count = 0
    for frame, frame_gains in zip(frames, gains, strict=True):
        result = session.sample_posterior(frame * frame_gains)
        if result.warnings:
            warned_count += 1
        else:
            silent_count += has_new_object(result, session.sample_posterior(frame))
    print(f"{label}: {warned_count} warned, {silent_count} with a false object and no warning")


def main(models: Path | None = None, frames: int = 100):
    rng = np.random.default_rng(0)
    tank = SimulatedTank.create_random(16, 1.5, rng)
    reference = RIG.compute_readings(tank.empty_transfer)
    noise = rng.normal(0, NOISE_LEVEL * np.median(np.abs(reference)), (frames, len(reference)))
    objects = RIG.compute_readings(tank.simulate_samples(sample_prior(frames, rng), rng)[0])
    setup = Setup(rig=RIG, reference=reference, samples=200, grid=32)
    model = eitflow.load("tank16", models=models)
    session = model.create_session(setup)
    for sd in (0.003, 0.01, 0.03):
        gains = np.exp(rng.normal(0, sd, (frames, 16)) @ IS_INVOLVED.T)
        report_fault(f"empty tank, gains drift by {sd:.1%}", session, reference + noise, gains)
    for gain in (1.0, 0.95, 0.9, 0.8, 0.5):
        is_affected = IS_INVOLVED.T[rng.integers(16, size=frames)]
        gains = np.where(is_affected, gain ** rng.choice([-1, 1], (frames, 1)), 1)
        report_fault(f"objects, one gain of {gain} or its inverse", session, objects + noise, gains)
    print(
        f"faint disks: the area is covered in {measure_faint_coverage(model, 2 * frames, rng):.0%}"
    )


if __name__ == "__main__":
    typer.run(main)
