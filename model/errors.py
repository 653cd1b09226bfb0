"""Errors that a user can fix, shown as one message without a traceback.

Callers branch on an error's class and fields, never on its text. A message refers to a parameter
through a `Parameter` object, so that each interface can show it under its own name.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePath

# Parameters whose command-line name is not `--` followed by their own name.
_OPTION_NAMES = {
    "dictionary": "--dict",
    "models": "--model",
    "output_format": "--format",
    "overrides": "--set",
    "path": "PATH",
    "paths": "PATH",
    "study": "STUDY",
    "variants": "--variant",
}


@dataclass(frozen=True)
class Parameter:
    """A reference to a flow parameter or a `reading` setting, optionally with a value."""

    name: str
    value: str | None = None

    def append_value(self, label: str, separator: str = " ") -> str:
        return label if self.value is None else f"{label}{separator}{self.value}"


Message = str | tuple["Message", ...] | Parameter
ParameterFormatter = Callable[[Parameter], str]


def format_option(parameter: Parameter) -> str:
    """Return the parameter as it is typed on the command line."""
    option = _OPTION_NAMES.get(parameter.name, f"--{parameter.name.replace('_', '-')}")
    return parameter.append_value(option)


def flatten_message(message: Message) -> list[str | Parameter]:
    if isinstance(message, tuple):
        return [part for nested in message for part in flatten_message(nested)]
    return [message]


def format_message(message: Message, format_parameter: ParameterFormatter = format_option) -> str:
    parts = flatten_message(message)
    return to_printable(
        "".join(format_parameter(part) if isinstance(part, Parameter) else part for part in parts)
    )


def to_printable(value: object) -> str:
    """Return `str(value)` with each lone surrogate replaced by a question mark.

    A filename in another encoding, such as one from a Windows archive, contains lone surrogates.
    """
    return str(value).encode(errors="replace").decode()


class InputError(Exception):
    """A file, setting or environment that cannot be used.

    `parameter` is the name of the parameter whose value is invalid, if that is known.
    `format_parameter` decides how `str(error)` names parameters.
    """

    def __init__(self, message: Message, *, parameter: str | None = None) -> None:
        super().__init__(message)
        self._message, self.parameter = message, parameter
        self.format_parameter: ParameterFormatter = format_option

    @property
    def message(self) -> Message:
        return self._message

    def __str__(self) -> str:
        parts = flatten_message(self.message)
        mentioned = {part.name for part in parts if isinstance(part, Parameter)}
        if self.parameter is not None and self.parameter not in mentioned:
            parts += [" (in ", Parameter(self.parameter), ")"]
        return format_message(tuple(parts), self.format_parameter)


class FileError(InputError):
    """An error in the file at `path`. `line` is its 1-based line number, if that is known."""

    def __init__(
        self, path: object, line: int | None, reason: Message, *, parameter: str | None = None
    ) -> None:
        super().__init__(reason, parameter=parameter)
        self.path, self.line, self.reason = str(path), line, reason
        self.args = (self.path, line, reason)  # pickle passes these to the constructor

    @property
    def message(self) -> Message:
        location = self.path if self.line is None else f"{self.path}, line {self.line}"
        return f"{location}: ", self.reason


class PermissionDeniedError(FileError):
    """The process lacks a permission on `path` or on one of its parent directories."""


class CorruptFileError(FileError):
    """A file that cwsflow wrote is truncated or has been modified."""


class NewerFormatError(FileError):
    """A later release wrote the file, in a format that this release cannot read."""


@contextmanager
def attribute_errors(parameter: str | None) -> Iterator[None]:
    """Set `parameter` on any `InputError` from this block that does not have one yet."""
    try:
        yield
    except InputError as error:
        error.parameter = error.parameter or parameter
        raise


@contextmanager
def attribute_file_errors(**paths_by_parameter: Iterable[object]) -> Iterator[None]:
    """Like `attribute_errors`, for a `FileError` at or below one of a parameter's paths."""
    try:
        yield
    except FileError as error:
        for parameter, paths in paths_by_parameter.items():
            if any(PurePath(error.path).is_relative_to(str(path)) for path in paths):
                error.parameter = error.parameter or parameter
        raise
