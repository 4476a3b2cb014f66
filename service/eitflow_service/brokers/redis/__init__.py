"""The durable broker, built on Redis Streams. `scripts/prelude.lua` documents the keys."""

from eitflow_service.brokers.redis.broker import RedisBroker

__all__ = ["RedisBroker"]
