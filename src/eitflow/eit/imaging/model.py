"""The base class of the EIT model kinds."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Generic, Protocol, TypeVar, cast

import numpy as np
from numpy.random import Generator

from eitflow.eit.imaging.frame import MEAN_SAMPLE_COUNT, FrameFeatures, ImageStatistics
from eitflow.eit.imaging.gpu_frames import GpuFramePath
from eitflow.eit.imaging.gpu_reducer import GpuImageReducer
from eitflow.eit.imaging.intervals import IntervalCalibration
from eitflow.eit.spec import EitSpec, validate_frame, validate_setup
from eitflow.inference.adapter import CommonFields, ModelAdapter, ModelAssets
from eitflow.inference.engines import GpuEngine
from eitflow.inference.target import SLOW_SOLVER_CHAIN_COUNT, TargetDistribution
from eitflow.inference.warnings import check_prior_support
from eitflow.numerics.quantiles import INTERVAL_LEVELS, compute_quantiles
from eitflow.runtime.arrays import Array
from eitflow.runtime.gpu import Gpu
from eitflow.schemas.reference_id import compute_reference_id
from eitflow.schemas.requests import PosteriorRequest, Setup
from eitflow.schemas.results import Interval, Layout, Quantity, Result

SAMPLE_IMAGE_COUNT = 4
_OUTSIDE_PRIOR_REMEDY = (
    "Check the units, the rig and the reference, or choose a model whose prior fits."
)

SpecT = TypeVar("SpecT", bound=EitSpec)


class FrameLikelihood(Protocol):
    is_scale_invariant: bool
    """Whether multiplying the parameters by a positive number leaves the likelihood unchanged."""

    def __call__(self, voltages: Array, parameters: Array) -> Array:
        """Return the log likelihood up to a constant: (sample, parameter) -> (sample,)."""

    def compute_monitored_quantities(self, parameters: Array) -> Array:
        """Return the quantities on which convergence is judged, (sample, quantity)."""


class ImagingModel(ModelAdapter[Setup, FrameFeatures, ImageStatistics, Result], Generic[SpecT]):
    """An EIT model bound to one rig, reference and grid."""

    setup_class = Setup
    statistics_stage = "images"
    quantity: Quantity
    calibration_group = ""
    """The prefix of the constants that calibrate this setup, where they override the usual ones."""

    def __init__(self, assets: ModelAssets, setup: Setup) -> None:
        self.rig = validate_setup(assets.manifest, setup)
        self.spec = cast(SpecT, assets.manifest.recipe.problem)
        self.reference_id = compute_reference_id(setup.reference)
        super().__init__(assets, setup)

    @classmethod
    @abstractmethod
    def create_example_request(cls, assets: ModelAssets) -> PosteriorRequest:
        """Return a valid request with which to warm up the model."""

    @abstractmethod
    def extract_features(self, voltages: Array) -> FrameFeatures:
        """Compute the features and the quality warnings of `voltages`, (reading,)."""

    @abstractmethod
    def compute_image_statistics(self, parameters: Array) -> ImageStatistics:
        """Reduce the images of `parameters`, (sample, parameter), to per-pixel statistics."""

    @abstractmethod
    def rasterize_samples(self, parameters: Array) -> Array:
        """Return the images of `parameters`: (sample, parameter) -> (sample, grid, grid)."""

    def create_gpu_reducer(self, gpu: Gpu) -> GpuImageReducer | None:
        """Return `compute_image_statistics` for `gpu`, or None to compute them on the host."""
        return None

    def create_likelihood(self) -> FrameLikelihood:
        """Return the likelihood of a frame. A kind whose spec has one overrides this."""
        raise NotImplementedError

    def sample_parameters(self, encoded: FrameFeatures) -> Array:
        """Return the approximate posterior's parameters, (sample, parameter)."""
        latents = self.engine.sample(encoded.features, self.noise_bank.noise)
        return self.decode_samples(encoded, latents)

    @classmethod
    def create_example(cls, assets: ModelAssets) -> tuple[Setup, Array]:
        request = cls.create_example_request(assets)
        return request, request.voltages

    def encode_observation(self, observation: Array) -> FrameFeatures:
        validate_frame(self.manifest, self.rig, observation)
        encoded = self.extract_features(observation)
        encoded.warnings.extend(check_prior_support(encoded.radius, "frame", _OUTSIDE_PRIOR_REMEDY))
        return encoded

    def compute_statistics(
        self, encoded: FrameFeatures, parameters: Array, rng: Generator
    ) -> ImageStatistics:
        mean = parameters[:MEAN_SAMPLE_COUNT].mean(axis=0)
        statistics = replace(self.compute_image_statistics(parameters), mean_parameters=mean)
        return self._include_samples(statistics, parameters) if self.setup.include else statistics

    def create_fused_path(self) -> Callable[[FrameFeatures], ImageStatistics] | None:
        engine = self.engine
        if not isinstance(engine, GpuEngine):
            return None
        reducer = self.create_gpu_reducer(engine.gpu)
        if reducer is None:
            return None
        return partial(self._reduce_on_gpu, GpuFramePath(engine, self.noise_bank, reducer))

    def create_target(self, observation: Array, encoded: FrameFeatures) -> TargetDistribution:
        likelihood, decode = self._likelihood, partial(self.decode_samples, encoded)
        return TargetDistribution(
            self.engine,
            encoded.features,
            self.manifest.dimension,
            log_likelihood=lambda latents: likelihood(observation, decode(latents)),
            monitored_quantities=lambda latents: likelihood.compute_monitored_quantities(
                decode(latents)
            ),
            chain_count=SLOW_SOLVER_CHAIN_COUNT,
            is_scale_invariant=likelihood.is_scale_invariant,
        )

    def build_result(
        self, encoded: FrameFeatures, statistics: ImageStatistics, common: CommonFields
    ) -> Result:
        calibration = IntervalCalibration() if common["refinement"] else self.calibration
        if encoded.check_fit:
            common["warnings"] += encoded.check_fit(statistics)
        return Result(
            **statistics.maps,
            **common,
            quantity=self.quantity,
            reference_id=self.reference_id,
            area=_compute_area_interval(statistics.areas, calibration),
            objects=statistics.objects,
            signals=statistics.signals,
            layout=statistics.layout or self._ring_layout,
        )

    @cached_property
    def calibration(self) -> IntervalCalibration:
        """The bundle's factors for this setup. A recipe's `widening` is the default inflation."""
        default = IntervalCalibration(inflation=self.spec.default_inflation)
        return default.update_from(self.constants).update_from(
            self.constants, self.calibration_group
        )

    @cached_property
    def _likelihood(self) -> FrameLikelihood:
        return self.create_likelihood()

    @property
    def _ring_layout(self) -> Layout:
        return Layout(
            electrodes=self.rig.electrode_count,
            first_electrode_deg=self.rig.first_electrode_deg,
            clockwise=self.rig.clockwise,
        )

    def _reduce_on_gpu(self, path: GpuFramePath, encoded: FrameFeatures) -> ImageStatistics:
        if not path.engine.are_images_checked:  # A worker's first frame is its warm-up.
            parameters = self.decode_samples(encoded, self.noise_bank.noise)
            path.check_images(encoded, self.compute_image_statistics(parameters))
            path.engine.are_images_checked = True
        statistics = path(encoded)
        if not self.setup.include:
            return statistics
        return self._include_samples(statistics, self.sample_parameters(encoded))

    def _include_samples(self, statistics: ImageStatistics, parameters: Array) -> ImageStatistics:
        maps = dict(statistics.maps)
        if "samples" in self.setup.include:
            maps["samples"] = parameters
        if "sample_images" in self.setup.include:
            maps["sample_images"] = self.rasterize_samples(parameters[:SAMPLE_IMAGE_COUNT])
        return replace(statistics, maps=maps)


def _compute_area_interval(areas: Array, calibration: IntervalCalibration) -> Interval:
    bounds = calibration.widen_area(compute_quantiles(areas, INTERVAL_LEVELS).astype(np.float64))
    low, median, high = bounds.clip(0, 1).tolist()
    return Interval(median=median, low=low, high=high)
