"""uvicorn's HTTP protocol, with deadlines for each request and a limit on connections.

uvicorn's only timeout covers the time between two requests. Its `limit_concurrency` closes no idle
connection, and answers 503 on every route, including `/health`.
"""

import asyncio
import json
import math
from collections import OrderedDict
from http import HTTPStatus
from time import monotonic
from typing import Any, ClassVar

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from . import metrics
from .limits import compute_limits

HEADER_TIMEOUT_SECONDS = 10.0
BODY_TIMEOUT_SECONDS = 20.0
_MIN_BODY_BYTES_PER_SECOND = 1 << 15  # this many bytes extend the body's deadline by a second
_MAX_HEADER_BYTES = 1 << 16


class DeadlineProtocol(HttpToolsProtocol):
    """Closes a connection whose client stalls, or that has waited longest at the limit."""

    # The connections that wait for their client to send or to read, in the order of their wait.
    _waiting: ClassVar[OrderedDict[DeadlineProtocol, None]] = OrderedDict()

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._client_deadline = math.inf
        self._header_byte_count: int | None = None  # None unless a request's head is incomplete

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait_for_client(HEADER_TIMEOUT_SECONDS)
        self._check_deadline()
        if len(self.connections) > compute_limits().connection_count:
            next(iter(self._waiting))._abort("limit", HTTPStatus.SERVICE_UNAVAILABLE)

    def connection_lost(self, exc: Exception | None) -> None:
        self._waiting.pop(self, None)
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        previous_scope = self.scope
        super().data_received(data)
        # The chunk in which a request begins may also contain the previous request's body.
        if self._header_byte_count is not None and self.scope is previous_scope:
            self._header_byte_count += len(data)
            if self._header_byte_count > _MAX_HEADER_BYTES:
                self._abort("header_size", HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._header_byte_count = 0
        self._wait_for_client(HEADER_TIMEOUT_SECONDS)

    def on_headers_complete(self) -> None:
        self._header_byte_count = None
        self._client_deadline = monotonic() + BODY_TIMEOUT_SECONDS
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        if not self.cycle.response_complete:
            self._client_deadline = min(
                self._client_deadline + len(body) / _MIN_BODY_BYTES_PER_SECOND,
                monotonic() + BODY_TIMEOUT_SECONDS,
            )
        super().on_body(body)

    def on_message_complete(self) -> None:
        if self.cycle.response_complete or self.flow.write_paused:
            self._wait_for_client(self.timeout_keep_alive)
        else:
            self._client_deadline = math.inf
            self._waiting.pop(self, None)
        super().on_message_complete()

    def on_response_complete(self) -> None:
        # This also bounds the time to read the response, for which `transport.close` would wait.
        self._wait_for_client(self.timeout_keep_alive)
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._wait_for_client(self.timeout_keep_alive)
        super().pause_writing()

    def _wait_for_client(self, timeout_seconds: float) -> None:
        self._client_deadline = monotonic() + timeout_seconds
        self._waiting[self] = None
        self._waiting.move_to_end(self)

    def _check_deadline(self) -> None:
        """One timer serves all requests: no new deadline is nearer than HEADER_TIMEOUT_SECONDS."""
        if (remaining_seconds := self._client_deadline - monotonic()) > 0:
            delay = min(remaining_seconds, HEADER_TIMEOUT_SECONDS)
            self._timer = self.loop.call_later(delay, self._check_deadline)
        elif self._is_receiving_request() or self.transport.get_write_buffer_size():
            self._abort("timeout", HTTPStatus.REQUEST_TIMEOUT)
        else:
            self.transport.abort()

    def _is_receiving_request(self) -> bool:
        if self.cycle is None or self.cycle.response_complete:
            return self._header_byte_count is not None
        return self.cycle.more_body and not self.cycle.response_started

    def _abort(self, reason: str, status: HTTPStatus) -> None:
        """Close the connection now. An incomplete request is answered with `status`."""
        self._waiting.pop(self, None)
        if self._is_receiving_request() and not self.transport.is_closing():
            body = json.dumps({"detail": status.phrase})
            headers = f"content-type: application/json\r\ncontent-length: {len(body)}"
            head = f"HTTP/1.1 {status.value} {status.phrase}\r\n{headers}\r\nconnection: close"
            self.transport.write(f"{head}\r\n\r\n{body}".encode())
        self.transport.abort()
        metrics.DROPPED_CONNECTIONS.labels(reason).inc()
        self.logger.warning(f"Dropped a connection (reason: {reason}).")
