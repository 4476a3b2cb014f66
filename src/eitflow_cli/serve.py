"""`eitflow serve`: run a gateway."""

from functools import partial

from eitflow_cli.settings import with_settings_options
from eitflow_service.settings import ServeSettings


@with_settings_options(ServeSettings)
def main(settings: ServeSettings) -> None:
    """Run the gateway. Without --redis it also runs a worker, and needs nothing else."""
    from eitflow_service import lifecycle, logs, server

    logs.configure(settings.log_level)
    lifecycle.run_until_signal(partial(server.serve, settings))
