"""Every use of Prefect's private API.

`tests/tasks/runtime/test_prefect_adapter.py` fails if that API changes.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from unittest.mock import patch

from .scratch import get_process_scratch_directory

if TYPE_CHECKING:
    from fastapi import FastAPI
    from prefect.runner import Runner
    from starlette.types import ASGIApp, Receive, Scope, Send

_FLUSH_TIMEOUT_SECONDS = 10


def flush_background_workers() -> None:
    """Send the queued logs and task states, which would be lost if the server stopped first."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    APILogWorker.drain_all(timeout=_FLUSH_TIMEOUT_SECONDS)
    EventsWorker.drain_all(timeout=_FLUSH_TIMEOUT_SECONDS)


def create_runner(name: str, **options: Any) -> "Runner":
    """Return a `Runner` with private storage.

    The default is TMPDIR/runner_storage, which only the first user of a machine can write to.
    """
    from prefect.runner import Runner

    runner = Runner(name, **options)
    runner._tmp_dir = Path(get_process_scratch_directory(), "runner_storage", runner._tmp_dir.name)
    return runner


def get_sqlite_path() -> Path | None:
    """Return the server's database file, or None if its database is not a SQLite file."""
    from prefect.settings import PREFECT_SERVER_DATABASE_CONNECTION_URL
    from sqlalchemy import make_url

    url = make_url(PREFECT_SERVER_DATABASE_CONNECTION_URL.value())
    is_file = url.get_backend_name() == "sqlite" and not url.query and url.database != ":memory:"
    return Path(url.database) if is_file and url.database else None


async def migrate_database() -> None:
    """Apply Prefect's pending migrations."""
    from prefect.server.database import provide_database_interface

    database = provide_database_interface()
    await database.create_db()
    await (await database.engine()).dispose()


def create_server_app(*api_middleware: Callable[["ASGIApp"], "ASGIApp"]) -> "FastAPI":
    """Return Prefect's server, with each API route built at the first request for its path.

    A flow uses about a dozen of nearly 200 routes, and building them all delays every command.
    `api_middleware` runs inside Prefect's handler of unexpected errors.
    """
    from prefect.server.utilities.server import PrefectRouter

    routes = _DeferredRoutes(PrefectRouter.add_api_route)
    with patch.object(PrefectRouter, "add_api_route", lambda *a, **k: routes.defer(*a, **k)):
        from prefect.server.api import server

    app = server.create_app()
    # Automations call the API in this process, and must get the app that has the middleware.
    server.create_app = lambda *_, **__: app
    for middleware in (*api_middleware, routes.create_middleware):
        app.api_app.add_middleware(middleware)  # type: ignore[attr-defined]
    return app


class _RouteDefinition(NamedTuple):
    pattern: re.Pattern[str]
    router: Any
    arguments: tuple[Any, ...]
    options: dict[str, Any]


class _DeferredRoutes:
    """Calls of `add_api_route`, recorded at import and made when a request needs them."""

    def __init__(self, add_route: Callable[..., None]) -> None:
        self._add_route = add_route
        self._pending: dict[int, _RouteDefinition] = {}  # by order of definition
        self._order_by_route_id: dict[int, int] = {}

    def defer(self, router: Any, path: str, *arguments: Any, **options: Any) -> None:
        from starlette.routing import compile_path

        pattern = compile_path((router.prefix + path).rstrip("/") or "/")[0]
        definition = _RouteDefinition(pattern, router, (path, *arguments), options)
        self._pending[len(self._pending)] = definition

    def create_middleware(self, app: "ASGIApp") -> "ASGIApp":
        async def build_routes_and_call(scope: "Scope", receive: "Receive", send: "Send") -> None:
            if scope["type"] == "http":
                self._build(scope["path"].removeprefix(scope.get("root_path", "")))
            await app(scope, receive, send)

        return build_routes_and_call

    def _build(self, path: str) -> None:
        for order, (pattern, router, arguments, options) in list(self._pending.items()):
            if path == "/openapi.json" or pattern.match(path.rstrip("/") or "/"):
                del self._pending[order]
                self._add_route(router, *arguments, **options)
                # The first route that matches a request serves it, so the order must be Prefect's.
                self._order_by_route_id[id(router.routes[-1])] = order
                router.routes.sort(key=lambda route: self._order_by_route_id.get(id(route), -1))
