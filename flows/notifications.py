"""Notifying the URLs of `nightly.notify` of a nightly run's decision or failure."""

import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..conf.loading import read_notification_urls
from ..conf.workspace import Workspace
from ..model.errors import InputError
from ..tasks.release.notification import Notification, send_notification
from ..tasks.runtime.progress import report_notice

# A command imports this module before it configures Prefect.
if TYPE_CHECKING:
    from prefect import Flow
    from prefect.client.schemas import FlowRun, State

NIGHTLY_FLOW_NAME = "nightly"
_MAX_MESSAGE_CHARACTERS = 3000  # the message of a failed Ray task contains a traceback
_final_state_event = threading.Event()  # set when a hook has handled a run's final state


def add_notification_hooks[**Arguments, Result](
    flow: Flow[Arguments, Result],
) -> Flow[Arguments, Result]:
    """Notify when a run of `flow` ends. If its process is killed, the runner calls the hook."""
    for register_hook in (flow.on_completion, flow.on_failure, flow.on_crashed):
        register_hook(_on_final_state)
    return flow


# Prefect evaluates a hook's annotations, so they are quoted.
def _on_final_state(flow: "Flow[Any, Any]", flow_run: "FlowRun", state: "State") -> None:  # noqa: UP037
    _final_state_event.set()
    notify_state(Workspace.find(), flow_run, state)


def notify_state(workspace: Workspace, flow_run: FlowRun, state: State) -> None:
    """Notify of the final `state` of a nightly run. A failed delivery goes to the run's log."""
    from prefect.logging.loggers import flow_run_logger

    if notification := _describe_state(state):
        for warning in _send_notification(workspace, notification):
            flow_run_logger(flow_run).warning(warning)
            report_notice(warning)


@contextmanager
def notify_command_failure(workspace: Path | None, config: Path | None) -> Iterator[None]:
    """Notify of an error that no hook has seen, such as a Prefect server that does not start."""
    _final_state_event.clear()
    try:
        yield
    except (InputError, OSError) as error:
        if not _final_state_event.is_set():
            notification = Notification("the nightly run failed", str(error), "failure")
            warnings = _send_notification(Workspace.find(workspace), notification, config)
            for warning in warnings:
                print(warning, file=sys.stderr)
        raise


def _describe_state(state: State) -> Notification | None:
    """Return the notification for a final state, or None if nothing needs a person's attention."""
    message = state.message or ""
    if not state.is_completed():
        verb = "crashed" if state.is_crashed() else "failed"
        return Notification(f"the nightly run {verb}", message, "failure")
    has_excluded_files = state.name == "FilesSetAside"
    if (report := state.result()) is None:
        title = "files in the inbox need attention"
        return Notification(title, message, "warning") if has_excluded_files else None
    title = report.decision + "; files in the inbox need attention" * has_excluded_files
    is_success = len(report.champions) == len(report.versions) and not has_excluded_files
    body = message + (f"\n\nReport: {report.path}" if report.path else "")
    return Notification(title, body, "success" if is_success else "warning")


def _send_notification(
    workspace: Workspace, notification: Notification, config: Path | None = None
) -> list[str]:
    """Send `notification` with the workspace's location, and return a warning for each failure."""
    title, body, level = notification
    if len(body) > _MAX_MESSAGE_CHARACTERS:
        length = _MAX_MESSAGE_CHARACTERS // 2
        body = f"{body[:length]} … {body[-length:]}"
    body += f"\nWorkspace: {workspace.root} on {socket.gethostname()}"
    urls = read_notification_urls(workspace.list_config_files(config))
    return send_notification(urls, Notification(f"cwsflow: {title}", body, level))
