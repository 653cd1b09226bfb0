"""The limits on a worker's connections, which follow from its limit on file descriptors."""

import asyncio
import resource
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

_RESERVED_DESCRIPTOR_COUNT = 64  # for the registry, the bundle, the metrics and the libraries
_MAX_CONNECTION_COUNT = 4096
_MAX_ACCEPT_BATCH_SIZE = 64
# asyncio needs this many iterations of its loop to accept a connection and close an excess one.
_ACCEPT_ITERATION_COUNT = 4
_LISTEN_BACKLOG = 2048


class Limits(NamedTuple):
    accept_batch_size: int  # the connections that one iteration of the loop accepts
    connection_count: int
    pending_request_count: int  # requests that wait for the model


@cache
def compute_limits() -> Limits:
    """Raise the soft limit on file descriptors if that is useful, and divide it.

    Pending requests get half of the connections, so a new one always finds an idle one to replace.
    """
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft_limit < (useful_limit := min(2 * _MAX_CONNECTION_COUNT, hard_limit)):
        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (useful_limit, hard_limit))
            soft_limit = useful_limit
    available_count = max(16, soft_limit - _RESERVED_DESCRIPTOR_COUNT)
    batch_size = min(_MAX_ACCEPT_BATCH_SIZE, available_count // 16)
    connection_count = min(
        _MAX_CONNECTION_COUNT, available_count - _ACCEPT_ITERATION_COUNT * batch_size
    )
    return Limits(batch_size, connection_count, connection_count // 2)


class LimitedAcceptLoop(asyncio.SelectorEventLoop):
    """Accepts a burst of connections in small batches, while the rest wait in the kernel."""

    async def create_server(self, *arguments: Any, **options: Any) -> asyncio.Server:
        # asyncio uses `backlog` both as the batch size and as the length of the kernel's queue.
        options["backlog"] = compute_limits().accept_batch_size
        server = await super().create_server(*arguments, **options)
        for listener in server.sockets:
            with listener.dup() as duplicate:
                duplicate.listen(_LISTEN_BACKLOG)
        return server
