"""The service's routes as methods."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any, Self, Unpack
from urllib.parse import quote
from weakref import WeakSet

from numpy.typing import ArrayLike

from eitflow.client.events import Event
from eitflow.client.stream import Stream
from eitflow.client.subscription import iter_stream_events
from eitflow.client.transport import Transport
from eitflow.runtime.arrays import Array
from eitflow.runtime.errors import InputError
from eitflow.runtime.validation import parse_model
from eitflow.schemas.options import (
    ImagingOptions,
    ImagingRefineOptions,
    ProblemOptions,
    ProblemRefineOptions,
)
from eitflow.schemas.problem_requests import ProblemRefineRequest, ProblemRequest
from eitflow.schemas.problem_results import ProblemResult
from eitflow.schemas.requests import PosteriorRequest, RefineRequest, Sampling, Setup
from eitflow.schemas.results import Result


class Client:
    """A thread-safe client of the service at `url`.

    `api_key` defaults to the environment variable EITFLOW_API_KEY. A call raises UnavailableError
    after it has retried a busy service, or waited for a stream's next event, for `timeout` seconds.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        *,
        api_key: str | None = None,
        timeout: float = 60,
    ) -> None:
        self._transport = Transport(url, api_key or os.environ.get("EITFLOW_API_KEY"))
        self._timeout = timeout
        self._streams: WeakSet[Stream] = WeakSet()

    def __repr__(self) -> str:
        return f"<Client {self.url}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def url(self) -> str:
        return str(self._transport.url).rstrip("/")

    def models(self) -> list[dict[str, Any]]:
        """List the models that the service has loaded."""
        return list(self._request("GET", "v1/models")["models"])

    def rigs(self) -> list[dict[str, Any]]:
        """List the preset rigs."""
        return list(self._request("GET", "v1/rigs")["rigs"])

    def streams(self) -> list[dict[str, Any]]:
        """List the state of each stream on the service."""
        return list(self._request("GET", "v1/streams")["streams"])

    def posterior(
        self, model: str, voltages: ArrayLike, **options: Unpack[ImagingOptions]
    ) -> Result:
        """Image the frame `voltages` (reading,) with the EIT model named `model`."""
        body = _build_body(PosteriorRequest, {"voltages": voltages, **options})
        response = self._request("POST", f"v1/eit/{_quote_name(model)}/posterior", body)
        return Result.model_validate(response)

    def refine(
        self, model: str, voltages: ArrayLike, **options: Unpack[ImagingRefineOptions]
    ) -> Result:
        """Image `voltages` (reading,) with `model`, and correct the posterior by MCMC."""
        body = _build_body(RefineRequest, {"voltages": voltages, **options})
        response = self._request("POST", f"v1/eit/{_quote_name(model)}/refine", body)
        return Result.model_validate(response)

    def problem_posterior(
        self, name: str, observation: ArrayLike, **options: Unpack[ProblemOptions]
    ) -> ProblemResult:
        """Sample the posterior of the non-EIT inverse problem `name`, given `observation`."""
        body = _build_body(ProblemRequest, {"observation": observation, **options})
        response = self._request("POST", f"v1/problems/{_quote_name(name)}/posterior", body)
        return ProblemResult.model_validate(response)

    def problem_refine(
        self, name: str, observation: ArrayLike, **options: Unpack[ProblemRefineOptions]
    ) -> ProblemResult:
        """Sample the posterior of problem `name` given `observation`, and correct it by MCMC."""
        body = _build_body(ProblemRefineRequest, {"observation": observation, **options})
        response = self._request("POST", f"v1/problems/{_quote_name(name)}/refine", body)
        return ProblemResult.model_validate(response)

    def stream(
        self,
        name: str,
        model: str,
        *,
        reference_frames: int | None = None,
        on_event: Callable[[Event], object] | None = None,
        **options: Unpack[ImagingOptions],
    ) -> Stream:
        """Start a run on the stream `name` with `model`. Raise ConflictError if it has a producer.

        The mean of this run's first `reference_frames` frames becomes the reference. If `on_event`
        is given, a dedicated thread calls it with each event, which replaces iterating.
        """
        setup = {
            "model": model,
            "reference_frames": reference_frames,
            **_build_body(Setup, options),
        }
        stream = Stream(self._transport, _build_stream_path(name), setup, self._timeout, on_event)
        self._streams.add(stream)
        return stream

    def watch(self, name: str, *, after: int | None = None) -> Iterator[Event]:
        """Yield the events of stream `name` indefinitely, from now or from frame `after` + 1."""
        path = _build_stream_path(name)
        state = self._request("GET", path)
        last_seq = state["next_seq"] - 1 if after is None else after
        return iter_stream_events(self._transport, path, state["uid"], last_seq)

    def get_reference(self, name: str) -> Array | None:
        """Return the current reference of stream `name`, (reading,), or None if it has none."""
        setup = self._request("GET", _build_stream_path(name))["setup"]
        reference: Array | None = setup.get("reference")
        return reference

    def take_reference(
        self, name: str, frames: int = 1, *, reference: ArrayLike | None = None
    ) -> None:
        """Give stream `name` the `reference` (reading,), or else the mean of its next `frames`.

        Frames that this client has already sent keep the old reference.
        """
        body = {"frames": frames}
        if reference is not None:
            body = _build_body(Setup, {"reference": reference})
        for stream in list(self._streams):
            if stream.id == name:
                stream.wait_until_accepted()
        self._request("POST", f"{_build_stream_path(name)}/reference", body)

    def delete_stream(self, name: str) -> None:
        """Delete the stream `name` and its retained results."""
        self._request("DELETE", _build_stream_path(name))

    def close(self) -> None:
        """Close the open streams, which waits for their pending frames, and disconnect."""
        with ExitStack() as stack:
            stack.callback(self._transport.close)
            for stream in self._streams:
                stack.callback(stream.close)

    def _request(self, method: str, path: str, body: Any = None) -> Any:
        return self._transport.request(method, path, body, retry_timeout=self._timeout)


def _build_body(request_class: type[Sampling], fields: Mapping[str, Any]) -> dict[str, Any]:
    """Validate `fields` locally, leaving the defaults to the service."""
    return parse_model(request_class, fields).model_dump(exclude_unset=True)


def _build_stream_path(name: str) -> str:
    return f"v1/streams/{_quote_name(name)}"


def _quote_name(name: str) -> str:
    """Encode `name` as one path segment. Dots are encoded too, so ".." cannot traverse the path."""
    if not name or "/" in name:
        raise InputError(f"'{name}' is not a valid name; use letters, digits, '.', '_' and '-'")
    return quote(name, safe="").replace(".", "%2E")
