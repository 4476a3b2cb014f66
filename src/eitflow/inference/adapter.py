"""The interface between an inference session and a model kind."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypedDict, TypeVar

from numpy.random import Generator

from eitflow.bundles import Manifest
from eitflow.inference.engines import Engine
from eitflow.inference.noise import get_noise_bank
from eitflow.inference.target import TargetDistribution
from eitflow.runtime.arrays import Array, Arrays
from eitflow.schemas.requests import Sampling
from eitflow.schemas.results import FrameWarning, ModelId, Radius, Refinement


@dataclass(frozen=True, eq=False)
class ModelAssets:
    """What all sessions of one loaded model share."""

    manifest: Manifest
    constants: Arrays
    engine: Engine


@dataclass(frozen=True)
class EncodedObservation:
    """An observation as the network's input, with the outcome of its checks."""

    features: Array
    """(feature,)"""
    radius: Radius
    warnings: list[FrameWarning]


class CommonFields(TypedDict):
    """The result fields that the session fills in for every kind."""

    radius: Radius
    warnings: list[FrameWarning]
    model: ModelId
    timing_ms: dict[str, float]
    refinement: Refinement | None


SetupT = TypeVar("SetupT", bound=Sampling)
EncodedT = TypeVar("EncodedT", bound=EncodedObservation)
StatisticsT = TypeVar("StatisticsT")
ResultT = TypeVar("ResultT")


class ModelAdapter(ABC, Generic[SetupT, EncodedT, StatisticsT, ResultT]):
    """A model kind's part of each inference step, bound to one setup. It must be thread-safe."""

    setup_class: type[SetupT]
    statistics_stage: ClassVar[str]
    """The key in `timing_ms` for `compute_statistics`."""

    def __init__(self, assets: ModelAssets, setup: SetupT) -> None:
        self.assets = assets
        self.manifest = assets.manifest
        self.constants = assets.constants
        self.engine = assets.engine
        self.setup = setup
        self.noise_bank = get_noise_bank(setup.seed, setup.samples, self.dimension)

    @property
    def dimension(self) -> int:
        """The number of latents."""
        return self.manifest.dimension

    @classmethod
    @abstractmethod
    def create_example(cls, assets: ModelAssets) -> tuple[SetupT, Array]:
        """Return a setup and an observation with which to warm up the model."""

    @abstractmethod
    def encode_observation(self, observation: Array) -> EncodedT:
        """Validate `observation`, and compute its features and warnings."""

    def encode_for_refinement(self, observation: Array) -> EncodedT:
        """Encode `observation` for MCMC, which can afford more than `encode_observation` does."""
        return self.encode_observation(observation)

    def sample_latents(self, encoded: EncodedT, rng: Generator) -> Array:
        """Return the approximate posterior's latents, (sample, dimension)."""
        return self.engine.sample(encoded.features, self.noise_bank.noise)

    @abstractmethod
    def decode_samples(self, encoded: EncodedT, latents: Array) -> Array:
        """Map `latents` to the model's parameters: (sample, dimension) -> (sample, parameter)."""

    @abstractmethod
    def compute_statistics(
        self, encoded: EncodedT, parameters: Array, rng: Generator
    ) -> StatisticsT:
        """Reduce `parameters`, (sample, parameter), to what a result reports."""

    def create_fused_path(self) -> Callable[[EncodedT], StatisticsT] | None:
        """Return a function from an observation straight to its statistics, if there is one.

        It replaces sampling, decoding and reduction, on a GPU or with closed-form statistics.
        """
        return None

    def create_target(self, observation: Array, encoded: EncodedT) -> TargetDistribution:
        """Return the exact posterior. A kind whose spec has a likelihood overrides this."""
        raise NotImplementedError

    @abstractmethod
    def build_result(
        self, encoded: EncodedT, statistics: StatisticsT, common: CommonFields
    ) -> ResultT:
        """Combine `statistics` and the `common` fields into the kind's result."""


AnyAdapter = ModelAdapter[Any, Any, Any, Any]
