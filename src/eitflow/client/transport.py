"""HTTP requests and websockets to one service, with failures translated to eitflow's errors."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from eitflow.runtime.errors import (
    ConflictError,
    EitflowError,
    InputError,
    NotFoundError,
    ServiceError,
    UnavailableError,
)
from eitflow.schemas.requests import MAX_REFINE_SECONDS
from eitflow.schemas.wire import MSGPACK, from_json, from_msgpack, to_msgpack

RETRY_SECONDS = 0.25

_RETRYABLE_STATUSES = (429, 502, 503, 504)
_ERROR_CLASSES: dict[int, type[EitflowError]] = {
    404: NotFoundError,
    409: ConflictError,
    413: InputError,
    422: InputError,
    **dict.fromkeys(_RETRYABLE_STATUSES, UnavailableError),
}
_STREAM_ENDED_CLOSE_CODE = 4404
_CONNECT_TIMEOUT_SECONDS = 10
_PING_INTERVAL_SECONDS = 10
_POST_TIMEOUT = httpx.Timeout(5 * MAX_REFINE_SECONDS, connect=_CONNECT_TIMEOUT_SECONDS)
"""A POST may wait in the queue behind several refinements."""


class Transport:
    """The connections to the service at `url`, authenticated by `api_key`."""

    def __init__(self, url: str, api_key: str | None) -> None:
        self.url = _parse_url(url)
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise InputError("`api_key` must be printable ASCII; check what was pasted")
        self._headers = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}
        # A proxy cannot reach this host's loopback interface, and must not receive the key.
        self._is_remote = self.url.host not in ("localhost", "127.0.0.1", "::1")
        self._http = httpx.Client(
            base_url=self.url,
            headers={**self._headers, "Accept": MSGPACK, "Content-Type": MSGPACK},
            trust_env=self._is_remote,
        )

    def request(self, method: str, path: str, body: Any = None, *, retry_timeout: float = 0) -> Any:
        """Return the decoded response. Retry a busy service for up to `retry_timeout` seconds."""
        if self._http.is_closed:
            raise ServiceError("the client is closed; create a new one")
        content = None if body is None else to_msgpack(body)
        timeout = _POST_TIMEOUT if method == "POST" else _CONNECT_TIMEOUT_SECONDS
        deadline = time.monotonic() + retry_timeout
        while True:
            with self._translate_errors():
                response = self._http.request(method, path, content=content, timeout=timeout)
            delay = _get_retry_delay(response)
            is_retryable = response.status_code in _RETRYABLE_STATUSES
            if not is_retryable or time.monotonic() + delay > deadline:
                return self._decode_response(response)
            time.sleep(delay)

    @contextmanager
    def open_websocket(self, path: str) -> Iterator[ClientConnection]:
        """Open the websocket at `path`. A lost connection raises UnavailableError."""
        url = str(self._http.base_url.join(path)).replace("http", "ws", 1)
        with (
            self._translate_errors(),
            connect(
                url,
                additional_headers=self._headers,
                proxy=self._is_remote or None,
                compression=None,
                max_size=None,
                open_timeout=_CONNECT_TIMEOUT_SECONDS,
                ping_interval=_PING_INTERVAL_SECONDS,
                close_timeout=1,
            ) as socket,
        ):
            yield socket

    def close(self) -> None:
        self._http.close()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except InvalidStatus as error:
            response = error.response
            raise self._build_error(response.status_code, bytes(response.body)) from None
        except (httpx.TransportError, WebSocketException, OSError) as error:
            close = error.rcvd if isinstance(error, ConnectionClosed) else None
            if close and close.code == _STREAM_ENDED_CLOSE_CODE:
                raise NotFoundError(close.reason) from None
            raise UnavailableError(
                f"no connection to {self.url} ({error}); "
                "check the address, and that `eitflow serve` runs there"
            ) from None

    def _decode_response(self, response: httpx.Response) -> Any:
        if response.status_code == httpx.codes.NO_CONTENT:
            return None
        if response.is_success and response.headers.get("Content-Type") == MSGPACK:
            return from_msgpack(response.content)
        raise self._build_error(response.status_code, response.content)

    def _build_error(self, status: int, body: bytes) -> EitflowError:
        try:
            detail = from_json(body)["detail"]
        except (InputError, KeyError, TypeError):
            detail = f"{self.url} returned status {status} in an unknown format; check the address"
            if status >= httpx.codes.INTERNAL_SERVER_ERROR:  # uvicorn sends one while it stops.
                return UnavailableError(detail)
        return _ERROR_CLASSES.get(status, ServiceError)(detail)


def _parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text if "://" in text else f"http://{text}")
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(f"invalid `url` '{text}'; write it as http://HOST:PORT")
    return url.copy_with(query=None, fragment=None)


def _get_retry_delay(response: httpx.Response) -> float:
    """Return the seconds in the Retry-After header, but at least RETRY_SECONDS."""
    header = response.headers.get("Retry-After", "")
    return max(float(header) if header.isdecimal() else 0, RETRY_SECONDS)
