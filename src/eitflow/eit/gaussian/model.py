"""The Gaussian model: a Matérn prior on any body, linearized or refined by MCMC."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np

from eitflow.eit.gaussian.absolute import AbsoluteFitter
from eitflow.eit.gaussian.body_cache import get_body
from eitflow.eit.gaussian.difference import DifferenceFitter
from eitflow.eit.gaussian.posterior import GaussianFrame, PosteriorSpread
from eitflow.eit.gaussian.raster import ModeRaster
from eitflow.eit.gaussian.samples import CoarseSamples, Deviations
from eitflow.eit.gaussian.spec import DiskSpec, GaussianBodySpec
from eitflow.eit.gaussian.statistics import (
    Contrast,
    PixelStatistics,
    exponentiate_statistics,
    summarize_gaussian,
    summarize_samples,
)
from eitflow.eit.gaussian.target import create_frame_target, fit_scale_at_mode
from eitflow.eit.imaging.frame import FrameFeatures, ImageStatistics
from eitflow.eit.imaging.model import ImagingModel
from eitflow.eit.imaging.objects import OBJECT_SAMPLE_COUNT, ObjectFinder
from eitflow.eit.spec import get_eit_spec, validate_setup
from eitflow.inference.adapter import ModelAssets
from eitflow.inference.noise import get_noise_bank
from eitflow.inference.target import TargetDistribution
from eitflow.rigs.protocols import build_ring_rig
from eitflow.runtime.arrays import Array
from eitflow.schemas.requests import PosteriorRequest, Setup

_OBJECT_GRID_SIZES = {2: 28, 3: 16}
_MIN_CHANGES = {"log_change": 0.01, "conductivity": 0.2}
"""The least peak change in log conductivity that is an object, and not drift or model error."""
_EDGE_EXPONENT_SLOPE = 0.55
"""The sparse prior raises an object's peak, so its edge lies at a lower fraction of that."""

_get_raster = lru_cache(8)(ModeRaster)


