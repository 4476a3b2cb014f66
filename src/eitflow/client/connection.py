"""The background threads that send a stream's frames to the service and receive their results."""

import logging
import threading
from contextlib import suppress
from typing import Any

from websockets.sync.client import ClientConnection

from eitflow.client.registration import ProducerRegistration
from eitflow.client.transport import RETRY_SECONDS, Transport
from eitflow.runtime.errors import ConflictError, EitflowError, NotFoundError, UnavailableError
from eitflow.schemas.wire import from_msgpack, to_msgpack

logger = logging.getLogger("eitflow.client")

HEARTBEAT_SECONDS = 0.25
"""Also how long a new reference waits for an idle producer to read it."""

_CLOSE_TIMEOUT_SECONDS = 5
_INVALID_FRAME_STATUSES = (413, 422)
_BACKPRESSURE_STATUSES = (429, 503)


class StreamConnection:
    """Delivers the frames of the window of `registration`, and reconnects until it is stopped."""

    def __init__(self, transport: Transport, registration: ProducerRegistration) -> None:
        self.is_stopped = False
        self.fatal_error: Exception | None = None
        """The error that stopped the delivery permanently."""
        self.connection_error: Exception | None = None
        """The cause of the current outage, if there is one."""
        self._transport = transport
        self._registration = registration
        self._condition = registration.condition
        self._window = registration.window
        self._receiver_error: Exception | None = None
        name = f"eitflow {registration.path}"
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def stop(self, error: Exception | None = None) -> None:
        """Stop the delivery. The first `error` is kept as `fatal_error`."""
        with self._condition:
            self.is_stopped, self.fatal_error = True, self.fatal_error or error
            self._condition.notify_all()

    def close(self) -> None:
        """Stop the delivery, and release the stream if the service is reachable."""
        self.stop()
        if self.connection_error is None:
            self._thread.join(_CLOSE_TIMEOUT_SECONDS)  # A later heartbeat would renew the lease.
            with suppress(EitflowError):  # The lease also expires by itself.
                self._registration.release_lease()

    def _run(self) -> None:
        while not self.is_stopped:
            try:
                self._registration.synchronize_window()
                with suppress(ConflictError):  # The stream has changed, so synchronize again.
                    self._connect_and_send()
            except (UnavailableError, NotFoundError) as error:
                self._wait_before_retry(error)
            except Exception as error:
                self.stop(error)

    def _wait_before_retry(self, error: Exception) -> None:
        if isinstance(error, NotFoundError):
            with self._condition:
                # An idle producer must not recreate a stream that someone deleted.
                self._condition.wait_for(lambda: self._window.pending_frames or self.is_stopped)
        if self.connection_error is None and not self.is_stopped:
            logger.warning("Buffering frames and reconnecting: %s", error)
        self.connection_error = error
        self._sleep_unless_stopped(RETRY_SECONDS)

    def _sleep_unless_stopped(self, seconds: float) -> None:
        with self._condition:
            self._condition.wait_for(lambda: self.is_stopped, seconds)

    def _connect_and_send(self) -> None:
        results_path = f"{self._registration.path}/results?after={self._window.base_seq - 1}"
        with (
            self._transport.open_websocket(results_path) as results_socket,
            self._transport.open_websocket(self._registration.frames_path) as frames_socket,
        ):
            if self.connection_error:
                logger.warning("Reconnected to %s", self._transport.url)
            self.connection_error = self._receiver_error = None
            receiver = threading.Thread(
                target=self._receive_results, args=[results_socket], daemon=True
            )
            receiver.start()
            try:
                self._send_until_stopped(frames_socket)
            finally:
                results_socket.close()
                receiver.join()

    def _receive_results(self, socket: ClientConnection) -> None:
        try:
            while True:
                message = from_msgpack(socket.recv(decode=False))
                with self._condition:
                    self._window.record_result(message)
                    self._condition.notify_all()
        except Exception as error:
            with self._condition:
                self._receiver_error = error
                self._condition.notify_all()

    def _send_until_stopped(self, socket: ClientConnection) -> None:
        """Send frames, or else heartbeats. Return early if the reference must be set again."""
        window = self._window
        while True:
            with self._condition:
                self._condition.wait_for(self._has_work, HEARTBEAT_SECONDS)
                if self.is_stopped or window.is_reference_change_due:
                    return
                if self._receiver_error:
                    raise self._receiver_error
                batch = window.start_batch()
            if batch:
                self._send_batch(batch, socket)
            else:
                self._send_heartbeat(socket)

    def _has_work(self) -> bool:
        has_ended = self.is_stopped or self._receiver_error is not None
        return has_ended or self._window.is_reference_change_due or self._window.can_send

    def _send_batch(self, batch: list[dict[str, Any]], socket: ClientConnection) -> None:
        for message in batch:
            socket.send(to_msgpack(message))
        # Read every reply first: a frame still in flight could take a `seq` that is then reused.
        replies = [from_msgpack(socket.recv(decode=False)) for _ in batch]
        for message, reply in zip(batch, replies, strict=True):
            if reply["type"] != "ack":
                self._handle_rejection(message["seq"], reply)
                self._send_heartbeat(socket)  # Only accepted frames renew the lease.
                return
            with self._condition:
                if self._window.record_ack(message["seq"]):
                    self._condition.notify_all()

    def _handle_rejection(self, seq: int, rejection: dict[str, Any]) -> None:
        if rejection["status"] not in _INVALID_FRAME_STATUSES:
            self._handle_error(rejection)
            return
        with self._condition:
            self._window.record_rejection(seq, rejection["detail"])
            self._condition.notify_all()

    def _send_heartbeat(self, socket: ClientConnection) -> None:
        socket.send(to_msgpack({"heartbeat": True}))
        if (reply := from_msgpack(socket.recv(decode=False)))["type"] == "error":
            self._handle_error(reply)
            return
        with self._condition:
            self._window.check_next_seq(reply["next_seq"])
            self._condition.notify_all()  # Acks alone notify no one, which saves a wake-up each.

    def _handle_error(self, reply: dict[str, Any]) -> None:
        """Wait if the service is busy. Otherwise raise the error, which causes a reconnection."""
        if reply["status"] not in _BACKPRESSURE_STATUSES:
            error_classes = {404: NotFoundError, 409: ConflictError}
            raise error_classes.get(reply["status"], UnavailableError)(reply["detail"])
        self._sleep_unless_stopped(reply["retry_after"])
