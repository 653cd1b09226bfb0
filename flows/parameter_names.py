"""The names by which messages refer to parameters, depending on how the flow run was started.

A parameter is an option on the command line, a field in the UI's form, and an inbox directory in a
nightly run.
"""

from dataclasses import dataclass

from prefect.context import FlowRunContext

from ..conf.settings import ReadingSettings
from ..model.errors import Message, Parameter, ParameterFormatter, format_message, format_option
from ..tasks.data.inbox import DIRECTORY_ROLES

_INBOX_DIRECTORIES: dict[str, str] = {
    role: f"inbox/{directory}" for directory, role in DIRECTORY_ROLES.items()
}


@dataclass(frozen=True)
class FlowParameterFormatter:
    """Formats a parameter's name. `form_fields` is empty unless a form started the run."""

    form_fields: frozenset[str]
    reads_inbox: bool

    def __call__(self, parameter: Parameter) -> str:
        name = parameter.name
        if self.reads_inbox and name in _INBOX_DIRECTORIES:
            return _INBOX_DIRECTORIES[name]
        if name in ReadingSettings.model_fields and (self.reads_inbox or self.form_fields):
            return parameter.append_value(f"the setting reading.{name}", "=")
        if name not in self.form_fields:
            return format_option(parameter)
        if parameter.value is None:
            return f"the field {name}"
        return parameter.append_value(f"the {name} entry")


def is_form_run() -> bool:
    context = FlowRunContext.get()
    return bool(context and context.flow_run and context.flow_run.deployment_id)


def get_parameter_formatter() -> ParameterFormatter:
    """Return the formatter for the current flow run."""
    context = FlowRunContext.get()
    if not (context and context.flow):
        return format_option
    form_fields = frozenset(context.flow.parameters.properties if is_form_run() else ())
    return FlowParameterFormatter(form_fields, reads_inbox=context.flow.name == "nightly")


def format_for_ui(message: Message) -> str:
    """Format `message` with the parameter names of the current flow run."""
    return format_message(message, get_parameter_formatter())
