"""The workspace's Prefect server, MLflow UI and review page, by default on loopback."""

import os
import secrets
import socket
import sys
import threading
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock

from ...conf.workspace import Workspace
from ...model.errors import InputError
from ...model.files.access import path_exists
from .environment import START_TIMEOUT_SECONDS, pause_garbage_collection
from .prefect_adapter import flush_background_workers
from .processes import supervise_server

_HOST = "127.0.0.1"
_REVIEW_PORT = 4300
_POLL_INTERVAL_SECONDS = 0.05
_REQUEST_TIMEOUT_SECONDS = 10
FailureCallback = Callable[[str], object]


def ensure_password_file(workspace: Workspace) -> Path:
    """Return the path of the servers' USER:PASSWORD file, and create it if it is missing."""
    path = workspace.root / "prefect" / "password"
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with FileLock(workspace.get_lock_path("password")):
        if not path_exists(path) or not path.stat().st_size:
            path.touch(mode=0o600)
            path.write_text(f"admin:{secrets.token_urlsafe(24)}\n")
    return path


@contextmanager
def open_prefect_server(
    workspace: Workspace,
    ui_port: int | None = None,
    on_starting: Callable[[], object] = lambda: None,
    on_failure: FailureCallback = lambda message: None,
) -> Iterator[str]:
    """Configure the Prefect client for a server, and yield that server's address.

    The server is the one at PREFECT_API_URL, else the one that `cwsflow up` runs for this
    workspace, else a new one that runs for the duration of this block. `on_starting` is called
    while a new server starts, and `on_failure` is called with a message if that server stops.
    """
    if api_url := os.environ.get("PREFECT_API_URL"):
        if not _is_reachable(f"{api_url.rstrip('/')}/health"):
            raise InputError(f"no Prefect server responds at PREFECT_API_URL={api_url}")
        yield api_url.rstrip("/").removesuffix("/api")
        return
    prefect_home = workspace.root / "prefect"
    password = ensure_password_file(workspace).read_text().strip()
    os.environ["PREFECT_HOME"] = str(prefect_home)
    address_path = prefect_home / "address"
    with ExitStack() as stack:
        address = (
            address_path.read_text()
            if path_exists(address_path) and is_service_running(workspace)
            else None
        )
        if address is None or ui_port is not None:
            port = _find_free_port(ui_port or 0, "--port")
            address = f"http://{_HOST}:{port}"
            environment = os.environ | {
                "PREFECT_API_URL": f"{address}/api",
                "PREFECT_SERVER_API_AUTH_STRING": password,
                "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": f"{address},http://localhost:{port}",
                "PREFECT_SERVER_UI_ENABLED": str(ui_port is not None),
                "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
                "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(prefect_home / "ui"),
                "PREFECT_SERVER_SERVICES_SCHEDULER_ENABLED": str(ui_port is not None),
                "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",  # slow, and no flow uses one
            }
            command = ["cwsflow.tasks.runtime.prefect_app", _HOST, str(port)]
            # Two servers must not migrate one database at once.
            with FileLock(workspace.get_lock_path("prefect-start")):
                server = _start_server("Prefect", workspace, command, environment, on_failure)
                wait_until_ready = stack.enter_context(server)
                # This import is slow, so it overlaps with the server's start.
                with pause_garbage_collection():
                    import prefect.flow_engine  # noqa: F401

                on_starting()
                wait_until_ready(f"{address}/api/health")
            if ui_port is not None:
                address_path.write_text(address)
                stack.callback(address_path.unlink, missing_ok=True)
        from prefect.settings import PREFECT_API_AUTH_STRING, PREFECT_API_URL, temporary_settings

        with temporary_settings(
            {PREFECT_API_URL: f"{address}/api", PREFECT_API_AUTH_STRING: password}
        ):
            try:
                yield address
            finally:
                flush_background_workers()


