"""Wrappers that run plain functions as Prefect flows and tasks, with forms and final states."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Annotated, Any, cast

from prefect import Flow, flow, get_run_logger, runtime, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State
from prefect.states import Completed, Failed
from pydantic import Field

from ..conf.loading import load_settings
from ..conf.names import Preset
from ..conf.settings import Settings
from ..conf.workspace import Workspace
from ..model.errors import InputError, Parameter
from ..model.files.access import to_file_error
from ..tasks.run import PreflightCheck, Run, open_run
from ..tasks.runtime.progress import subscribe_to_notices
from .orphaned_runs import acquire_flow_run_lock
from .parameter_names import get_parameter_formatter, is_form_run
from .progress_card import show_progress_card, show_stage
from .storage_maintenance import retry_after_corruption, track_storage_use

PresetField = Annotated[
    Preset,
    Field(
        description="Preset of model sizes. Training takes a minute with smoke, several minutes "
        "with quick, and hours with cpu."
    ),
]
OverridesField = Annotated[
    list[str],
    Field(description="KEY=VALUE settings that override the preset, such as gate.min_f1=95."),
]


def describe_field(description: str, **constraints: Any) -> Any:
    """Return a pydantic `Field` whose `description` is the help text in the UI's form."""
    return Field(description=description, **constraints)


def create_flow[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Flow[Arguments, Result]:
    """Decorate `function` as a flow that strips form values and reports input errors briefly.

    The flow restarts after it has found a corrupt shard. Notices are added to its final message.
    """
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call_with_stripped_values(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        bound = signature.bind(*args, **kwargs)
        if is_form_run():
            for name, value in bound.arguments.items():
                bound.arguments[name] = _strip_form_value(signature.parameters[name], value)
        notices: list[str] = []
        with subscribe_to_notices(notices.append):
            result = retry_after_corruption(lambda: function(*bound.args, **bound.kwargs))
        if notices and isinstance(result, State):
            result.message = " ".join(filter(None, [result.message, *notices]))
        return result

    return flow(_convert_input_errors(call_with_stripped_values))


def _strip_form_value(field: inspect.Parameter, value: object) -> object:
    """Strip the whitespace around a pasted value. A blank value selects the field's default."""
    if isinstance(value, list):
        return [item.strip() for item in value if item.strip()]
    if not isinstance(value, str):
        return value
    if not value.strip() and field.default is field.empty:
        raise InputError((Parameter(field.name), " is empty"), parameter=field.name)
    return value.strip() or field.default


def create_completed_state(message: str, result: object = None, name: str = "Completed") -> State:
    """Return a flow's final state. The UI shows `message`, and Python callers get `result`."""
    return Completed(name=name, message=message, data=result)


def run_stage[**Arguments, Result](
    name: str,
    function: Callable[Arguments, Result],
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> Result:
    """Run `function` as the Prefect task `name`, and return its result.

    Prefect's cache is disabled, because stages cache their own shards by content.
    """

    # The closure hides the arguments from Prefect, which would traverse and copy each of them.
    def call() -> Result:
        return function(*args, **kwargs)

    # A string `task_run_name` is a format template, which braces in a user's text would break.
    task_decorator = task(
        name=name, task_run_name=lambda: name, cache_policy=NO_CACHE, persist_result=False
    )
    show_stage(name)
    result = task_decorator(_convert_input_errors(call))()
    # If a task returns a failed state, Prefect returns that state instead of raising its error.
    if isinstance(result, State):
        raise cast(InputError, result.result(raise_on_failure=False))
    return result


def _convert_input_errors[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """Wrap `function` to return a failed state, without a traceback, for a user's error.

    That is an `InputError`, or a `PermissionError` that names a file.
    """

    @functools.wraps(function)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Any:
        try:
            return function(*args, **kwargs)
        except InputError as input_error:
            error = input_error
        except PermissionError as os_error:
            if os_error.filename is None:
                raise
            error = to_file_error(os_error.filename, os_error)
        error.format_parameter = get_parameter_formatter()
        return Failed(message=str(error), data=error)

    return wrapper


def open_flow_run(
    preset: Preset,
    overrides: Sequence[str],
    exclusive: bool = True,
    check: PreflightCheck | None = None,
) -> AbstractContextManager[Run]:
    """Load the settings and open a monitored run.

    The workspace and the config file come from the environment, never from a flow's form.
    """
    workspace = Workspace.find()
    settings = load_settings(preset, workspace.list_config_files(), overrides)
    return open_monitored_run(workspace, settings, exclusive, check)


@contextmanager
def open_monitored_run(
    workspace: Workspace,
    settings: Settings,
    exclusive: bool = True,
    check: PreflightCheck | None = None,
) -> Iterator[Run]:
    """Call `open_run`, and report to the flow run's log and progress card."""
    acquire_flow_run_lock(workspace.create(), runtime.flow_run.id)
    logger = get_run_logger()
    with (
        show_progress_card(),
        open_run(workspace, settings, exclusive, check, logger.info) as run,
        track_storage_use(run, logger.warning) if exclusive else nullcontext(),
    ):
        yield run
