"""Retrying a loop's broker calls during an outage."""

import asyncio

from eitflow_service import logs
from eitflow_service.errors import ServiceUnavailableError

RETRY_DELAY_SECONDS = 0.05


class BrokerRetryContext:
    """Suppresses ServiceUnavailableError after a delay, so that the enclosing loop retries.

    Logs the start and the end of each outage once, with the name of the `component`.
    """

    def __init__(self, component: str) -> None:
        self._component = component
        self._is_broker_down = False

    async def __aenter__(self) -> None:
        pass

    async def __aexit__(self, _type: object, error: BaseException | None, _trace: object) -> bool:
        if isinstance(error, ServiceUnavailableError):
            if not self._is_broker_down:
                cause = str(error.__cause__)
                logs.warning("broker unavailable", component=self._component, cause=cause)
            self._is_broker_down = True
            await asyncio.sleep(RETRY_DELAY_SECONDS)
            return True
        if self._is_broker_down and error is None:
            self._is_broker_down = False
            logs.info("broker recovered", component=self._component)
        return False
