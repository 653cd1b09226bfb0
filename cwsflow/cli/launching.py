"""Runs a flow for a command, with a Prefect server, a log file and progress bars."""

import os
import re
import shutil
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

from ..conf.loading import load_settings
from ..conf.names import Preset
from ..conf.workspace import CONFIG_VARIABLE, WORKSPACE_VARIABLE, Workspace
from ..model.errors import InputError
from ..tasks.release.notification import check_notification_urls
from ..tasks.run import Run, close_orphaned_trainings
from ..tasks.runtime.environment import pause_garbage_collection
from ..tasks.runtime.processes import install_sighup_handler
from ..tasks.runtime.progress import subscribe_to_notices
from ..tasks.runtime.servers import is_prefect_local, is_service_running, open_prefect_server
from .display import show_progress_bars

_MIN_FREE_BYTES = 1 << 20  # with less free space, an error message says that the disk is full
# An HTTP error ends with a link, and an SQLAlchemy error with its query and a link.
_ERROR_TRAILER = re.compile(r"(?: - |\n)(?:For more information|\[SQL|\(Background).*", re.DOTALL)


def prepare_run(
    workspace: Path | None, config: Path | None, preset: Preset, overrides: list[str] | None
) -> Run:
    """Validate the settings, and pass `workspace` and `config` to flows in the environment."""
    resolved_workspace = Workspace.find(workspace)
    settings = load_settings(preset, resolved_workspace.list_config_files(config), overrides or ())
    check_notification_urls(settings.nightly.notify)
    os.environ[WORKSPACE_VARIABLE] = str(resolved_workspace.root)
    if config is not None:
        os.environ[CONFIG_VARIABLE] = str(config.resolve())
    return Run(resolved_workspace, settings)


def add_reading_overrides(overrides: list[str] | None, **reading_options: str | None) -> list[str]:
    """Return `overrides` plus a `reading.KEY=VALUE` entry for each option that is set."""
    return [
        *(overrides or ()),
        *(f"reading.{key}={value}" for key, value in reading_options.items() if value),
    ]


@contextmanager
def redirect_output_to_log(workspace: Workspace, command: str) -> Iterator[TextIO]:
    """Redirect standard output and error, including those of child processes, to a log file.

    Yields a stream to the original standard error. An exception becomes a one-line InputError.
    """
    log_path = workspace.create().root / "logs" / f"{time.strftime('%Y%m%d-%H%M%S')}-{command}.log"
    streams = (sys.__stdout__, sys.__stderr__)
    saved_descriptors = [os.dup(1), os.dup(2)]
    with log_path.open("ab") as file, open(saved_descriptors[1], "w", 1, closefd=False) as terminal:
        print(f"Log: {log_path}", file=terminal)
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
        try:
            yield terminal
        except Exception as error:
            raise _summarize_error(error, log_path) from error
        finally:
            for stream in filter(None, streams):
                with suppress(OSError):
                    stream.flush()
            os.dup2(saved_descriptors[0], 1)
            os.dup2(saved_descriptors[1], 2)


def _summarize_error(error: Exception, log_path: Path) -> InputError:
    message = str(error)
    if not isinstance(error, InputError):
        with suppress(OSError):
            traceback.print_exception(error)
        # A Ray error contains the worker's traceback, whose last line is the original error.
        last_line = (
            _ERROR_TRAILER.sub("", f"{type(error).__name__}: {error}").strip().splitlines()[-1]
        )
        message = f"{last_line} (details are in {log_path})"
    if shutil.disk_usage(log_path.parent).free < _MIN_FREE_BYTES:
        message = f"the disk that contains {log_path.parent.parent} is full: {message}"
    return InputError(message)


def run_flow(
    run: Run,
    name: str,
    parameters: dict[str, Any],
    check: Callable[[], object] = lambda: None,
    warm_up: Callable[[], object] = lambda: None,
) -> Any:
    """Run the flow `name` with the `parameters` that are not None, and return its final state.

    `check` validates the input before the Prefect server starts. `warm_up` runs during that start.
    """
    module_name = f"cwsflow.flows.{name}"

    def import_flow_and_warm_up() -> None:
        with pause_garbage_collection():
            import_module(module_name)
        warm_up()

    install_sighup_handler()
    notices: list[str] = []
    with redirect_output_to_log(run.workspace, name) as terminal, closing(run.runtime.cluster):
        check()
        print("Starting Prefect", file=terminal)
        with (
            open_prefect_server(run.workspace, on_starting=import_flow_and_warm_up),
            show_progress_bars(terminal),
            subscribe_to_notices(notices.append),
        ):
            from ..flows.orphaned_runs import close_orphaned_runs

            close_orphaned_runs(
                run.workspace, is_prefect_local() and not is_service_running(run.workspace)
            )
            close_orphaned_trainings(run.workspace)
            flow = getattr(import_module(module_name), name)
            arguments = {key: value for key, value in parameters.items() if value is not None}
            state = flow(**arguments, return_state=True)
            state.result()
        terminal.writelines(f"{notice}\n" for notice in notices)
    return state
