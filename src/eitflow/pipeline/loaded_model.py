"""A bundle loaded on an engine."""

from collections.abc import Mapping
from typing import Any, Generic

from eitflow.bundles import Bundle, Manifest
from eitflow.inference.adapter import ModelAssets, ResultT
from eitflow.inference.engines import Engine, EngineName, open_engine
from eitflow.pipeline.registry import load_adapter_class
from eitflow.pipeline.session import AdapterT, InferenceSession
from eitflow.runtime.arrays import Arrays
from eitflow.runtime.validation import parse_model
from eitflow.schemas.requests import RefineOptions, Sampling


class LoadedModel(Generic[AdapterT, ResultT]):
    """A model of any kind, from which sessions are created. It is thread-safe."""

    def __init__(self, bundle: Bundle, engine: EngineName | Engine = "auto") -> None:
        self._adapter_class = load_adapter_class(bundle.manifest.recipe)
        constants = bundle.load_constants()
        opened_engine = open_engine(bundle, engine) if isinstance(engine, str) else engine
        self._assets = ModelAssets(bundle.manifest, constants, opened_engine)

    def __repr__(self) -> str:
        manifest = self.manifest
        return f"<{type(self).__name__} {manifest.name} {manifest.hash} on {self.engine.name}>"

    @property
    def manifest(self) -> Manifest:
        return self._assets.manifest

    @property
    def constants(self) -> Arrays:
        return self._assets.constants

    @property
    def engine(self) -> Engine:
        return self._assets.engine

    def parse_setup(self, options: Mapping[str, Any]) -> Sampling:
        """Validate `options` as the setup of this model's kind."""
        setup: Sampling = parse_model(self._adapter_class.setup_class, dict(options))
        return setup

    def create_session(self, setup: Sampling) -> InferenceSession[AdapterT, ResultT]:
        """Precompute what all observations with the same `setup` share."""
        adapter: Any = self._adapter_class(self._assets, setup)
        return InferenceSession(adapter)

    def warm_up(self, *, refinement: bool = False) -> None:
        """Load and compile the code of a request, and that of MCMC if `refinement` is true."""
        setup, observation = self._adapter_class.create_example(self._assets)
        session = self.create_session(setup)
        session.sample_posterior(observation)
        if refinement:
            session.refine_posterior(observation, RefineOptions(method="imh", proposals=100))


AnyModel = LoadedModel[Any, Any]
