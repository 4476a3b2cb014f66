"""The child processes that refine frames by MCMC."""

from contextlib import suppress
from multiprocessing.connection import Connection
from queue import SimpleQueue

from eitflow.pipeline.catalog import Catalog
from eitflow.schemas.requests import MAX_REFINE_SECONDS
from eitflow_service import logs
from eitflow_service.brokers.protocol import Job
from eitflow_service.errors import ApiError
from eitflow_service.jobs import JobPayload
from eitflow_service.responses import JobResponse
from eitflow_service.settings import ServiceSettings
from eitflow_service.worker.child_process import ChildProcess
from eitflow_service.worker.job_handler import try_execute

RESPONSE_TIMEOUT_SECONDS = 2 * MAX_REFINE_SECONDS
_CHILD_TARGET = f"{__name__}:run_refinements"


class RefinementProcessPool:
    def __init__(self, settings: ServiceSettings) -> None:
        self._settings = settings
        self._children = [ChildProcess(_CHILD_TARGET, settings) for _ in range(settings.refiners)]
        self._idle_indices = SimpleQueue[int]()
        self._is_closed = False
        for index in range(settings.refiners):
            self._idle_indices.put(index)

    def execute_job(self, job: Job, payload: JobPayload) -> JobResponse:
        """Run `job` in an idle child process, blocking until it responds."""
        index = self._idle_indices.get()
        try:
            pipe = self._ensure_child(index).pipe
            pipe.send((job, payload))
            if not pipe.poll(RESPONSE_TIMEOUT_SECONDS):
                raise TimeoutError
            response: JobResponse = pipe.recv()
        except (EOFError, OSError):
            self._children[index].kill()
            raise ApiError(
                "the refinement process died or timed out; check its memory, or reduce proposals"
            ) from None
        finally:
            self._idle_indices.put(index)
        return response

    def close(self) -> None:
        self._is_closed = True
        for child in self._children:
            child.kill()

    def _ensure_child(self, index: int) -> ChildProcess:
        if not self._children[index].process.is_alive() and not self._is_closed:
            logs.warning("restarting a refinement process")
            self._children[index] = ChildProcess(_CHILD_TARGET, self._settings)
        return self._children[index]


def run_refinements(settings: ServiceSettings, pipe: Connection) -> None:
    """Answer each job that arrives on `pipe`. A child process runs this."""
    from eitflow_service.worker.executor import JobExecutor, warm_up_while

    executor = JobExecutor(
        Catalog(settings.models), settings.engine, settings.cache_bytes, refinable_only=True
    )
    cold_models = iter(executor.trained_models)
    with suppress(EOFError, OSError):
        while True:
            warm_up_while(lambda: not pipe.poll(), cold_models, refinement=True)
            pipe.send(try_execute(executor.execute_job, *pipe.recv()))
