"""The process that serves Prefect on a workspace's SQLite database."""

import os
import sys
from contextvars import ContextVar

import uvicorn
from sqlalchemy import Engine, event
from sqlalchemy.exc import OperationalError
from starlette.responses import JSONResponse
from starlette.status import HTTP_507_INSUFFICIENT_STORAGE
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .environment import pause_garbage_collection
from .prefect_adapter import create_server_app
from .prefect_database import prepare_database

_is_retry = ContextVar("is_retry", default=False)
_SHUTDOWN_TIMEOUT_SECONDS = 3


def _begin_immediate_on_retry(
    connection: object, cursor: object, statement: str, parameters: object, *_: object
) -> tuple[str, object]:
    """Make a retried request acquire the write lock first, so that it cannot conflict again."""
    is_immediate = _is_retry.get() and statement == "BEGIN DEFERRED"
    return "BEGIN IMMEDIATE" if is_immediate else statement, parameters


def create_sqlite_retry_middleware(app: ASGIApp) -> ASGIApp:
    """Retry a request once after a write conflict, and report any other database error.

    SQLite immediately fails a transaction that reads and then writes, if another write occurred in
    between. Prefect then responds with 503, which its Python client retries but its UI does not.
    """

    async def call_with_retry(scope: Scope, receive: Receive, send: Send) -> None:
        received_messages: list[Message] = []
        replay_queue: list[Message] = []
        has_responded = False

        async def receive_with_replay() -> Message:
            if replay_queue:
                return replay_queue.pop(0)
            received_messages.append(await receive())
            return received_messages[-1]

        async def send_response(message: Message) -> None:
            nonlocal has_responded
            has_responded = True
            await send(message)

        for is_retry in (False, True):
            replay_queue[:] = received_messages
            token = _is_retry.set(is_retry)
            try:
                await app(dict(scope), receive_with_replay, send_response)
                return
            except OperationalError as error:
                is_busy = "locked" in str(error.orig)
                if has_responded or (is_busy and is_retry) or scope["type"] != "http":
                    raise
                if not is_busy:
                    detail = f"Prefect cannot use its database: {error.orig}"
                    await JSONResponse({"detail": detail}, HTTP_507_INSUFFICIENT_STORAGE)(
                        scope, receive, send
                    )
                    return
            finally:
                _is_retry.reset(token)

    return call_with_retry


def run_server(host: str, port: str) -> None:
    os.environ["PREFECT_SERVER_DATABASE_MIGRATE_ON_START"] = "false"  # `prepare_database` does it
    with pause_garbage_collection():
        app = create_server_app(create_sqlite_retry_middleware)
        prepare_database()
    event.listen(Engine, "before_cursor_execute", _begin_immediate_on_retry, retval=True)
    uvicorn.run(
        app,
        host=host,
        port=int(port),
        access_log=False,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )


if __name__ == "__main__":
    run_server(*sys.argv[1:])
