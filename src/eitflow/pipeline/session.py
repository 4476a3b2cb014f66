"""The inference pipeline of every model kind, used by the Python API, the CLI and the workers."""

import time
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.random import Generator

from eitflow.eit.imaging.model import ImagingModel
from eitflow.inference.adapter import AnyAdapter, CommonFields, EncodedObservation, ResultT
from eitflow.inference.target import TargetDistribution
from eitflow.inference.warnings import check_convergence
from eitflow.runtime.arrays import Array
from eitflow.runtime.timer import StageTimer
from eitflow.schemas.requests import RefineOptions
from eitflow.schemas.results import ModelId, Refinement, Result

_TIMED_SAMPLE_COUNT = 256

AdapterT = TypeVar("AdapterT", bound=AnyAdapter)


class InferenceSession(Generic[AdapterT, ResultT]):
    """A model bound to one setup: encode, sample or refine, decode, reduce, warn and time."""

    def __init__(self, adapter: AdapterT) -> None:
        self.adapter = adapter
        self.manifest = adapter.manifest
        self.setup = adapter.setup
        self._model_id = ModelId(name=self.manifest.name, hash=self.manifest.hash)
        self._fused_path = adapter.create_fused_path()

    def with_reference(self, reference: Array) -> Self:
        """Return a session with the same model and options, and `reference`, (reading,)."""
        setup = self.setup.model_copy(update={"reference": reference})
        return type(self)(type(self.adapter)(self.adapter.assets, setup))

    def sample_posterior(self, observation: Array) -> ResultT:
        """Return the approximate posterior of `observation`; for EIT, a frame (reading,)."""
        adapter, timer = self.adapter, StageTimer()
        encoded = adapter.encode_observation(observation)
        timer.record_stage("summary")
        if self._fused_path:
            statistics = self._fused_path(encoded)
            timer.record_stage("sampling")
        else:
            rng = adapter.noise_bank.create_rng()
            parameters = adapter.decode_samples(encoded, adapter.sample_latents(encoded, rng))
            timer.record_stage("sampling")
            statistics = adapter.compute_statistics(encoded, parameters, rng)
        return self._build_result(encoded, statistics, timer)

    def refine_posterior(self, observation: Array, options: RefineOptions) -> ResultT:
        """Return the posterior of `observation` corrected by MCMC, within `options.max_seconds`."""
        # ArviZ takes a second to import.
        from eitflow.inference.refine import SAMPLING_TIME_FRACTION, run_refinement

        timer, rng = StageTimer(), np.random.default_rng(self.setup.seed)
        encoded = self.adapter.encode_for_refinement(observation)
        self.manifest.require_likelihood()
        target = self.adapter.create_target(observation, encoded)
        # A process's first sample loads and compiles code, which must not count as MCMC time.
        target.warm_up(rng, self.adapter.noise_bank.noise[[0, 0]])
        self._time_statistics(encoded, 2)
        timer.record_stage("summary")
        deadline = time.monotonic() + SAMPLING_TIME_FRACTION * options.max_seconds
        deadline -= self._time_statistics(encoded, _TIMED_SAMPLE_COUNT) * self.setup.samples
        latents, refinement = run_refinement(rng, target, options, self.setup.samples, deadline)
        timer.record_stage("refinement")
        statistics = self._reduce_latents(encoded, latents, rng)
        return self._build_result(encoded, statistics, timer, refinement)

    def create_target(self, observation: Array) -> TargetDistribution:
        """Return the exact posterior of `observation`, the target distribution of MCMC."""
        self.manifest.require_likelihood()
        encoded = self.adapter.encode_for_refinement(observation)
        return self.adapter.create_target(observation, encoded)

    def _reduce_latents(self, encoded: EncodedObservation, latents: Array, rng: Generator) -> Any:
        parameters = self.adapter.decode_samples(encoded, latents)
        return self.adapter.compute_statistics(encoded, parameters, rng)

    def _time_statistics(self, encoded: EncodedObservation, sample_count: int) -> float:
        """Return the seconds per sample that reducing `sample_count` prior samples takes."""
        bank, start = self.adapter.noise_bank, time.monotonic()
        latents = bank.noise[:sample_count]
        self._reduce_latents(encoded, latents, bank.create_rng())
        return (time.monotonic() - start) / len(latents)

    def _build_result(
        self,
        encoded: EncodedObservation,
        statistics: Any,
        timer: StageTimer,
        refinement: Refinement | None = None,
    ) -> ResultT:
        timer.record_stage(self.adapter.statistics_stage)
        common = CommonFields(
            radius=encoded.radius,
            warnings=encoded.warnings + check_convergence(refinement),
            model=self._model_id,
            timing_ms=timer.milliseconds,
            refinement=refinement,
        )
        result: ResultT = self.adapter.build_result(encoded, statistics, common)
        return result


ImagingSession = InferenceSession[ImagingModel[Any], Result]
