"""A producer's registration with its stream: taking the stream, and restoring it after a loss."""

import secrets
import threading
from typing import Any

from eitflow.client.send_window import SendWindow
from eitflow.client.transport import Transport
from eitflow.runtime.errors import NotFoundError


class ProducerRegistration:
    """Takes the stream at `path` with `setup`, retrying a busy service for `timeout` seconds.

    The service accepts frames only under the current revision. So the producer has read each new
    reference before a frame uses it, and knows which frame that is.
    """

    def __init__(
        self, transport: Transport, path: str, setup: dict[str, Any], timeout: float
    ) -> None:
        self.path = path
        self._transport = transport
        self._token = secrets.token_hex(8)
        self._revision = 0
        self._has_lost_frames = False
        self._setup = {**setup, "producer": self._token, "revision": self._revision}
        state = transport.request("PUT", path, self._setup, retry_timeout=timeout)
        self.stream_id: str = state["id"]
        self.window = SendWindow(_get_run_id(state), state["next_seq"])
        self.condition = threading.Condition()
        """Guards the window, and is notified of every change."""

    @property
    def frames_path(self) -> str:
        return f"{self.path}/frames?producer={self._token}&revision={self._revision}"

    def synchronize_window(self) -> None:
        """Restore what the service has lost, and read the reference if someone has replaced it."""
        try:
            state = self._transport.request("GET", self.path)
        except NotFoundError:
            state = {"uid": None, "producer": None, "next_seq": 0}
        with self.condition:
            self._has_lost_frames |= self.window.resume(_get_run_id(state), state["next_seq"])
            is_outdated = self._has_lost_frames or self.window.is_reference_change_due
        if state["producer"] == self._token and state["revision"] > self._revision:
            self._adopt_reference(state)
        elif is_outdated or state["producer"] != self._token or state["revision"] < self._revision:
            self._restore_stream()
        self._has_lost_frames = False

    def release_lease(self) -> None:
        self._transport.request("DELETE", f"{self.path}/lease?producer={self._token}")

    def _adopt_reference(self, state: dict[str, Any]) -> None:
        self._revision = state["revision"]
        with self.condition:
            self.window.references.record_change(
                self.window.next_unacked_seq,
                state["reference_frames_left"],
                state["setup"].get("reference"),
            )

    def _restore_stream(self) -> None:
        with self.condition:
            seq, fields = self.window.next_unacked_seq, self.window.build_reference_fields()
        body = {**self._setup, **fields, "revision": self._revision}
        state = self._transport.request("PUT", self.path, body)
        self._revision = state["revision"]
        with self.condition:
            self.window.resume(_get_run_id(state), state["next_seq"])
            self.window.references.record_restoration(seq)


def _get_run_id(state: dict[str, Any]) -> str:
    return f"{state['uid']}/{state['producer']}"
