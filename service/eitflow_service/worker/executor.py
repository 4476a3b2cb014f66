"""Running jobs on the models that a process has loaded."""

import threading
from collections.abc import Callable, Iterable
from importlib import import_module

from threadpoolctl import threadpool_limits

from eitflow.eit.imaging.objects.finder import warm_up_object_finder
from eitflow.eit.spec import EitSpec
from eitflow.inference.engines import EngineName
from eitflow.pipeline.catalog import Catalog
from eitflow.pipeline.loaded_model import AnyModel, LoadedModel
from eitflow.pipeline.processors.chain import apply_attachments
from eitflow.schemas.requests import RefineOptions
from eitflow_service.brokers.protocol import Job
from eitflow_service.errors import ApiError
from eitflow_service.jobs import JobConfig, JobPayload
from eitflow_service.responses import JobResult
from eitflow_service.worker.session_cache import Session, SessionCache


class JobExecutor:
    """The models of `catalog`, with a cache of their sessions by job config. It is thread-safe."""

    def __init__(
        self,
        catalog: Catalog,
        engine: EngineName,
        cache_bytes: int,
        *,
        refinable_only: bool = False,
    ) -> None:
        self.models: dict[str, AnyModel] = {
            bundle.manifest.name: LoadedModel(bundle, engine)
            for bundle in catalog
            if bundle.manifest.recipe.problem.has_likelihood or not refinable_only
        }
        # Each frame has its own thread, so BLAS threads would only oversubscribe the cores.
        threadpool_limits(1, "blas")
        # Separate caches, so that a burst of one-shot requests cannot evict a stream's session.
        self._stream_sessions = SessionCache(cache_bytes - cache_bytes // 4)
        self._request_sessions = SessionCache(cache_bytes // 4)

    @property
    def engine_name(self) -> str:
        return "+".join(sorted({model.engine.name for model in self.trained_models}))

    @property
    def trained_models(self) -> list[AnyModel]:
        """The models to warm up. A Gaussian model is built by its first job instead."""
        return [model for model in self.models.values() if model.manifest.recipe.is_trained]

    def warm_up(self) -> None:
        """Warm up the models that can be streamed, then the others in a background thread.

        This is quick except after an install, when numba compiles for up to a minute.
        """
        warm_up_object_finder()  # The models' example frames contain no object.
        import_module("eitflow.analysis.lungs.live.figures")  # SciPy would delay a first breath.
        deferred_models = []
        for model in self.trained_models:
            if isinstance(model.manifest.recipe.problem, EitSpec):
                model.warm_up()
            else:
                deferred_models.append(model)
        is_running = threading.main_thread().is_alive
        threading.Thread(target=warm_up_while, args=(is_running, deferred_models)).start()

    def execute_job(self, job: Job, payload: JobPayload) -> JobResult:
        """Compute the posterior of `payload.observation`, refined if the payload requests it."""
        session = self._get_session(payload.model, job)
        if payload.refine_options is None:
            result = session.sample_posterior(payload.observation)
        else:
            options = RefineOptions(**payload.refine_options)
            result = session.refine_posterior(payload.observation, options)
        apply_attachments(session, result, payload.attachments)
        return JobResult(result.to_message())

    def _get_session(self, model_name: str, job: Job) -> Session:
        if (model := self.models.get(model_name)) is None:
            raise ApiError(
                f"this worker has not loaded model '{model_name}'; "
                "start every worker with the gateway's --models"
            )
        cache = self._request_sessions if job.seq is None else self._stream_sessions
        if (session := cache.get_session(job.config)) is None:
            session = model.create_session(model.parse_setup(JobConfig.unpack(job.config).options))
            cache.store_session(job.config, session)
        return session


def warm_up_while(
    condition: Callable[[], bool], models: Iterable[AnyModel], *, refinement: bool = False
) -> None:
    """Warm up `models` in order while `condition` holds. An iterator keeps the remaining ones."""
    remaining = iter(models)
    while condition() and (model := next(remaining, None)):
        model.warm_up(refinement=refinement)
