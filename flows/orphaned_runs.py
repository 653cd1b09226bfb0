"""Cleanup of flow runs whose process was killed, which Prefect would show as Running for ever.

Until it exits, a flow's process holds a lock file in the workspace that is named after its run.
"""

import fcntl
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.exceptions import ObjectNotFound
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings
from prefect.states import Crashed

from ..conf.workspace import Workspace
from ..model.files.access import list_directory
from .notifications import NIGHTLY_FLOW_NAME, notify_state
from .progress_card import stop_progress_card

_UNFINISHED_STATE_FILTER = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}
_LOCK_GRACE_PERIOD = timedelta(minutes=1)
_CRASH_MESSAGE = "The run's process was killed. Start it again with the same parameters to resume."


def _get_lock_directory(workspace: Workspace) -> Path:
    directory = workspace.root / "locks" / "runs"
    directory.mkdir(parents=True, exist_ok=True)
    return directory


def acquire_flow_run_lock(workspace: Workspace, flow_run_id: object) -> None:
    """Lock the run's file until this process exits.

    The lock is never released earlier, because Prefect sends the final state after the flow's
    function has returned.
    """
    temporary_path = _get_lock_directory(workspace) / f"{flow_run_id}.draft"
    fcntl.flock(os.open(temporary_path, os.O_CREAT | os.O_WRONLY, 0o644), fcntl.LOCK_EX)
    temporary_path.rename(temporary_path.with_suffix(".lock"))


def _is_locked(lock_path: Path) -> bool:
    try:
        with lock_path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:  # another process has just closed this run
        pass
    return False


def close_orphaned_runs(workspace: Workspace, include_unlocked: bool = False) -> None:
    """Set the runs of dead processes to Crashed. If the server is unavailable, a later call will.

    `include_unlocked` also closes runs that have no lock file. It is valid only for the workspace's
    own database while nothing serves its deployments, because no other run can then be alive.
    """
    lock_paths = {
        path.stem: path for path in list_directory(_get_lock_directory(workspace), "*.lock")
    }
    dead_run_ids = {run_id for run_id, path in lock_paths.items() if not _is_locked(path)}

    def is_orphan(run: FlowRun) -> bool:
        assert run.state is not None
        if str(run.id) in lock_paths:
            # A retry from the UI is pending while its first attempt's lock file still exists.
            return str(run.id) in dead_run_ids and (include_unlocked or not run.state.is_pending())
        is_overdue = datetime.now(UTC) - run.state.timestamp > _LOCK_GRACE_PERIOD
        return is_overdue or run.deployment_id is not None

    if not (dead_run_ids or include_unlocked):
        return
    query = {"state": _UNFINISHED_STATE_FILTER} | (
        {} if include_unlocked else {"id": {"any_": sorted(dead_run_ids)}}
    )
    with (
        suppress(httpx.HTTPError, ObjectNotFound),
        temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
        get_client(sync_client=True) as client,
    ):
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(query)):
            if is_orphan(run):
                _mark_crashed(client, run)
                if client.read_flow(run.flow_id).name == NIGHTLY_FLOW_NAME:
                    notify_state(workspace, run, Crashed(message=_CRASH_MESSAGE))
        for run_id in dead_run_ids:
            if not _is_locked(lock_paths[run_id]):
                stop_progress_card(client, run_id)
                lock_paths[run_id].unlink(missing_ok=True)


def _mark_crashed(client: SyncPrefectClient, run: FlowRun) -> None:
    task_run_filter = TaskRunFilter.model_validate(
        {"flow_run_id": {"any_": [run.id]}, "state": _UNFINISHED_STATE_FILTER}
    )
    for task_run in client.read_task_runs(task_run_filter=task_run_filter):
        client.set_task_run_state(task_run.id, Crashed(message=_CRASH_MESSAGE), force=True)
    stop_progress_card(client, str(run.id))
    client.set_flow_run_state(run.id, Crashed(message=_CRASH_MESSAGE), force=True)
