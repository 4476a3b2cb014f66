"""Access control: rejecting cross-site requests, and requests without the API key."""

from hmac import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from eitflow_service.errors import ApiError, ForbiddenError, UnauthorizedError
from eitflow_service.gateway.gateway import Gateway
from eitflow_service.gateway.serialization import build_error_response
from eitflow_service.settings import is_loopback

SUBPROTOCOL = "eitflow"
DOCS_ASSETS_PATH = "/docs-assets"
_PUBLIC_PATHS = {"/", "/docs", "/openapi.json", "/healthz", "/readyz"}
_MONITORING_PATHS = {"/healthz", "/readyz", "/metrics"}
_PUBLIC_PREFIXES = ("/viewer/", f"{DOCS_ASSETS_PATH}/")


def is_public_path(path: str) -> bool:
    """Return whether `path` exposes no data, and so requires no API key."""
    return path in _PUBLIC_PATHS or path.startswith(_PUBLIC_PREFIXES)


class AccessControlMiddleware:
    def __init__(self, app: ASGIApp, gateway: Gateway) -> None:
        settings = gateway.settings
        self._app = app
        self._gateway = gateway
        self._api_key = settings.api_key
        self._allowed_hosts = set(settings.allowed_hosts.lower().replace(",", " ").split())
        # Other addresses require the API key, which already defeats DNS rebinding.
        self._should_check_host = is_loopback(settings.host) or bool(self._allowed_hosts)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, app = Headers(scope=scope), self._app
        try:
            # Monitors use internal host names. The key protects /metrics under any name.
            is_monitoring = self._api_key is not None and scope["path"] in _MONITORING_PATHS
            if "origin" in headers or not is_monitoring:
                self._check_host_and_origin(headers.get("host", "localhost"), headers.get("origin"))
            if self._api_key is not None and not is_public_path(scope["path"]):
                _check_api_key(self._api_key, headers, scope.get("subprotocols", []))
        except ApiError as error:
            app = build_error_response(self._gateway.record_rejection(error))
        await app(scope, receive, send)

    def _check_host_and_origin(self, host: str, origin: str | None) -> None:
        name = _parse_hostname(f"//{host}")
        if self._should_check_host and not (is_loopback(name) or name in self._allowed_hosts):
            raise ForbiddenError(
                f"host '{name[:64]}' is not allowed; "
                "use localhost, or add the name to --allowed-hosts"
            )
        if origin is None or origin.partition("://")[2].lower() == host.lower():
            return
        if _parse_hostname(origin) not in self._allowed_hosts:
            raise ForbiddenError(
                "cross-origin requests are not allowed; use the service's own viewer, "
                "or add your proxy's name to --allowed-hosts"
            )


def _parse_hostname(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _check_api_key(key: str, headers: Headers, subprotocols: list[str]) -> None:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    candidates = [
        (token if scheme.lower() == "bearer" else "", key),
        (headers.get("x-api-key", ""), key),
        # Browsers cannot set websocket headers, and proxies would log a key in the URL.
        *((subprotocol, f"key.{key.encode().hex()}") for subprotocol in subprotocols),
    ]
    if not any(compare_digest(given.encode(), expected.encode()) for given, expected in candidates):
        raise UnauthorizedError(
            "the API key is missing or incorrect; send it as 'Authorization: Bearer KEY'"
        )
