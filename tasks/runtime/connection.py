"""Starting a private Ray on loopback, or joining a cluster."""

import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib import import_module
from itertools import count
from urllib.parse import urlsplit

from ...model.errors import InputError
from ...model.threads import count_usable_cores
from .environment import START_TIMEOUT_SECONDS, get_library_defaults, pause_garbage_collection
from .processes import manage_child_processes
from .ray_adapter import MAX_TEMP_DIRECTORY_BYTES, start_local_node
from .retry import retry_with_backoff
from .scratch import SCRATCH_NAME_LENGTH, open_scratch_directory

_CONNECT_TIMEOUT_SECONDS = 5
_MAX_START_ATTEMPT_COUNT = 5
_PRELOADED_WORKER_COUNT = 2  # a small corpus occupies no more workers than this
_SHORT_TEMP_DIRECTORIES = ("/tmp", "/var/tmp", "/dev/shm")
_SYSTEM_CONFIG = {
    # An idle worker has torch imported and a model loaded, which later stages reuse.
    "kill_idle_workers_interval_ms": 0,
    # Only the dashboard reads metrics and events.
    "enable_metrics_collection": False,
    "enable_ray_event": False,
    "task_events_report_interval_ms": 0,
    # On a single machine, a process that is slow to respond is waiting for a core.
    "agent_register_timeout_ms": 1000 * START_TIMEOUT_SECONDS,
    "worker_register_timeout_seconds": START_TIMEOUT_SECONDS,
    "gcs_rpc_server_connect_timeout_s": 60,
    "health_check_timeout_ms": 60_000,
}


def bind_ray_to_loopback() -> None:
    """Set the variables that bind a private Ray to loopback. Ray reads them at import.

    Never call this on a node of a cluster.
    """
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # despite its name, on Linux too
    for library in ("GLOO", "NCCL"):
        os.environ[f"{library}_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"


def check_reachable(address: str) -> None:
    """Raise `InputError` if nothing accepts connections at `address`.

    Ray itself retries for minutes, and starts a new instance if the address is `auto`.
    """
    target = urlsplit(f"//{address}")
    try:
        if not (target.hostname and target.port):
            raise ValueError("expected the head node's host:port")
        socket.create_connection(
            (target.hostname, target.port), timeout=_CONNECT_TIMEOUT_SECONDS
        ).close()
    except (OSError, ValueError) as error:
        raise InputError(f"no Ray cluster at RAY_ADDRESS={address}: {error}") from error


@contextmanager
def open_ray_session(address: str) -> Iterator[None]:
    """Connect to the cluster at `address` for this block, or to a private Ray if it is empty."""
    sigterm_handler = signal.getsignal(signal.SIGTERM)
    with _join_cluster(address) if address else _start_private_ray():
        if threading.current_thread() is threading.main_thread():
            # Ray's handler would hide the cancellation of a run.
            signal.signal(signal.SIGTERM, sigterm_handler)
        yield


def preload_modules(module_names: Sequence[str]) -> None:
    """Make up to two workers import these modules. Return without waiting for them."""
    import ray

    task = ray.remote(_import_modules)
    for _ in range(min(count_usable_cores(), _PRELOADED_WORKER_COUNT)):
        task.remote(module_names)


def _import_modules(module_names: Sequence[str]) -> None:
    with pause_garbage_collection():
        for name in module_names:
            import_module(name)


def _join_cluster(address: str) -> ExitStack:
    import ray

    check_reachable(address)
    with ExitStack() as cleanup:
        cleanup.callback(ray.shutdown)
        try:
            ray.init(address=address, runtime_env={"env_vars": get_library_defaults()})
        except (ConnectionError, ray.exceptions.RayError) as error:
            raise InputError(f"cannot join Ray at {address}: {error}") from error
        return cleanup.pop_all()


def _start_private_ray() -> ExitStack:
    """Retry a failed start, because Ray's start-up timeouts are fixed and a busy machine is slow.

    Ray reports a timeout as a plain `Exception`, so every error is retried a few times.
    """
    parent_directory, attempt_numbers = _find_socket_directory(), count(1)
    try:
        return retry_with_backoff(
            partial(_start_node, parent_directory),
            lambda _: next(attempt_numbers) < _MAX_START_ATTEMPT_COUNT,
            START_TIMEOUT_SECONDS,
        )
    except Exception as error:
        raise InputError(f"cannot start Ray on this machine: {error}") from error


def _start_node(parent_directory: str) -> ExitStack:
    """Return the stack that stops the node. A failed start leaves no process and no file."""
    import ray

    with ExitStack() as cleanup:
        spill_directory = cleanup.enter_context(open_scratch_directory()).path
        private_directory = cleanup.enter_context(manage_child_processes(parent_directory))
        cleanup.callback(ray.shutdown)
        # Ray makes its directories world-writable, so they are inside private ones.
        start_local_node(
            f"{private_directory}/r",
            _SYSTEM_CONFIG,
            num_cpus=count_usable_cores(),
            object_spilling_directory=f"{spill_directory}/objects",
        )
        return cleanup.pop_all()


def _find_socket_directory() -> str:
    """Return TMPDIR, or a system directory if TMPDIR is too long for the paths of Ray's sockets."""
    for directory in (tempfile.gettempdir(), *_SHORT_TEMP_DIRECTORIES):
        byte_count = len(os.fsencode(f"{directory}//r")) + SCRATCH_NAME_LENGTH
        if byte_count <= MAX_TEMP_DIRECTORY_BYTES and os.access(directory, os.W_OK | os.X_OK):
            return directory
    raise InputError(
        f"TMPDIR={tempfile.gettempdir()} is too long for the paths of Ray's sockets, and none of "
        f"{', '.join(_SHORT_TEMP_DIRECTORIES)} is writable: set TMPDIR to a shorter path"
    )
