"""The checks that every request passes, and the headers that every response has."""

import ipaddress
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 1 << 16
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def guard_requests(app: ASGIApp, host: str) -> ASGIApp:
    """Wrap `app` to refuse the requests that another site can make a browser send.

    A browser adds the saved password to such requests. `host` is the address that was bound.
    """
    host_names = {"localhost", host.lower(), socket.gethostname().lower()}

    async def check_request(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        await (_find_refusal(scope, host_names) or app)(scope, receive, send_with_headers)

    return check_request


def _find_refusal(scope: Scope, host_names: set[str]) -> JSONResponse | None:
    headers = Headers(scope=scope)
    if not _is_own_host(host := headers.get("host", ""), host_names):
        message = "the Host header must be localhost, an IP address or this machine's name"
        return JSONResponse({"error": message}, 403)
    if scope["method"] in ("GET", "HEAD"):
        return None
    # A browser sends Sec-Fetch-Site only to loopback and over HTTPS, and Origin everywhere.
    is_same_origin = (
        headers["sec-fetch-site"] == "same-origin"
        if "sec-fetch-site" in headers
        else headers.get("origin", f"http://{host}") == f"http://{host}"
    )
    if not (is_same_origin and headers.get("content-type", "").startswith("application/json")):
        return JSONResponse({"error": "only JSON requests from this page are accepted"}, 403)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
        message = f"the body must have a Content-Length of at most {MAX_BODY_BYTES:,} bytes"
        return JSONResponse({"error": message}, 413)
    return None


def _is_own_host(host: str, host_names: set[str]) -> bool:
    """Return false for a foreign name, which another site may have pointed at this address."""
    with suppress(ValueError):
        name = urlsplit(f"//{host}").hostname or ""
        return name in host_names or bool(ipaddress.ip_address(name))
    return False
