"""The main loop of `cwsflow up`: background runners, and monitoring of the servers."""

import asyncio
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from typing import NoReturn

from prefect.runner import Runner

from ..conf.workspace import Workspace
from ..model.errors import InputError
from ..tasks.run import close_orphaned_trainings
from .orphaned_runs import close_orphaned_runs

_CLEANUP_INTERVAL_SECONDS = 15
_POLL_INTERVAL_SECONDS = 0.05
_STOP_TIMEOUT_SECONDS = 45


@contextmanager
def start_runners(runners: Sequence[Runner], failures: SimpleQueue[str]) -> Iterator[None]:
    """Run `runners` in the background, which start the flows that the UI or a schedule requests.

    A runner that stops adds a message to `failures`. Leaving the block cancels the active runs.
    """

    def run_runner(runner: Runner) -> None:
        try:
            asyncio.run(runner.start())
        finally:
            failures.put("the Prefect server has stopped responding")

    # These are daemon threads, because a runner without its server takes many minutes to stop.
    threads = [
        threading.Thread(target=copy_context().run, args=[run_runner, runner], daemon=True)
        for runner in runners
    ]
    for thread in threads:
        thread.start()
    try:
        while failures.empty() and not all(runner.started for runner in runners):
            time.sleep(_POLL_INTERVAL_SECONDS)
        yield
    finally:
        deadline = time.monotonic() + _STOP_TIMEOUT_SECONDS
        started_pairs = [pair for pair in zip(runners, threads, strict=True) if pair[0].started]
        for runner, _ in started_pairs:
            runner.execute_in_background(runner.astop)
        for _, thread in started_pairs:
            thread.join(deadline - time.monotonic())


def monitor_service(workspace: Workspace, failures: SimpleQueue[str]) -> NoReturn:
    """Close killed runs in Prefect and MLflow periodically. Raise the first of `failures`."""
    while True:
        close_orphaned_trainings(workspace)
        with suppress(Empty):
            raise InputError(failures.get(timeout=_CLEANUP_INTERVAL_SECONDS))
        close_orphaned_runs(workspace)
