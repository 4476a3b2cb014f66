"""Simulated decremental PEEP trials with known collapse, delay and pendelluft."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
from scipy.special import expit

import eitflow
from eitflow.analysis.lungs.image_series import ImageSeries
from eitflow.analysis.lungs.step_figures import add_compliance_losses, sample_step
from eitflow.eit.body.raster import BodyRaster
from eitflow.eit.breathing.phantom import RIG, ChestPhantom, add_relative_noise, map_to_disk

FRAME_RATE = 13
BREATHS_PER_STEP = 8
_LIVE_SEED_STRIDE = 3
"""A stream's breaths take longer than the whole analysis."""
_ASYNCHRONY_FIGURES = ("ventilation_delay_sd", "pendelluft")


class PeepTrial:
    """A random chest whose back collapses and fills late at low PEEP, and whose front overdistends.

    Its heart beats, and the depth of its breaths varies by 3%.
    """

    def __init__(self, seed, rig=RIG, peeps=(20, 16, 12, 8)):
        self._rng = rng = np.random.default_rng(seed)
        self.rig, self.peeps, self.driving_pressure = rig, list(peeps), 12
        self.period = int(rng.integers(28, 48))
        self.heart_rate = rng.uniform(65, 130)
        self.step_starts = np.arange(len(peeps)) * BREATHS_PER_STEP * self.period
        self._chest = ChestPhantom(rng, 1.2, rig.electrode_count)
        self._depth = np.exp(rng.uniform(np.log(0.1), np.log(0.4)))
        self._gravity = np.exp(1j * rng.normal(0, 0.3))
        self._closing_pressure = rng.uniform(2, 11), rng.uniform(6, 14)
        self._distending_pressure = rng.uniform(17, 26), rng.uniform(4, 12)
        self._max_delay = rng.uniform(0.02, 0.3)

    def simulate_frames(self, pause_seconds=0):
        """Return noisy frames, (frame, reading), from an end-expiration to a final pause."""
        chest, rng, points = self._chest, self._rng, self._chest.disk_centroids
        breaths = []
        for peep in self.peeps:
            cycle = chest.simulate_changes(self._compute_cycle(points, peep), self.rig)
            depths = rng.normal(1, 0.03, BREATHS_PER_STEP)
            breaths += [cycle[0] + depth * (cycle - cycle[0]) for depth in depths]
        frames = np.vstack([*breaths, *[cycle[0]] * pause_seconds * FRAME_RATE])
        systole = 0.02 * chest.compute_lung_masks(points).sum(axis=0)
        systole -= 0.08 * chest.compute_heart_mask(points)
        before, after = chest.simulate_changes(np.outer([0, 1], systole), self.rig)
        rates = self.heart_rate * (1 + 0.03 * np.sin(np.arange(len(frames)) / 70))
        angles = 2 * np.pi * np.cumsum(rates) / 60 / FRAME_RATE
        frames += np.outer(0.5 * np.sin(angles) + 0.15 * np.sin(2 * angles), after - before)
        return add_relative_noise(frames, rng, np.exp(rng.uniform(np.log(5e-4), np.log(5e-3))))

    def compute_true_figures(self, spec):
        """Return each step's figures by name, from the true images mapped to the body of `spec`."""
        raster = BodyRaster(spec)
        points = map_to_disk(raster.geometry.outline, raster.points)
        model = SimpleNamespace(
            raster=raster, modes=np.eye(len(points), dtype="f"), signal_matrix=raster.weights
        )
        origin, steps = self._compute_cycle(points, self.peeps[0])[0], []
        for peep in self.peeps:
            images = (self._compute_cycle(points, peep) - origin).astype("f")
            series = ImageSeries(model, images[:, None], np.eye(self.period), noise_sd=0)
            steps.append(sample_step(series, [(0, int(series.impedance.argmax()))], self._rng))
        pressures = np.full(len(steps), self.driving_pressure)
        add_compliance_losses(model, steps, np.array(self.peeps), pressures)
        return [{name: float(value[0]) for name, value in step.figures.items()} for step in steps]

    def _compute_cycle(self, points, peep):
        """Return one breath's change in log conductivity since zero PEEP: (frame, point)."""
        lungs = self._chest.ventilation_weights @ self._chest.compute_lung_masks(points)
        depths = -(points * self._gravity).imag
        level = sum(self._compute_compliance(depths, p) for p in range(peep))
        delays = self._max_delay * expit(depths / 0.15) * expit((16 - peep) / 4)
        phases = np.arange(self.period)[:, None] / self.period - delays
        filling = np.sin(np.pi * np.clip(phases / 0.7, 0, 1) ** 0.85) ** 2
        volumes = level / self.driving_pressure + filling * self._compute_compliance(depths, peep)
        return -self._depth * lungs * volumes

    def _compute_compliance(self, depths, peep):
        (closing, closing_slope), (limit, limit_slope) = (
            self._closing_pressure,
            self._distending_pressure,
        )
        open_fraction = expit((peep - closing - closing_slope * depths) / 2)
        return open_fraction * (1 - 0.7 * expit((peep - limit - limit_slope * depths) / 3))


def iter_standardized_errors(model, seed, rig=RIG):
    """Analyze trial `seed`, and yield (kind, figure, error over the interval's half-width).

    The kinds are those of `FigureKind`. The interval covers the truth if the error is at most 1.
    Figures that are zero by definition, such as collapse at the highest PEEP, are skipped.
    """
    trial = PeepTrial(seed, rig)
    truths = trial.compute_true_figures(model.manifest.recipe.problem)
    frames = trial.simulate_frames()
    options = {"rig": rig, "rate": FRAME_RATE, "samples": 200, "grid": 8}
    pressures = {"peep": trial.peeps, "driving_pressure": trial.driving_pressure}
    analysis = eitflow.analyze(frames, model=model, steps=trial.step_starts, **pressures | options)
    changes = [{name: b[name] - a[name] for name in a} for a, b in pairwise(truths)]
    cases = {"step": (analysis.steps, truths), "difference": (analysis.differences, changes)}
    for kind, (results, expected) in cases.items():
        for result, truth in zip(results, expected, strict=True):
            yield from _standardize_errors(kind, result.get_intervals(), truth)
    live_breaths = [] if seed % _LIVE_SEED_STRIDE else model.breaths(frames, **options)
    for kind, breaths in (("breath", analysis.breaths), ("live", live_breaths)):
        for breath in breaths:
            step_index, position = divmod(breath.peak // trial.period, BREATHS_PER_STEP)
            if 0 < position < BREATHS_PER_STEP - 1:  # not next to a change of PEEP
                intervals = {name: getattr(breath, name) for name in _ASYNCHRONY_FIGURES}
                yield from _standardize_errors(kind, intervals, truths[step_index])


def _standardize_errors(kind, intervals, truth):
    for name, interval in intervals.items():
        if interval and interval.high > interval.low:
            error = truth[name] - interval.median
            bound = interval.high if error > 0 else interval.low
            yield kind, name, abs(error) / max(abs(bound - interval.median), 1e-9)
