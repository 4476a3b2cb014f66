"""What the flows of all bodies share: from a frame to the coefficients of image modes."""

from copy import copy
from functools import partial
from typing import Self

import numpy as np

from eitflow.eit.body.features import extract_normalized_features
from eitflow.eit.body.geometry import ElectrodeMapping
from eitflow.eit.body.spec import BodySpec
from eitflow.eit.difference.example import build_unchanged_request
from eitflow.eit.difference.fit_check import RESPONSE_KEY, DifferenceFitCheck
from eitflow.eit.difference.pairs import GapPairs
from eitflow.eit.difference.prior import MeasurementPrior, NoiseModel
from eitflow.eit.difference.validation import check_background_change
from eitflow.eit.difference.validator_cache import get_validator
from eitflow.eit.imaging.fit_check import FitTolerance
from eitflow.eit.imaging.frame import FrameFeatures
from eitflow.eit.imaging.model import ImagingModel
from eitflow.eit.quality.symmetries import has_adjacent_drive
from eitflow.inference.adapter import ModelAssets
from eitflow.inference.inflation import inflate_samples
from eitflow.inference.prior_predictive import compute_distance, rank_distance
from eitflow.runtime.arrays import Array
from eitflow.schemas.requests import PosteriorRequest

_FIT_TOLERANCE = FitTolerance(
    amplitude_range=(0, 4),
    relative_error=0.8,
    remedy="Check whether the electrodes have moved, and take a new reference. If the change is "
    'unlike the prior, use the recipe with network.kind = "gaussian".',
)
_DRIFT_LEVEL = 0.003
_DRIFT_PER_MOVEMENT = 0.25
"""The flow is trained to leave the effect of moving electrodes unexplained."""


class BodyFlowModel(ImagingModel[BodySpec]):
    """A sample's parameters are the coefficients of the bundle's image modes."""

    quantity = "log_change"

    def _bind_rig(
        self, pairs: GapPairs, noise_model: NoiseModel, mapping: ElectrodeMapping
    ) -> None:
        """Calibrate on the reference. Every subclass's constructor calls this."""
        noise_model = self.spec.adapt_noise_model(noise_model)
        prior = MeasurementPrior.from_constants(self.constants, pairs, noise_model)
        self.calibration_group = "" if has_adjacent_drive(self.rig) else "nonadjacent_"
        response = self.constants.get(RESPONSE_KEY)
        drift_level = _DRIFT_LEVEL + _DRIFT_PER_MOVEMENT * self.spec.errors.movement
        tolerance = _FIT_TOLERANCE.raise_to(self.calibration.fit_tolerance)
        self._check_fit = DifferenceFitCheck(response, tolerance, drift_level)
        self._rotations = np.array([mapping.rotation])
        self._validator = get_validator(
            self.rig, self.setup, prior.permute_electrodes(mapping.permutation)
        )

    @classmethod
    def create_example_request(cls, assets: ModelAssets) -> PosteriorRequest:
        return build_unchanged_request(assets.constants)

    def with_reference(self, reference: Array) -> Self:
        """Return a copy that images against another `reference` of the same device."""
        model = copy(self)
        model._validator = self._validator.with_reference(reference)
        return model

    def extract_features(self, voltages: Array) -> FrameFeatures:
        constants = self.constants
        fit, warnings = self._validator.validate_frame(voltages, self.setup.noise)
        warnings += check_background_change(fit.background_factor)
        features, scales = extract_normalized_features(
            fit.estimate, fit.pooled_variance, constants["components"], self._rotations
        )
        distance = compute_distance(fit.relative_change, np.zeros(1), constants["change_sd"])
        return FrameFeatures(
            features=(features[0] - constants["feature_mean"]) / constants["feature_sd"],
            radius=rank_distance(float(distance), constants["radius_quantiles"]),
            warnings=warnings,
            check_fit=partial(self._check_fit, fit),
            measure_fit=partial(self._check_fit.measure_fit, fit),
            scale=float(scales[0]),
        )

    def decode_samples(self, encoded: FrameFeatures, latents: Array) -> Array:
        return inflate_samples(latents, self.calibration.inflation) @ self._compute_transform(
            encoded
        )

    def _compute_transform(self, encoded: FrameFeatures) -> Array:
        """Return the linear map from the frame's latents to parameters: (dimension, mode)."""
        transform: Array = encoded.scale * self.constants["from_flow"]
        return transform
