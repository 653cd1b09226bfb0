"""Starts uvicorn and its workers, which share state through a temporary directory."""

import ipaddress
import multiprocessing
import os
import pickle
import signal
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import TYPE_CHECKING

import uvicorn
from uvicorn.config import STARTUP_FAILURE

from ..model.errors import InputError
from ..model.threads import count_usable_cores
from .dictionary import DictionaryWatcher, SharedDictionary
from .logs import limit_repeated_warnings
from .settings import TOKEN_VARIABLE, ServeSettings

if TYPE_CHECKING:
    from fastapi import FastAPI

_DIRECTORY_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_SETTINGS_FILENAME = "settings.pickle"
_LAST_GOOD_FILENAME = "last_good.json"
_FAILURE_FILENAME = "failure.txt"


def run_server(
    settings: ServeSettings,
    host: str,
    port: int,
    workers: int,
    dictionaries: Sequence[str],
    dictionary_encoding: str | None,
) -> None:
    if not _read_token() and not _is_loopback(host):
        raise InputError(
            f"to listen on {host}, which other machines can reach, set {TOKEN_VARIABLE} to a secret"
        )
    if workers > 1:  # by default, torch would use all cores in every worker
        os.environ.setdefault("OMP_NUM_THREADS", str(max(1, count_usable_cores() // workers)))
    # A pooled connection would keep reading the old database after a workspace is restored.
    os.environ.setdefault("MLFLOW_SQLALCHEMYSTORE_POOLCLASS", "NullPool")
    # uvicorn raises the signal again after it stops. Exit normally, so the directory is removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with TemporaryDirectory(prefix="cwsflow-serve-", ignore_cleanup_errors=True) as directory:
        os.environ[_DIRECTORY_VARIABLE] = directory
        Path(directory, _SETTINGS_FILENAME).write_bytes(pickle.dumps(settings))
        shared_dictionary = SharedDictionary(Path(directory))
        watcher = DictionaryWatcher(dictionaries, dictionary_encoding, shared_dictionary)
        if dictionaries:
            Thread(target=watcher.watch_files, daemon=True).start()
        try:
            run_uvicorn(f"{__name__}:start_worker", host, port, workers)
        finally:
            if (failure_path := Path(directory, _FAILURE_FILENAME)).exists():
                raise InputError(failure_path.read_text("utf-8"))


def run_uvicorn(factory: str, host: str, port: int, workers: int) -> None:
    uvicorn.run(
        factory,
        factory=True,
        host=host,
        port=port,
        workers=workers,
        http=f"{__package__}.protocol:DeadlineProtocol",
        ws="none",
        loop=f"{__package__}.limits:LimitedAcceptLoop",
        access_log=False,
        timeout_keep_alive=75,  # longer than load balancers keep an idle connection
        timeout_graceful_shutdown=20,
        timeout_worker_healthcheck=60,  # a busy machine can take that long to start a worker
    )


def start_worker() -> FastAPI:
    # These imports are deferred, because prometheus_client reads _DIRECTORY_VARIABLE at import.
    from .app import create_app
    from .champion import ChampionWatcher

    limit_repeated_warnings()
    Thread(target=_exit_with_parent, daemon=True).start()
    directory = Path(os.environ[_DIRECTORY_VARIABLE])
    settings = pickle.loads((directory / _SETTINGS_FILENAME).read_bytes())
    try:
        champion = ChampionWatcher(
            settings, directory / _LAST_GOOD_FILENAME, SharedDictionary(directory)
        )
    except (InputError, OSError) as error:
        if (
            directory / _LAST_GOOD_FILENAME
        ).exists():  # other workers are serving, and uvicorn restarts this one
            sys.exit(f"error: {error}")
        (directory / _FAILURE_FILENAME).write_text(str(error), "utf-8", "replace")
        if multiprocessing.parent_process():
            # After a slow exit, uvicorn would wait for its health check to time out.
            os._exit(STARTUP_FAILURE)
        sys.exit(STARTUP_FAILURE)
    champion.start_polling()
    return create_app(champion, settings.max_bytes, _read_token(), directory)


def _exit_with_parent() -> None:
    """Terminate this worker when its parent exits, so that no orphan keeps the port open."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _read_token() -> str:
    return os.environ.get(TOKEN_VARIABLE, "").strip()


def _is_loopback(host: str) -> bool:
    try:
        addresses = socket.getaddrinfo(host, None)
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot listen on {host!r}: {error}") from error
    return all(ipaddress.ip_address(address[0]).is_loopback for *_, address in addresses)