class GaussianModel(ImagingModel[DiskSpec | GaussianBodySpec]):
    """A sample's parameters are the coefficients of the prior's modes, then a uniform offset."""

    def __init__(self, assets: ModelAssets, setup: Setup) -> None:
        rig = validate_setup(assets.manifest, setup)
        self.body = body = get_body(assets.manifest.recipe, rig)
        super().__init__(assets, setup)
        is_absolute = setup.reference is None
        self.quantity = "conductivity" if is_absolute else "log_change"
        self._fitter = (AbsoluteFitter if is_absolute else DifferenceFitter)(body, rig, setup)
        self._raster = _get_raster(body, setup.grid)
        self._object_raster = _get_raster(body, _OBJECT_GRID_SIZES[body.mesh.dimension])
        self._object_finder = ObjectFinder(
            self._object_raster.mask, body.layout, position_sd=self._fitter.position_sd
        )
        self._spread_images = WeakKeyDictionary[PosteriorSpread, tuple[Array, Deviations]]()

    @property
    def dimension(self) -> int:
        return len(self.body.modes) + 1

    @classmethod
    def create_example_request(cls, assets: ModelAssets) -> PosteriorRequest:
        rig = build_ring_rig("adjacent", get_eit_spec(assets.manifest).electrode_count or 16)
        body = get_body(assets.manifest.recipe, rig)
        readings = rig.compute_readings(body.uniform_fields.transfer)
        return PosteriorRequest(voltages=readings, reference=readings, rig=rig)

    def extract_features(self, voltages: Array) -> FrameFeatures:
        return self._fitter.fit_frame(voltages)

    def encode_for_refinement(self, observation: Array) -> FrameFeatures:
        frame = cast(GaussianFrame, self.encode_observation(observation))
        return fit_scale_at_mode(frame) if self.quantity == "log_change" else frame

    def decode_samples(self, encoded: FrameFeatures, latents: Array) -> Array:
        return cast(GaussianFrame, encoded).decode_latents(latents)

    def create_fused_path(self) -> Callable[[FrameFeatures], ImageStatistics]:
        return self._compute_gaussian_statistics

    def create_target(self, observation: Array, encoded: FrameFeatures) -> TargetDistribution:
        return create_frame_target(cast(GaussianFrame, encoded))

    def sample_parameters(self, encoded: FrameFeatures) -> Array:
        seed, noise = self.setup.seed, self.noise_bank.noise
        contrast_noise = get_noise_bank(seed + 1, len(noise), 1).noise
        return cast(GaussianFrame, encoded).sample_parameters(noise, contrast_noise)

    def compute_image_statistics(self, parameters: Array) -> ImageStatistics:
        values = parameters @ self._raster.basis
        images = parameters @ self._object_raster.basis
        samples = CoarseSamples(images.mean(axis=0), Deviations.from_images(images))
        return self._build_statistics(samples, partial(summarize_samples, values))

    def rasterize_samples(self, parameters: Array) -> Array:
        images = self._raster.render_images(parameters @ self._raster.basis)
        return np.exp(images) if self.quantity == "conductivity" else images

    def _compute_gaussian_statistics(self, encoded: FrameFeatures) -> ImageStatistics:
        """Compute the maps in closed form. Only the objects need samples, on a coarse grid."""
        frame = cast(GaussianFrame, encoded)
        unit_sd, deviations = self._get_spread_images(frame.spread)
        mean = self._raster.compute_mean(frame)
        shape_sd = frame.scale * unit_sd
        sd = np.sqrt((frame.spread_factor * shape_sd) ** 2 + (frame.contrast_error * mean) ** 2)
        samples = CoarseSamples(self._object_raster.compute_mean(frame), deviations, frame.scale)
        summarize_pixels = partial(summarize_gaussian, mean, sd, shape_sd)
        statistics = self._build_statistics(samples, summarize_pixels, frame.sparsity)
        if not self.setup.include:
            return statistics
        return self._include_samples(statistics, self.sample_parameters(frame))

    def _get_spread_images(self, spread: PosteriorSpread) -> tuple[Array, Deviations]:
        """Return the sd, (point,), and the deviations on the object grid, at scale 1."""
        if (images := self._spread_images.get(spread)) is None:
            axis_images = self._raster.get_axis_images(spread.axes)
            sd = np.sqrt(np.einsum("l,lp,lp->p", spread.sd**2, axis_images, axis_images))
            noise = get_noise_bank(self.setup.seed, OBJECT_SAMPLE_COUNT, self.dimension).noise
            samples = spread.sd * noise @ self._object_raster.get_axis_images(spread.axes)
            images = self._spread_images[spread] = sd, Deviations.from_images(samples)
        return images

    def _build_statistics(
        self,
        samples: CoarseSamples,
        summarize_pixels: Callable[[Contrast], PixelStatistics],
        sparsity: float = 0,
    ) -> ImageStatistics:
        """Measure the objects in `samples`, and render the maps."""
        min_change, edge_exponent = _MIN_CHANGES[self.quantity], 1 + _EDGE_EXPONENT_SLOPE * sparsity
        sd = samples.scale * samples.deviations.typical_sd
        contrast = Contrast.from_mean(samples.mean, sd, min_change, edge_exponent)
        pixels = summarize_pixels(contrast)
        if self.quantity == "conductivity":
            pixels = exponentiate_statistics(pixels)
        maps = dict(zip(pixels._fields, self._raster.render_images(np.array(pixels)), strict=True))
        maps["inclusion_probability"] = (
            maps["conductive_probability"] + maps["resistive_probability"]
        )
        changes = samples._replace(mean=samples.mean - contrast.background)
        objects = self._object_finder.find_changes(
            changes.mean, changes.evaluate_points, min_change, edge_exponent
        )
        areas = changes.measure_areas(contrast.threshold)
        return ImageStatistics(maps, areas, layout=self.body.layout, objects=objects)
