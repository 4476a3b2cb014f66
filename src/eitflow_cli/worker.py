"""`eitflow worker`: run a worker on Redis."""

from functools import partial

from eitflow import InputError
from eitflow_cli.settings import with_settings_options
from eitflow_service.settings import WorkerSettings


@with_settings_options(WorkerSettings)
def main(settings: WorkerSettings) -> None:
    """Image the frames that gateways queue in Redis. Any number may run, on any machines."""
    from eitflow_service import lifecycle, logs
    from eitflow_service.worker.worker import run_worker

    if settings.redis is None:
        raise InputError("a worker needs --redis URL; without Redis, `eitflow serve` runs its own")
    logs.configure(settings.log_level)
    lifecycle.run_until_signal(partial(run_worker, settings))
