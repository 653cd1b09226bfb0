"""HTTP basic authentication for the servers that have no login of their own."""

import base64
import hmac

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send


def require_basic_auth(app: ASGIApp, credentials: str, message: str) -> ASGIApp:
    """Wrap `app` to require `credentials` (`user:password`), except for the health check.

    `message` is the body of the response with the status 401.
    """
    expected_header = b"Basic " + base64.b64encode(credentials.encode())
    refusal = PlainTextResponse(message, 401, {"WWW-Authenticate": 'Basic realm="cwsflow"'})

    async def authenticate_request(scope: Scope, receive: Receive, send: Send) -> None:
        actual_header = Headers(scope=scope).get("authorization", "").encode()
        is_health_check = (scope.get("method"), scope["path"]) == ("GET", "/health")
        is_allowed = is_health_check or hmac.compare_digest(actual_header, expected_header)
        await (app if is_allowed else refusal)(scope, receive, send)

    return authenticate_request
