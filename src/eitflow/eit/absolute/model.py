"""The absolute model kind: conductivity images of benchmark frames."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from eitflow.eit.absolute.binary_prior import BinaryPrior
from eitflow.eit.absolute.features import AbsoluteFeatureExtractor
from eitflow.eit.absolute.fit_check import check_fit
from eitflow.eit.absolute.forward import BenchmarkForwardModel
from eitflow.eit.absolute.gpu import create_absolute_reducer
from eitflow.eit.absolute.level_set_gradient import LevelSetGradient
from eitflow.eit.absolute.likelihood import BenchmarkLikelihood
from eitflow.eit.absolute.prior import PRIORS
from eitflow.eit.absolute.spec import AbsoluteSpec
from eitflow.eit.absolute.star import INCLUSION_SWAP
from eitflow.eit.absolute.uniform_bodies import correct_uniform_body
from eitflow.eit.absolute.validation import diagnose_frame, restore_polarity
from eitflow.eit.imaging.frame import FrameFeatures, ImageStatistics
from eitflow.eit.imaging.gpu_reducer import GpuImageReducer
from eitflow.eit.imaging.model import ImagingModel
from eitflow.inference.adapter import CommonFields, ModelAssets
from eitflow.inference.prior_predictive import compute_distance, is_outside_prior, rank_distance
from eitflow.inference.target import TargetDistribution
from eitflow.runtime.arrays import Array
from eitflow.runtime.gpu import Gpu
from eitflow.schemas.requests import PosteriorRequest, Setup
from eitflow.schemas.results import Result


class AbsoluteModel(ImagingModel[AbsoluteSpec]):
    """Images a frame without a reference. Its parameters are the prior's latents."""

    quantity = "conductivity"

    def __init__(self, assets: ModelAssets, setup: Setup) -> None:
        super().__init__(assets, setup)
        self._prior = PRIORS[self.spec.prior]
        self._extractor = AbsoluteFeatureExtractor.from_constants(self.constants)
        self._threshold = setup.threshold or self._prior.threshold

    @classmethod
    def create_example_request(cls, assets: ModelAssets) -> PosteriorRequest:
        extractor = AbsoluteFeatureExtractor.from_constants(assets.constants)
        return PosteriorRequest(voltages=extractor.reading_mean)

    def extract_features(self, voltages: Array) -> FrameFeatures:
        extractor, voltages = self._extractor, restore_polarity(voltages)
        features, symmetry_indices = extractor.extract_features(voltages[None])
        distance = compute_distance(voltages, extractor.reading_mean, extractor.reading_sd)
        radius = rank_distance(float(distance), extractor.distance_quantiles)
        is_outlier = is_outside_prior(radius)
        return FrameFeatures(
            features=features[0],
            radius=radius,
            warnings=diagnose_frame(voltages, extractor.uniform_readings, is_outlier=is_outlier),
            symmetry_index=int(symmetry_indices[0]),
            check_fit=partial(check_fit, voltages, extractor.uniform_readings),
        )

    def decode_samples(self, encoded: FrameFeatures, latents: Array) -> Array:
        parameters: Array = np.asarray(latents, np.float32) @ self._get_transform(encoded)
        if self.spec.symmetries:  # The flow learns only one of the two equivalent modes.
            parameters[1::2] = parameters[1::2, INCLUSION_SWAP]
        return parameters

    def compute_image_statistics(self, parameters: Array) -> ImageStatistics:
        return self._prior.compute_image_statistics(parameters, self.setup.grid, self._threshold)

    def rasterize_samples(self, parameters: Array) -> Array:
        return self._prior.rasterize(parameters, self.setup.grid)

    def create_likelihood(self) -> BenchmarkLikelihood:
        return BenchmarkLikelihood(self.spec.prior, self._forward_model, self.engine.gpu)

    def create_target(self, observation: Array, encoded: FrameFeatures) -> TargetDistribution:
        target = super().create_target(observation, encoded)
        if self.spec.prior != "levelset":
            return target
        arguments = self._forward_model, self._get_transform(encoded), restore_polarity(observation)
        return replace(target, create_gradient=partial(LevelSetGradient, *arguments))

    def create_gpu_reducer(self, gpu: Gpu) -> GpuImageReducer:
        return create_absolute_reducer(
            gpu, self.spec.prior, self.setup.grid, self._threshold, self._get_transform
        )

    def build_result(
        self, encoded: FrameFeatures, statistics: ImageStatistics, common: CommonFields
    ) -> Result:
        result = super().build_result(encoded, statistics, common)
        if isinstance(self._prior, BinaryPrior):  # These have a uniform background themselves.
            return result
        return correct_uniform_body(result, self._threshold)

    @cached_property
    def _forward_model(self) -> BenchmarkForwardModel:
        return BenchmarkForwardModel(1, self._extractor.uniform_readings)

    def _get_transform(self, encoded: FrameFeatures) -> Array:
        transform: Array = self._extractor.latent_transforms[encoded.symmetry_index]
        return transform
