"""Flow control for the images sent to a subscriber."""

from collections.abc import Awaitable, Callable

from eitflow_service.gateway.subscriptions import Delivery


class ImageThrottle:
    """When enabled, sends a result's arrays only on request.

    A slow subscriber then skips images, but still receives every frame's scalars and warnings.
    """

    def __init__(self, send: Callable[[Delivery], Awaitable[None]], *, is_enabled: bool) -> None:
        self._send = send
        self._is_enabled = is_enabled
        self._has_pending_request = False
        self._last_throttled: Delivery | None = None

    async def send_delivery(self, delivery: Delivery) -> None:
        if not self._is_enabled or delivery.without_arrays is None:
            await self._send(delivery)
        elif self._has_pending_request:
            self._has_pending_request = False
            await self._send(delivery)
        else:
            self._last_throttled = delivery
            await self._send(delivery.without_arrays)

    async def request_images(self) -> None:
        """Resend the latest result with its arrays or, if they were sent, send the next one's."""
        delivery, self._last_throttled = self._last_throttled, None
        if delivery is None:
            self._has_pending_request = True
        else:
            await self._send(delivery)
