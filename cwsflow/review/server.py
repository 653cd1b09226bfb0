"""Starts uvicorn for the review page."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

from ..model.errors import InputError


@contextmanager
def open_listener(host: str, port: int) -> Iterator[socket.socket]:
    """Listen before the server starts, so that its address can be printed."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, UnicodeError) as error:
        reason = f"cannot listen on port {port} of {host!r} ({error}): change --port or --host"
        raise InputError(reason) from error
    with listener:
        # Connections inherit this. Without it, each response waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener


def create_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app, lifespan="off", ws="none", log_level="warning", timeout_graceful_shutdown=5
    )
    return uvicorn.Server(config)
