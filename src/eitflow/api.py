"""The in-process Python API."""

from collections.abc import Callable, Hashable, Iterator
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, Literal, Unpack, overload
from warnings import warn

from cachetools import LRUCache, cached
from numpy.typing import ArrayLike

from eitflow.bundles import Bundle
from eitflow.eit.imaging.model import ImagingModel
from eitflow.eit.spec import EitSpec
from eitflow.inference.engines import Engine, EngineName
from eitflow.inference.target import TargetDistribution
from eitflow.pipeline.breath_series import iter_breaths
from eitflow.pipeline.catalog import Catalog, open_gaussian_recipe
from eitflow.pipeline.frame_tasks import iter_frame_tasks
from eitflow.pipeline.loaded_model import LoadedModel
from eitflow.pipeline.recipe_file import RECIPE_SUFFIX
from eitflow.pipeline.recording import Recording
from eitflow.pipeline.reference import select_default_reference
from eitflow.pipeline.session import ImagingSession, InferenceSession
from eitflow.problems.model import SimulatorModel, get_inverse_problem
from eitflow.problems.problem import InverseProblem
from eitflow.problems.request_validation import build_example_request
from eitflow.problems.spec import SimulatorName
from eitflow.rigs import resolve_rig
from eitflow.runtime.errors import InputError
from eitflow.runtime.validation import parse_model
from eitflow.schemas.options import (
    ImagingOptions,
    ImagingRefineOptions,
    ProblemOptions,
    ProblemRefineOptions,
)
from eitflow.schemas.problem_requests import ProblemRefineRequest, ProblemRequest
from eitflow.schemas.problem_results import ProblemResult
from eitflow.schemas.requests import PosteriorRequest, RefineRequest, Setup
from eitflow.schemas.results import Breath, Result

EitName = Literal["star", "lognormal", "levelset", "tank16", "tank32", "lungs16", "lungs32", "disk"]
Directory = str | Path | None
Frames = Recording | ArrayLike

_SESSION_CACHE_SIZE = 2


class Model(LoadedModel[ImagingModel[Any], Result]):
    """An EIT model. It is thread-safe.

    The keyword `options` of its methods are the fields of a request, such as `rig`, `reference`,
    `samples` and `grid`.
    """

    def posterior(self, voltages: ArrayLike, **options: Unpack[ImagingOptions]) -> Result:
        """Image one frame: `voltages` is (reading,) in the rig's order, NaN where missing."""
        request = parse_model(PosteriorRequest, {"voltages": voltages, **options})
        return self._get_session(request).sample_posterior(request.voltages)

    def refine(self, voltages: ArrayLike, **options: Unpack[ImagingRefineOptions]) -> Result:
        """Image one frame with MCMC correction. Also takes `method`, `proposals`, `max_seconds`."""
        request = parse_model(RefineRequest, {"voltages": voltages, **options})
        return self.create_session(request).refine_posterior(request.voltages, request)

    def results(
        self, frames: Frames, *, rate: float | None = None, **options: Unpack[ImagingOptions]
    ) -> Iterator[Result]:
        """Image each of `frames`, a recording or (frame, reading), at `rate` frames per second.

        A frame that cannot be imaged is skipped, with a Python warning.
        """
        recording = _to_recording(frames, rate)
        session = self.create_session_for_recording(recording, **options)
        if options.get("reference") is not None:
            recording = recording.with_reference(session.setup.reference)
        for task in iter_frame_tasks(recording, session, InferenceSession.sample_posterior):
            if (outcome := task()).result:
                yield outcome.result
            else:
                warn(f"frame {outcome.index} is skipped: {outcome.error_message}", stacklevel=2)

    def breaths(
        self, frames: Frames, *, rate: float | None = None, **options: Unpack[ImagingOptions]
    ) -> list[Breath]:
        """Return the breaths that `results` would carry, without imaging every frame."""
        if not self.manifest.recipe.problem.is_thorax:
            raise InputError(f"model '{self.manifest.name}' is not for chests; choose lungs16")
        recording = _to_recording(frames, rate)
        session = self.create_session_for_recording(recording, **options)
        return list(iter_breaths(recording, session))

    def create_session_for_recording(
        self, recording: Recording, **options: Unpack[ImagingOptions]
    ) -> ImagingSession:
        """Create a session whose rig, reference and options default to those of `recording`."""
        given = {name: value for name, value in options.items() if value is not None}
        defaults = {"rig": recording.rig, "reference": recording.reference}
        setup = parse_model(Setup, recording.get_options(self.manifest.name) | defaults | given)
        if setup.reference is None:
            rig = None if setup.rig is None else resolve_rig(setup.rig)
            reference = select_default_reference(self.manifest.recipe.problem, recording, rig)
            setup = setup.model_copy(update={"reference": reference})
        return self.create_session(setup)

    @cached_property
    def _get_session(self) -> Callable[[Setup], ImagingSession]:
        """`create_session` with a cache, as a loop over frames repeats its rig and reference."""
        cache = LRUCache[Hashable, ImagingSession](_SESSION_CACHE_SIZE)
        return cached(cache, key=_build_session_key, lock=Lock())(self.create_session)


