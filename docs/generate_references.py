"""A MkDocs hook that replaces `<!-- generated: NAME -->` with a reference built from the code."""

import html
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, get_args, get_origin

from typer.main import get_command

from cwsflow.cli import app
from cwsflow.conf.loading import flatten_settings, list_setting_fields, load_settings


def on_page_markdown(markdown: str, **_: Any) -> str:
    generators = {"commands": format_commands, "settings": format_settings}
    return re.sub(
        r"^<!-- generated: (\w+) -->$",
        lambda match: "\n\n".join(generators[match[1]]()),
        markdown,
        flags=re.MULTILINE,
    )


def format_commands(command: Any = None, name: str = "cwsflow") -> Iterator[str]:
    """Yield the Markdown blocks for `command`, or for each of its subcommands."""
    command = command or get_command(app)
    if subcommands := getattr(command, "commands", None):
        for subcommand_name, subcommand in subcommands.items():
            yield from format_commands(subcommand, f"{name} {subcommand_name}")
        return
    context = command.context_class(command, info_name=name)
    yield f"## {name}"
    yield f"```text\n{' '.join([name, *command.collect_usage_pieces(context)])}\n```"
    yield escape_text(command.help or "")
    parameters = [parameter for parameter in command.params if not parameter.hidden]
    rows = (format_parameter(parameter, context) for parameter in parameters)
    yield format_table(["Argument or option", "Default", "Description"], rows)


def format_parameter(parameter: Any, context: Any) -> list[str]:
    usage, _ = parameter.get_help_record(context)
    default = "Required" if parameter.required else ""
    if parameter.default is not None and parameter.default is not False:
        default = f"`{parameter.default}`"
    # A Markdown table cannot show a pipe inside a code span.
    return [f"<code>{escape_text(usage)}</code>", default, escape_text(parameter.help or "")]


def format_settings() -> Iterator[str]:
    """Yield a heading and a table for each top-level section of the settings."""
    values = dict(flatten_settings(load_settings().model_dump(mode="json")))
    sections: dict[str, list[list[str]]] = defaultdict(list)
    for key, field in list_setting_fields():
        description = escape_text(field.description or "").removesuffix(".") + "."
        if get_origin(field.annotation) is Literal:
            choices = ", ".join(f"`{choice}`" for choice in get_args(field.annotation))
            description += f" The choices are {choices}."
        value = values[key] if isinstance(values[key], str) else json.dumps(values[key])
        section = key.partition(".")[0] if "." in key else "General"
        sections[section].append([f"`{key}`", f"`{value}`", description])
    for section in sorted(sections, key=lambda name: name != "General"):
        yield f"### {section}"
        yield format_table(["Key", "Value", "Description"], sections[section])


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def escape_text(text: str) -> str:
    """Put `text` on one line, and escape the characters that HTML or a table would interpret."""
    return html.escape(" ".join(text.split()), quote=False).replace("|", "&#124;")
