"""The gateway as an ASGI application."""

import mimetypes
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError, WebSocketRequestValidationError
from fastapi.requests import HTTPConnection
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from eitflow import EitflowError, InputError
from eitflow_service.errors import INVALID_INPUT_CODE, NOT_FOUND_CODE, ApiError, ErrorDetails
from eitflow_service.gateway import openapi
from eitflow_service.gateway.access_control import DOCS_ASSETS_PATH, AccessControlMiddleware
from eitflow_service.gateway.gateway import Gateway, get_gateway
from eitflow_service.gateway.routes import (
    catalog,
    eit,
    probes,
    problems,
    recordings,
    streams,
    websockets,
)
from eitflow_service.gateway.serialization import build_error_response

VIEWER_DIRECTORY = Path(__file__).parents[1] / "viewer"
# Without revalidation, a browser could mix modules of two releases after an upgrade.
_REVALIDATE_HEADERS = {"Cache-Control": "no-cache"}
# Windows takes these from its registry, and a browser refuses a module of type text/plain.
_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HANDLED_EXCEPTIONS = (
    EitflowError,
    RequestValidationError,
    WebSocketRequestValidationError,
    HTTPException,
    ClientDisconnect,
    Exception,
)

DESCRIPTION = """Real-time Bayesian imaging for electrical impedance tomography.

Every route also accepts msgpack (`Content-Type: application/msgpack`) and returns it (`Accept`).

A stream has two websockets, which OpenAPI cannot describe: `/v1/streams/{id}/frames` receives
frames and acknowledges each, and `/v1/streams/{id}/results?after=SEQ&format=json` sends one message
per frame, in order."""


def create_app(gateway: Gateway) -> FastAPI:
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app = FastAPIOffline(
        title="eitflow",
        version=version("eitflow"),
        description=DESCRIPTION,
        redoc_url=None,
        static_url=DOCS_ASSETS_PATH,
        swagger_ui_parameters={"validatorUrl": None},  # By default it calls swagger.io.
        redirect_slashes=False,
        # A route's name is its operation id, which generated clients depend on.
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.gateway = gateway
    for routes in (eit, streams, websockets, recordings, catalog, probes):
        app.include_router(routes.router)
    app.include_router(problems.create_router(gateway.catalog))
    app.add_api_route("/", _serve_viewer, include_in_schema=False)
    app.mount("/viewer", _ViewerFiles(directory=VIEWER_DIRECTORY))
    app.add_middleware(AccessControlMiddleware, gateway=gateway)
    for error_class in _HANDLED_EXCEPTIONS:
        app.add_exception_handler(error_class, _handle_exception)
    openapi.extend_schema(app)
    return app


class _ViewerFiles(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_REVALIDATE_HEADERS)
        return response


async def _serve_viewer() -> Response:
    no_framing_headers = {"Content-Security-Policy": "frame-ancestors 'none'"}
    return FileResponse(
        VIEWER_DIRECTORY / "index.html", headers=no_framing_headers | _REVALIDATE_HEADERS
    )


async def _handle_exception(connection: HTTPConnection, error: Exception) -> Response:
    match error:
        case HTTPException():
            return _build_routing_error_response(error)
        case RequestValidationError() | WebSocketRequestValidationError():
            # FastAPI validates only stream ids; the routes parse everything else themselves.
            rejection: EitflowError = InputError(
                "a stream id must have 1 to 64 letters, digits, dots, dashes or underscores, "
                "and start with a letter or digit"
            )
        case ClientDisconnect():
            rejection = InputError("the connection closed before the body ended")
        case EitflowError():
            rejection = error
        case _:
            rejection = ApiError("internal gateway error; see the gateway's log")
    return build_error_response(get_gateway(connection).record_rejection(rejection))


def _build_routing_error_response(error: HTTPException) -> Response:
    code = NOT_FOUND_CODE if error.status_code == 404 else INVALID_INPUT_CODE
    detail = f"{error.detail.lower()}; /docs lists the routes and their methods"
    response = build_error_response(ErrorDetails(error.status_code, code, detail))
    response.headers.update(error.headers or {})
    return response