class ProblemModel(LoadedModel[SimulatorModel, ProblemResult]):
    """A model of an inverse problem other than EIT. It is thread-safe.

    The keyword `options` of its methods are `samples`, `seed` and, where the problem needs them,
    `design`, `noise` and `boundary`.
    """

    @property
    def problem(self) -> InverseProblem:
        """The prior and the simulator."""
        return get_inverse_problem(self._assets)

    @property
    def example(self) -> dict[str, Any]:
        """The arguments for a simulated observation: `model.posterior(**model.example)`."""
        return build_example_request(self.problem.spec, self.constants)

    def posterior(self, observation: ArrayLike, **options: Unpack[ProblemOptions]) -> ProblemResult:
        """Sample the posterior of `observation`, (row,) or (row, observed)."""
        request = parse_model(ProblemRequest, {"observation": observation, **options})
        return self.create_session(request).sample_posterior(request.observation)

    def refine(
        self, observation: ArrayLike, **options: Unpack[ProblemRefineOptions]
    ) -> ProblemResult:
        """Sample it with MCMC correction. Also takes `method`, `proposals` and `max_seconds`."""
        request = parse_model(ProblemRefineRequest, {"observation": observation, **options})
        return self.create_session(request).refine_posterior(request.observation, request)

    def create_target(
        self, observation: ArrayLike, **options: Unpack[ProblemOptions]
    ) -> TargetDistribution:
        """Return the exact posterior of `observation` over the prior's standard normal latents."""
        request = parse_model(ProblemRequest, {"observation": observation, **options})
        return self.create_session(request).create_target(request.observation)


@overload
def load(name: EitName, *, models: Directory = None, engine: EngineName = "auto") -> Model: ...
@overload
def load(
    name: SimulatorName, *, models: Directory = None, engine: EngineName = "auto"
) -> ProblemModel: ...
@overload
def load(name: str | Path, *, models: Directory = None, engine: EngineName = "auto") -> Any: ...
def load(
    name: str | Path, *, models: Directory = None, engine: EngineName = "auto"
) -> Model | ProblemModel:
    """Load the model `name` on `engine`, from the directory `models` or else the shipped ones.

    `name` may also be the path of a Gaussian recipe, which ends in `.toml`.
    """
    if Path(name).suffix == RECIPE_SUFFIX:
        return open_model(open_gaussian_recipe(Path(name)), engine)
    return open_model(Catalog(None if models is None else Path(models))[str(name)], engine)


def open_model(bundle: Bundle, engine: EngineName | Engine = "auto") -> Model | ProblemModel:
    """Load `bundle` on `engine` as the class that fits its kind."""
    is_eit = isinstance(bundle.manifest.recipe.problem, EitSpec)
    return Model(bundle, engine) if is_eit else ProblemModel(bundle, engine)


def _build_session_key(setup: Setup) -> Hashable:
    reference = None if setup.reference is None else setup.reference.tobytes()
    return setup.model_dump_json(exclude={"reference", "voltages"}), reference


def _to_recording(frames: Frames, rate: float | None) -> Recording:
    recording = frames if isinstance(frames, Recording) else Recording.from_array(frames)
    return recording.with_frame_rate(rate)
