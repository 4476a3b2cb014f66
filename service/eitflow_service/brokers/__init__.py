"""Message brokers, which carry jobs from gateways to workers and results back."""

from eitflow_service.brokers.memory import MemoryBroker
from eitflow_service.brokers.protocol import Broker


def create_broker(redis_url: str | None) -> Broker:
    """Return the Redis broker at `redis_url`, or an in-process broker if it is None."""
    if redis_url is None:
        return MemoryBroker()
    from eitflow_service.brokers.redis import RedisBroker

    return RedisBroker(redis_url)
