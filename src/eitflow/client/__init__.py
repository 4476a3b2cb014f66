"""The Python client of the service."""

from eitflow.client.client import Client
from eitflow.client.events import Event, FrameError, Gap
from eitflow.client.stream import Stream

__all__ = ["Client", "Event", "FrameError", "Gap", "Stream"]
