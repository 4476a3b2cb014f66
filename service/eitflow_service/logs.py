"""Structured logging: one JSON object per line, on stderr."""

import logging
from datetime import UTC, datetime

import orjson

_logger = logging.getLogger("eitflow")


class _JsonLinesFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return orjson.dumps(line, default=ascii).decode()


def configure(level: str) -> None:
    """Write the service's events of at min_level `level` to stderr."""
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonLinesFormatter())
    # At lower levels, uvicorn logs URLs and headers, which may contain the API key.
    for name, min_level in (("eitflow", level), ("uvicorn", "error"), ("asyncio", "error")):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(min_level.upper())


def info(event: str, **fields: object) -> None:
    _logger.info(event, extra={"fields": fields})


def warning(event: str, **fields: object) -> None:
    _logger.warning(event, extra={"fields": fields})


def exception(event: str, **fields: object) -> None:
    _logger.exception(event, extra={"fields": fields})
