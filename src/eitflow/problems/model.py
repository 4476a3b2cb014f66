"""The model kind `simulator`: an inverse problem other than EIT."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from cachetools import cached
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from eitflow.inference.adapter import CommonFields, EncodedObservation, ModelAdapter, ModelAssets
from eitflow.inference.mcmc.chains import ChainState
from eitflow.inference.mcmc.smc import sample_tempered_smc
from eitflow.inference.mcmc.swap import run_metropolis_swaps
from eitflow.inference.target import TargetDistribution
from eitflow.inference.warnings import check_prior_support
from eitflow.numerics.quantiles import compute_quantiles
from eitflow.problems.bands import compute_predictive_bands
from eitflow.problems.features import ObservationEncoder
from eitflow.problems.fit_check import CHECKED_SAMPLE_COUNT, check_failures, check_fit
from eitflow.problems.laplace import fit_laplace_approximations
from eitflow.problems.observations import ObservationBatch
from eitflow.problems.problem import InverseProblem
from eitflow.problems.request_validation import (
    build_example_request,
    get_simulator_spec,
    validate_observation,
)
from eitflow.problems.simulators import SimulatorWithSolution, load_simulator
from eitflow.problems.support import check_bounds, clip_to_support
from eitflow.runtime.arrays import Array
from eitflow.runtime.threads import map_in_chunks
from eitflow.runtime.validation import parse_model
from eitflow.schemas.problem_requests import ProblemRequest, ProblemSetup
from eitflow.schemas.problem_results import QUANTILE_LEVELS, Band, ProblemResult, Solution
from eitflow.schemas.results import FrameWarning

LEVEL_SCALE_KEY = "level_scale"

_MONITORED_LATENT_COUNT = 16
_MIN_PARTICLE_COUNT = 1000
_MAX_FRACTION_BEYOND_BOUND = 0.8
_OUTSIDE_PRIOR_REMEDY = "Check its units and order, or refine it."
_RIVAL_MODE_WARNING = FrameWarning(
    code="multiple_modes",
    message="Distant parameters explain the observation almost equally well, and MCMC may miss "
    "some of them. Use the result without refinement, which samples them all.",
)
_POOR_FIT_WARNING = FrameWarning(
    code="poor_fit",
    message="No parameters were found that explain the observation within its noise, so the "
    "result may be wrong. Check the units, the design and the noise level, or refine it.",
)


@dataclass(frozen=True)
class ObservationFeatures(EncodedObservation):
    observation: Array
    """As the caller shaped it."""
    batch: ObservationBatch
    """The same with its design and noise, as a batch of one."""
    to_latents: Callable[[Array], Array]
    """Maps the flow's samples to the prior's latents."""
    log_likelihood: Callable[[Array], Array]
    """(sample, latent) -> (sample,), up to a constant."""
    has_rival_mode: bool
    """Whether the posterior extends beyond the mode around which the flow samples."""


class ParameterStatistics(NamedTuple):
    samples: Array
    """(sample, parameter), in natural units."""
    predictive: Band | None = None
    solution: Solution | None = None


class SimulatorModel(
    ModelAdapter[ProblemSetup, ObservationFeatures, ParameterStatistics, ProblemResult]
):
    """An inverse problem bound to one design, noise level and boundary."""

    setup_class = ProblemSetup
    statistics_stage = "bands"

    def __init__(self, assets: ModelAssets, setup: ProblemSetup) -> None:
        super().__init__(assets, setup)
        self._problem = get_inverse_problem(assets)
        self._encoder = ObservationEncoder(self._problem.spec, assets.constants)

    @classmethod
    def create_example(cls, assets: ModelAssets) -> tuple[ProblemSetup, Array]:
        example = build_example_request(get_simulator_spec(assets.manifest), assets.constants)
        # Too few samples to start threads, which Python forbids if the process exits meanwhile.
        request = parse_model(ProblemRequest, example | {"samples": 8})
        return request, request.observation

    def encode_observation(self, observation: Array) -> ObservationFeatures:
        problem, spec = self._problem, self._problem.spec
        batch = validate_observation(self.manifest, self.setup, observation)
        # Sorted, so that not even rounding depends on the order of the rows.
        canonical = batch.sort_rows() if spec.is_set else batch
        radius = self._encoder.rank_observation(canonical)
        warnings = check_prior_support(radius, "observation", _OUTSIDE_PRIOR_REMEDY)
        to_latents: Callable[[Array], Array]
        has_rival = False
        if spec.anchor_steps:
            laplace = fit_laplace_approximations(problem, canonical, spec.anchor_starts)
            features = self._encoder.extract_features(canonical, laplace.features)[0]
            to_latents = laplace.unwhiten
            warnings += [] if laplace.fits_data[0] else [_POOR_FIT_WARNING]
            has_rival = bool(laplace.has_rival[0] and laplace.fits_data[0])
        else:
            clipped = canonical
            if "quantiles" in self.constants:
                clipped, support_warnings = clip_to_support(canonical, self.constants["quantiles"])
                warnings = support_warnings or warnings
            # The network extrapolates well only where the prior is unbounded.
            is_bounded = any(marginal.uniform for marginal in spec.prior.values())
            features = self._encoder.extract_features(clipped if is_bounded else canonical)[0]
            to_latents = problem.prior.from_bounded if spec.reflect else np.asarray
        log_likelihood = partial(problem.compute_log_likelihood, canonical)
        return ObservationFeatures(
            features, radius, warnings, observation, batch, to_latents, log_likelihood, has_rival
        )

    def sample_latents(self, encoded: ObservationFeatures, rng: Generator) -> Array:
        def compute_log_posterior(samples: Array) -> Array:
            latents = encoded.to_latents(samples)
            return ChainState.from_positions(latents, encoded.log_likelihood).log_posterior

        if encoded.has_rival_mode:
            count = max(self.setup.samples, _MIN_PARTICLE_COUNT)
            dimension = self._problem.dimension
            particles = sample_tempered_smc(rng, encoded.log_likelihood, dimension, count)
            return rng.permutation(particles)[: self.setup.samples]
        samples = map_in_chunks(
            partial(self.engine.sample, encoded.features),
            self.noise_bank.noise,
            4 * self.engine.preferred_batch_size,
        )
        if self._problem.spec.exchange:
            samples = run_metropolis_swaps(rng, samples, compute_log_posterior)
        latents = encoded.to_latents(samples)
        if not self._problem.spec.anchor_steps:
            encoded.warnings.extend(self._check_samples(encoded, samples, latents))
        return latents

    def _check_samples(
        self, encoded: ObservationFeatures, samples: Array, latents: Array
    ) -> list[FrameWarning]:
        """Check the flow's `samples` and their `latents` against the prior and the observation."""
        spec, prior = self._problem.spec, self._problem.prior
        warnings = []
        if spec.reflect and not encoded.warnings and len(samples) >= CHECKED_SAMPLE_COUNT:
            is_beyond = prior.find_beyond_bounds(samples, _MAX_FRACTION_BEYOND_BOUND)
            warnings = check_bounds(spec.parameter_names, is_beyond)
        bounded = prior.to_bounded(latents[:CHECKED_SAMPLE_COUNT])
        warnings += check_fit(self._encoder, encoded.batch, bounded)
        return warnings + check_failures(self.constants, bounded)

    def decode_samples(self, encoded: ObservationFeatures, latents: Array) -> Array:
        return self._problem.to_parameters(latents)

    def compute_statistics(
        self, encoded: ObservationFeatures, parameters: Array, rng: Generator
    ) -> ParameterStatistics:
        simulator, shape = self._problem.simulator, encoded.observation.shape
        if not isinstance(simulator, SimulatorWithSolution):
            return ParameterStatistics(parameters)
        bands = compute_predictive_bands(simulator, parameters, encoded.batch, shape, rng)
        return ParameterStatistics(parameters, *bands)

    def create_target(self, observation: Array, encoded: ObservationFeatures) -> TargetDistribution:
        return TargetDistribution(
            self.engine,
            encoded.features,
            self.manifest.dimension,
            log_likelihood=encoded.log_likelihood,
            monitored_quantities=lambda latents: latents[:, :_MONITORED_LATENT_COUNT],
            to_latents=encoded.to_latents,
        )

    def build_result(
        self, encoded: ObservationFeatures, statistics: ParameterStatistics, common: CommonFields
    ) -> ProblemResult:
        samples = statistics.samples
        if common["refinement"] and encoded.has_rival_mode:
            common["warnings"].append(_RIVAL_MODE_WARNING)
        # Calibration scales the levels' normal scores, which keeps quantiles within the support.
        scale = 1.0 if common["refinement"] else float(self.constants.get(LEVEL_SCALE_KEY, 1))
        levels = tuple(ndtr(scale * ndtri(QUANTILE_LEVELS)).round(9).tolist())
        quantiles = compute_quantiles(samples.astype(np.float32), levels, method="weibull")
        return ProblemResult(
            **common,
            parameters=self._problem.spec.parameter_names,
            samples=samples,
            mean=samples.mean(axis=0),
            std=samples.std(axis=0),
            quantiles=dict(zip(map(str, QUANTILE_LEVELS), quantiles, strict=True)),
            observation=encoded.observation,
            design=self.setup.design,
            predictive=statistics.predictive,
            solution=statistics.solution,
        )


@cached(WeakKeyDictionary[ModelAssets, InverseProblem](), key=lambda assets: assets, lock=Lock())
def get_inverse_problem(assets: ModelAssets) -> InverseProblem:
    """Return the prior and the simulator of a loaded model, which all its sessions share."""
    spec = get_simulator_spec(assets.manifest)
    return InverseProblem(spec, load_simulator(spec))