@contextmanager
def open_mlflow_ui(
    workspace: Workspace, port: int, on_failure: FailureCallback = lambda message: None
) -> Iterator[str]:
    """Yield the address of MLflow's UI.

    If MLFLOW_TRACKING_URI is not an HTTP server, a server runs on `port` for the duration of this
    block, with the same password as Prefect.
    """
    if workspace.tracking_uri.startswith("http"):
        yield workspace.tracking_uri
        return
    port = _find_free_port(port, "--mlflow-port")
    command = ["cwsflow.tasks.registry.mlflow_app", f"--host={_HOST}", f"--port={port}"]
    command += [f"--backend-store-uri={workspace.tracking_uri}"]
    command += [f"--default-artifact-root={workspace.root / 'models'}"]
    user, _, password = ensure_password_file(workspace).read_text().strip().partition(":")
    credentials = {"MLFLOW_TRACKING_USERNAME": user, "MLFLOW_TRACKING_PASSWORD": password}
    with _start_server(
        "MLflow", workspace, command, os.environ | credentials, on_failure
    ) as wait_until_ready:
        wait_until_ready(f"http://{_HOST}:{port}/health")
        yield f"http://{_HOST}:{port}"


@contextmanager
def start_review_page(
    workspace: Workspace,
    host: str,
    port: int | None,
    overrides: Sequence[str],
    on_failure: FailureCallback,
) -> Iterator[tuple[str, Callable[[], None]]]:
    """Run `cwsflow review`. Yield its address, and a function that waits until it responds."""
    port = select_review_port() if port is None else _find_free_port(port, "--review-port")
    command = ["cwsflow", "review", "--on-demand", f"--workspace={workspace.root}"]
    command += [f"--host={host}", f"--port={port}", *(f"--set={item}" for item in overrides)]
    url = format_url(host, port)
    with _start_server("review", workspace, command, dict(os.environ), on_failure) as wait:
        yield url, partial(wait, f"{url}/health")


def select_review_port() -> int:
    """Return the default port, or any free one if another user or command has taken it."""
    try:
        return _find_free_port(_REVIEW_PORT, "--port")
    except InputError:
        return _find_free_port(0, "--port")


def format_url(host: str, port: int) -> str:
    """Return the URL at which this machine reaches a server that listens on `host`."""
    host = {"0.0.0.0": _HOST, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_prefect_local() -> bool:
    return not os.environ.get("PREFECT_API_URL")


def is_service_running(workspace: Workspace) -> bool:
    """Return whether `cwsflow up` is serving this workspace."""
    try:
        with FileLock(workspace.get_lock_path("up"), timeout=0):
            return False
    except TimeoutError:
        return True


@contextmanager
def _start_server(
    name: str,
    workspace: Workspace,
    command: list[str],
    environment: dict[str, str],
    on_failure: FailureCallback,
) -> Iterator[Callable[[str], None]]:
    """Run `python -m COMMAND`, and yield a function that waits until a given URL responds."""
    log_path, exit_event = workspace.root / "logs" / f"{name.lower()}-server.log", threading.Event()

    def on_exit() -> None:
        exit_event.set()
        on_failure(f"the {name} server has stopped: see {log_path}")

    def wait_until_ready(url: str) -> None:
        deadline = time.monotonic() + START_TIMEOUT_SECONDS
        while not _is_reachable(url, is_local=True):
            if exit_event.wait(_POLL_INTERVAL_SECONDS) or time.monotonic() > deadline:
                raise InputError(f"the {name} server did not start: see {log_path}")

    with supervise_server([sys.executable, "-P", "-m", *command], environment, log_path, on_exit):
        yield wait_until_ready


def _find_free_port(port: int, option: str) -> int:
    """Return `port` if it is free, or any free port if it is 0. The error names `option`."""
    try:
        with socket.create_server((_HOST, port)) as probe:
            return probe.getsockname()[1]
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port} ({error}): change {option}") from error


def _is_reachable(url: str, is_local: bool = False) -> bool:
    proxies: dict[str, str] | None = {} if is_local or f"//{_HOST}:" in url else None
    try:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies))
        with opener.open(url, timeout=_REQUEST_TIMEOUT_SECONDS):
            return True
    except (OSError, ValueError):
        return False
