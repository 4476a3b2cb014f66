"""The tank model: conductive and resistive objects in a disk, imaged against a reference."""

from dataclasses import replace
from functools import partial

import numpy as np

from eitflow.eit.difference.example import build_unchanged_request
from eitflow.eit.difference.fit_check import RESPONSE_KEY, DifferenceFitCheck
from eitflow.eit.difference.pairs import GapPairs
from eitflow.eit.difference.prior import TANK_NOISE_MODEL, MeasurementPrior
from eitflow.eit.difference.validation import check_background_change
from eitflow.eit.difference.validator_cache import get_validator
from eitflow.eit.imaging.fit_check import FitTolerance
from eitflow.eit.imaging.frame import FrameFeatures, ImageStatistics
from eitflow.eit.imaging.gpu_reducer import GpuImageReducer
from eitflow.eit.imaging.model import ImagingModel
from eitflow.eit.quality.symmetries import has_skip_sensing
from eitflow.eit.tank.depth import adapt_prior, select_cylinder
from eitflow.eit.tank.disk_comparison import DISK_RESPONSE_KEY, describe_remedy
from eitflow.eit.tank.faint_objects import widen_for_faint_objects
from eitflow.eit.tank.features import CanonicalFeatureExtractor, RingSymmetry
from eitflow.eit.tank.gpu import create_tank_reducer
from eitflow.eit.tank.harmonics import get_harmonics
from eitflow.eit.tank.objects import get_object_finder
from eitflow.eit.tank.raster import build_class_statistics, get_rasterizer
from eitflow.eit.tank.spec import BACKGROUND_DRIFT_SD, TankSpec
from eitflow.inference.adapter import CommonFields, ModelAssets
from eitflow.inference.inflation import inflate_samples
from eitflow.inference.prior_predictive import compute_distance, rank_distance
from eitflow.runtime.arrays import Array
from eitflow.runtime.gpu import Gpu
from eitflow.schemas.requests import PosteriorRequest, Setup
from eitflow.schemas.results import Result

_FIT_TOLERANCE = FitTolerance(
    amplitude_range=(0, 4),
    relative_error=0.6,
    remedy="If the change is smooth or faint, use model 'disk'; for a chest, use a lung model.",
)
_DRIFT_LEVEL = 0.008
"""Of an uneven background, which the prior treats as an empty tank."""


