"""`eitflow.analyze`: breaths, steps and PEEP trials from one subject's chest recordings."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from numpy.typing import ArrayLike
from pydantic import PrivateAttr

from eitflow.api import Model, load
from eitflow.io.lung_inputs import Source, open_recordings, select_lung_model
from eitflow.io.writers.lungs import write_lung_result
from eitflow.pipeline.lungs.analysis import analyze_recordings
from eitflow.pipeline.lungs.options import TrialOptions
from eitflow.pipeline.lungs.posterior import LungPosterior
from eitflow.runtime.arrays import Array, Arrays
from eitflow.runtime.errors import InputError
from eitflow.runtime.threads import limit_blas_threads
from eitflow.runtime.validation import parse_model
from eitflow.schemas.lung_results import LungResult, StepDifference
from eitflow.schemas.options import ImagingOptions
from eitflow.schemas.requests import Setup

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DEFAULT_SAMPLE_COUNT = 500


class LungAnalysis(LungResult):
    """A `LungResult` with its posterior samples.

    Sampled images are (sample, grid, grid) changes in log conductivity, NaN outside the body.
    Sample k of every image is one joint sample, so a figure may combine several images.
    """

    _posterior: LungPosterior = PrivateAttr()

    def compare_steps(self, first: int, second: int) -> StepDifference:
        """Return the figures of `steps[second]` minus those of `steps[first]`."""
        return self._posterior.compare_steps(first, second)

    def compute_regional_impedance(self) -> Arrays:
        """Return `impedance` for each region of a result's `signals`, each (frame,)."""
        names = self._posterior.series.model.raster.regions
        return {name: self._posterior.compute_impedance(index) for index, name in enumerate(names)}

    def sample_frame_images(self, index: int) -> Array:
        """Return frame `index` against the reference, without the heartbeat."""
        frame_index = range(len(self.impedance))[index]
        return self._rasterize(self._posterior.sample_frame(frame_index))

    def sample_breath_images(self, index: int) -> Array:
        """Return the tidal image of `breaths[index]`."""
        breath = self.breaths[index]
        return self.sample_frame_images(breath.peak) - self.sample_frame_images(breath.start)

    def sample_step_images(self, index: int) -> Array:
        """Return the tidal image of the mean breath of `steps[index]`."""
        if (samples := self._posterior.steps[index]) is None:
            raise InputError(f"step {index} has no breaths")
        return self._rasterize(samples.tidal)

    def plot(self) -> "Figure":
        """Plot the one-page report as a Matplotlib figure."""
        from eitflow.io.plots.lung_report import plot_lung_report

        return plot_lung_report(self)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> list[Path]:
        """Write `path`, a .json, .csv, .pdf, .svg or .png file, and return the files written.

        NAME.csv has a row per breath, and comes with NAME-steps.csv. A file that is not an eitflow
        result is replaced only if `overwrite` is true.
        """
        return write_lung_result(self, Path(path), overwrite=overwrite)

    def _rasterize(self, parameters: Array) -> Array:
        return self._posterior.series.model.rasterize_samples(parameters)


def analyze(
    recordings: Source | Sequence[Source] | Mapping[str, Source],
    *,
    peep: Sequence[float] | None = None,
    driving_pressure: Sequence[float] | float | None = None,
    steps: Sequence[int] | None = None,
    regions: Mapping[str, ArrayLike] | None = None,
    rate: float | None = None,
    model: Model | str | None = None,
    on_progress: Callable[[float], None] = lambda fraction: None,
    **options: Unpack[ImagingOptions],
) -> LungAnalysis:
    """Analyze one subject's `recordings` in order: paths, recordings or (frame, reading) arrays.

    Each recording starts a step, as does each frame in `steps` or, by default, each jump in the
    end-expiratory level. `peep` and `driving_pressure` are per step, in cmH2O. `regions` are square
    boolean images, whose shares are reported by name. `rate` is in frames per second. `model`
    defaults to the shipped one for the rig, and `options` are those of `Model.posterior`.
    `on_progress` is called with the approximate fraction of the work that is done.
    """
    trial = parse_model(
        TrialOptions, {"peep": peep, "driving_pressure": driving_pressure, "steps": steps}
    )
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    opened, rig = open_recordings(recordings, given.get("rig"), rate)
    if not isinstance(model, Model):
        model = load(model or select_lung_model(rig))
    if not model.manifest.recipe.problem.is_thorax:
        raise InputError(f"`model` '{model.manifest.name}' is not for chests; choose lungs16")
    defaults = {"samples": DEFAULT_SAMPLE_COUNT, "reference": next(iter(opened.values())).reference}
    setup = parse_model(Setup, defaults | given | {"rig": rig})
    with limit_blas_threads():
        result, posterior = analyze_recordings(
            model, opened, rig, setup, trial, regions or {}, on_progress
        )
    analysis = LungAnalysis.model_construct(**dict(result))
    analysis._posterior = posterior
    return analysis
