"""python -m benchmarks.lungs.hour: time and memory for an hour at 50 frames a second."""

import resource
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer

import eitflow
from eitflow.eit.breathing.phantom import ChestPhantom, add_relative_noise
from eitflow.pipeline.recording import Frame, Recording
from eitflow.rigs import PRESETS

FRAME_RATE, BREATH_FRAMES, BEAT_FRAMES = 50, 150, 37.3


def main(rig: str = "eidors", minutes: float = 60):
    rng, preset = np.random.default_rng(0), PRESETS[rig]
    chest = ChestPhantom(rng, 1, preset.electrode_count)
    depths = 0.3 * np.sin(np.pi * np.arange(BREATH_FRAMES) / BREATH_FRAMES) ** 2
    frames = np.tile(chest.simulate_readings(depths, preset), (20, 1))
    heart = 0.04 * chest.compute_heart_mask(chest.disk_centroids)
    before, after = chest.simulate_changes(np.outer([0, 1], heart), preset)
    frames += np.outer(np.sin(2 * np.pi * np.arange(len(frames)) / BEAT_FRAMES), after - before)
    frames, count = add_relative_noise(frames, rng), round(60 * minutes * FRAME_RATE)
    recording = Recording(lambda: map(Frame.from_values, islice(cycle(frames), count)), count)

    start, cpu_start = time.perf_counter(), time.process_time()
    analysis = eitflow.analyze(recording, rig=rig, rate=FRAME_RATE)
    with TemporaryDirectory() as directory:
        for suffix in ("json", "csv", "pdf"):
            analysis.save(Path(directory) / f"hour.{suffix}")
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(analysis, f"heart rate {analysis.heart_rate}")
    print(
        f"{time.perf_counter() - start:.0f} s, {time.process_time() - cpu_start:.0f} s of CPU, "
        f"{peak_megabytes:.0f} MB"
    )


typer.run(main)
