"""Detected objects against the truth, on simulated tanks."""

from dataclasses import dataclass, field

import numpy as np
import shapely

from eitflow.schemas.requests import Setup
from eitflow_training.tasks.tank.prior import sample_prior
from eitflow_training.tasks.tank.simulation import SimulatedTank
from testing.simulated_tanks import build_adjacent_rig, simulate_cases

MAX_MATCH_DISTANCE = 0.3
"""In radii: a detection that is farther from every true object of its kind is false."""
NOISE = 0.002


@dataclass
class ObjectScores:
    true_count: int = 0
    false_count: int = 0
    errors: list[float] = field(default_factory=list)
    covers_position: list[bool] = field(default_factory=list)
    covers_fraction: list[bool] = field(default_factory=list)

    def add_frame(self, objects, truths):
        """Match `objects` to `truths`, each a (log contrast, (x, y), fraction of the body)."""
        self.true_count += len(truths)
        unmatched = dict(enumerate(truths))
        for item in objects:
            intervals = list(item.centroid.values())
            errors = {
                index: np.linalg.norm(np.subtract(center, [value.median for value in intervals]))
                for index, (contrast, center, _) in unmatched.items()
                if (contrast > 0) == (item.kind == "conductive")
            }
            if min(errors.values(), default=np.inf) > MAX_MATCH_DISTANCE:
                self.false_count += 1
                continue
            _, center, fraction = unmatched.pop(min(errors, key=errors.get))
            self.errors.append(min(errors.values()))
            self.covers_position += map(_is_covered, center, intervals)
            self.covers_fraction.append(_is_covered(fraction, item.fraction))

    @property
    def recall(self):
        return len(self.errors) / self.true_count


def score_tank16(model, frame_count):
    """Score `model` on the tank prior's shapes, with a new tank of a finer mesh every 20 frames."""
    rng, rig, scores = np.random.default_rng(0), build_adjacent_rig(16), ObjectScores()
    for _ in range(frame_count // 20):
        tank, samples = SimulatedTank.create_random(16, 2, rng), sample_prior(20, rng)
        transfers = np.vstack([tank.empty_transfer[None], tank.simulate_samples(samples, rng)[0]])
        readings = rig.compute_readings(transfers)
        reference, *frames = rng.normal(readings, NOISE * np.abs(readings[0]).mean())
        session = model.create_session(Setup(rig=rig, reference=reference, samples=100, grid=8))
        for frame, *shapes in zip(frames, samples.outlines, samples.log_contrasts, strict=True):
            scores.add_frame(session.sample_posterior(frame).objects, _describe_shapes(*shapes))
    return scores


def score_disk(model, frame_count, electrode_count):
    """Score `model` on one or two circles, in tanks with misplaced electrodes."""
    rig, scores = build_adjacent_rig(electrode_count), ObjectScores()
    for case in simulate_cases(rig, frame_count, seed=1, noise=NOISE):
        result = model.posterior(case.voltages, rig=rig, reference=case.reference, grid=8)
        truths = [(item.log_change, item.center, item.radius**2) for item in case.inclusions]
        scores.add_frame(result.objects, truths)
    return scores


def count_noise_objects(model, frame_count, electrode_count=16):
    """Count the objects in an empty tank's frames, with noise from 0.1% to 3% of each reading."""
    rig, rng = build_adjacent_rig(electrode_count), np.random.default_rng(2)
    reference = simulate_cases(rig, 1, seed=2, noise=0)[0].reference
    session = model.create_session(Setup(rig=rig, reference=reference, samples=100, grid=8))
    frames = (
        rng.normal(reference, sd * np.abs(reference))
        for sd in np.geomspace(1e-3, 0.03, frame_count)
    )
    return sum(len(session.sample_posterior(frame).objects) for frame in frames)


def _describe_shapes(outlines, log_contrasts):
    polygons = shapely.polygons(np.stack([outlines.real, outlines.imag], axis=-1))
    return [
        (contrast, polygon.centroid.coords[0], polygon.area / np.pi)
        for contrast, polygon in zip(log_contrasts, polygons, strict=True)
        if contrast
    ]


def _is_covered(value, interval):
    return interval.low <= value <= interval.high