class TankModel(ImagingModel[TankSpec]):
    """A sample's parameters are the Fourier–Bessel coefficients of its class image as displayed."""

    quantity = "class"

    def __init__(self, assets: ModelAssets, setup: Setup) -> None:
        super().__init__(assets, setup)
        pairs = GapPairs(self.rig.electrode_count)
        noise_model = self.spec.adapt_noise_model(TANK_NOISE_MODEL)
        prior = MeasurementPrior.from_constants(self.constants, pairs, noise_model)
        assert setup.reference is not None  # Guaranteed by request validation.
        cylinder = select_cylinder(self.rig, setup.reference, prior.reference_transfer)
        prior = adapt_prior(prior, cylinder) if cylinder else prior
        planar_group = "skip_sensing_" if has_skip_sensing(self.rig) else ""
        self.calibration_group = "deep_" if cylinder else planar_group
        self._depth_features = np.full(int(self.spec.tanks.deep > 0), bool(cylinder), np.float32)
        self._validator = get_validator(self.rig, setup, prior)
        self._extractor = CanonicalFeatureExtractor(pairs, prior.components)
        self._harmonics = get_harmonics(self.spec.modes)
        self._rasterizer = get_rasterizer(self.spec.modes, setup.grid)
        self._check_fit = self._create_fit_check()

    @classmethod
    def create_example_request(cls, assets: ModelAssets) -> PosteriorRequest:
        return build_unchanged_request(assets.constants)

    def extract_features(self, voltages: Array) -> FrameFeatures:
        constants = self.constants
        fit, warnings = self._validator.validate_frame(voltages, self.setup.noise)
        factor = fit.background_factor
        warnings += check_background_change(factor)
        features, symmetry = self._extractor.extract_features(fit.estimate, fit.pooled_variance)
        distance = compute_tank_distance(
            fit.relative_change, np.array(factor), constants["change_sd"]
        )
        features = np.append(features, self._depth_features)
        return FrameFeatures(
            features=(features - constants["feature_mean"]) / constants["feature_sd"],
            radius=rank_distance(float(distance), constants["radius_quantiles"]),
            warnings=warnings,
            symmetry_index=int(symmetry.index[0]),
            check_fit=partial(self._check_fit, fit),
            measure_fit=partial(self._check_fit.measure_fit, fit),
        )

    def decode_samples(self, encoded: FrameFeatures, latents: Array) -> Array:
        coefficients = self._to_coefficients(
            encoded, inflate_samples(latents, self.calibration.inflation)
        )
        if self._validator.is_ambiguous:  # The posterior is invariant under a half turn.
            coefficients[1::2, self._harmonics.orders % 2 == 1] *= -1
        return coefficients

    def compute_image_statistics(self, parameters: Array) -> ImageStatistics:
        probabilities = self._rasterizer.compute_class_probabilities(parameters)
        objects = get_object_finder(self.spec.modes, self.calibration.inflation)(parameters)
        return replace(build_class_statistics(*probabilities), objects=objects)

    def rasterize_samples(self, parameters: Array) -> Array:
        return self._rasterizer.rasterize_classes(parameters)

    def create_gpu_reducer(self, gpu: Gpu) -> GpuImageReducer | None:
        if self._validator.is_ambiguous:
            return None
        identity = np.eye(len(self._harmonics), dtype=np.float32)
        get_transform = partial(self._to_coefficients, latents=identity)
        return create_tank_reducer(
            gpu, self.spec, self.setup.grid, get_transform, self.calibration.inflation
        )

    def build_result(
        self, encoded: FrameFeatures, statistics: ImageStatistics, common: CommonFields
    ) -> Result:
        result, mean = super().build_result(encoded, statistics, common), statistics.mean_parameters
        if self.spec.tanks.faint or encoded.measure_fit is None or mean is None:
            return result
        return widen_for_faint_objects(result, encoded.measure_fit(mean).amplitude)

    def _create_fit_check(self) -> DifferenceFitCheck:
        disk_response = self.constants.get(DISK_RESPONSE_KEY)
        return DifferenceFitCheck(
            self._orient_response(),
            _FIT_TOLERANCE.raise_to(self.calibration.fit_tolerance),
            _DRIFT_LEVEL,
            None if disk_response is None else partial(describe_remedy, disk_response),
        )

    def _orient_response(self) -> Array | None:
        """Return the bundle's response to the coefficients of an image as it is displayed."""
        if (response := self.constants.get(RESPONSE_KEY)) is None:
            return None
        angle = np.radians(self.rig.first_electrode_deg)
        return self._harmonics.transform_coefficients(response.T, angle, self.rig.clockwise).T

    def _to_coefficients(self, encoded: FrameFeatures, latents: Array) -> Array:
        """Undo the standardization and the canonical orientation of `latents`, linearly."""
        rig = self.rig
        symmetry = RingSymmetry(np.array(encoded.symmetry_index), rig.electrode_count)
        offset = -symmetry.angle if rig.clockwise else symmetry.angle
        return self._harmonics.transform_coefficients(
            latents * self.constants["image_sd"],
            angle=np.radians(rig.first_electrode_deg) + offset,
            mirror=symmetry.is_mirrored ^ rig.clockwise,
        )


def compute_tank_distance(changes: Array, background_factors: Array, change_sd: Array) -> Array:
    """Return the prior predictive distance of `changes` or of the background, whichever is larger.

    `changes` is (..., pair), `change_sd` is (pair,), and `background_factors` is (...).
    """
    drifts = np.abs(np.log(background_factors)) / BACKGROUND_DRIFT_SD
    distances: Array = np.maximum(compute_distance(changes, np.zeros(1), change_sd), drifts)
    return distances
