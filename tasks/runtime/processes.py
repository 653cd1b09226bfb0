"""Child processes that are terminated when this process exits, even if it is killed."""

import os
import select
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from .environment import override_environment
from .scratch import open_scratch_directory

_MAX_SERVER_START_COUNT = 10
_MAX_REAP_PASS_COUNT = 5
_POLL_INTERVAL_SECONDS = 0.01
_PIPE_POLL_INTERVAL_SECONDS = 0.5
_SERVER_STOP_TIMEOUT_SECONDS = 30


def _terminate_processes(processes: list[psutil.Process], timeout_seconds: float) -> None:
    """Send SIGTERM, and SIGKILL to the processes that still run after `timeout_seconds`."""
    for send_signal in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                send_signal(process)
        deadline = time.monotonic() + timeout_seconds
        while (processes := list(filter(_is_alive, processes))) and time.monotonic() < deadline:
            time.sleep(_POLL_INTERVAL_SECONDS)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def install_sighup_handler() -> None:
    """Handle SIGHUP (a closed terminal) as SIGTERM, unless it is ignored, as under `nohup`."""
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))


@contextmanager
def supervise_server(
    command: Sequence[str],
    environment: Mapping[str, str],
    log_path: Path,
    on_exit: Callable[[], object],
) -> Iterator[None]:
    """Run the server `command` for the duration of this block, and restart it if it is killed.

    `on_exit` is called in another thread when the server has exited and will not be restarted.
    """
    with log_path.open("ab") as log_file:
        supervisor = _start_supervisor(
            "serve", *command, stdout=log_file, stderr=log_file, env=environment
        )

    def wait_for_exit() -> None:
        supervisor.wait()
        with suppress(ProcessLookupError):
            os.killpg(supervisor.pid, signal.SIGKILL)  # a killed supervisor orphans its server
        on_exit()

    threading.Thread(target=wait_for_exit, daemon=True).start()
    with supervisor:
        yield


@contextmanager
def manage_child_processes(scratch_parent: str | None = None) -> Iterator[str]:
    """Terminate every process that starts during this block, even if this one is killed.

    They are found by an environment variable that they inherit, because an orphan cannot be traced
    to its parent. Yields a temporary directory in `scratch_parent`, which is removed after them.
    """
    marker = f"CWSFLOW_REAP_{uuid.uuid4().hex}"
    with (
        open_scratch_directory(scratch_parent) as scratch,
        _start_supervisor("reap", marker, pass_fds=[scratch.descriptor]),
        # Without SPT_NOENV, Ray overwrites a worker's environment block with its process title.
        override_environment({marker: "1", "SPT_NOENV": "1"}),
    ):
        yield scratch.path


def _start_supervisor(*arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    """Run this module as a supervisor process, which cleans up when its stdin is closed.

    The kernel closes that pipe even if the current process is killed.
    """
    # A new session does not receive Ctrl-C, so an interrupted flow can still report to its server.
    command = [sys.executable, "-P", "-m", __name__, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True, **options)


def _is_pipe_closed() -> bool:
    return bool(select.select([0], [], [], _PIPE_POLL_INTERVAL_SECONDS)[0])


def _run_server(*command: str) -> None:
    for _ in range(_MAX_SERVER_START_COUNT):
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        while not (is_closed := _is_pipe_closed()) and server.poll() is None:
            pass
        # A server that exits without a signal would exit again after a restart.
        if is_closed or server.returncode >= 0:
            break
        print(f"The server was killed by signal {-server.returncode}.", flush=True)
    _terminate_processes(psutil.Process().children(recursive=True), _SERVER_STOP_TIMEOUT_SECONDS)


def _terminate_marked_processes(marker: str) -> None:
    sys.stdin.buffer.read()
    for _ in range(_MAX_REAP_PASS_COUNT):  # a process may start another while it is terminated
        processes = psutil.process_iter(["environ"])
        if not (
            marked_processes := [
                process for process in processes if marker in (process.info["environ"] or ())
            ]
        ):
            break
        _terminate_processes(marked_processes, timeout_seconds=1)


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        _run_server(*sys.argv[2:])
    else:
        _terminate_marked_processes(sys.argv[2])
