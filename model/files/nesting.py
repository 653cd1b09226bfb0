"""A limit on the nesting depth of JSON and YAML values.

From Python 3.14 `json` parses tens of thousands of levels, and the `RecursionError` comes later,
from whichever code first traverses the value. So the depth is checked right after parsing.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import FileError
from .access import translate_os_errors

MAX_DEPTH = 100
_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')


class NestingError(ValueError):
    def __str__(self) -> str:
        return f"nested too deeply (the limit is {MAX_DEPTH} levels)"


def check_depth(value: object) -> None:
    """Raise `NestingError` if lists and dicts are nested beyond MAX_DEPTH, or form a cycle."""
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        # YAML aliases can put one container on a level many times, so duplicates are dropped.
        containers = {id(item): item for item in level if isinstance(item, dict | list | tuple)}
        if not containers:
            return
        level = [
            child
            for container in containers.values()
            for child in (container.values() if isinstance(container, dict) else container)
        ]
    raise NestingError


def check_json_depth(value: object, text: str, start: int = 0, end: int | None = None) -> None:
    """Like `check_depth`, but skip the traversal if `text[start:end]` has too few brackets."""
    if text.count("[", start, end) + text.count("{", start, end) > MAX_DEPTH:
        check_depth(value)


def is_nesting_error(error: Exception) -> bool:
    """Return whether a parser failed beyond MAX_DEPTH, as it does on many opening brackets."""
    if not isinstance(error, json.JSONDecodeError):
        return isinstance(error, NestingError | RecursionError)
    syntax = _JSON_STRING.sub("", error.doc[: error.pos])
    return sum(map(syntax.count, "[{")) - sum(map(syntax.count, "]}")) > MAX_DEPTH


def parse_json(data: str | bytes) -> Any:
    """Like `json.loads`, with a depth limit. Every parse error is a `ValueError`."""
    text = data if isinstance(data, str) else data.decode("utf-8-sig", "surrogatepass")
    try:
        value = json.loads(text)
    except RecursionError:
        raise NestingError from None
    if len(text) > 2 * MAX_DEPTH:
        check_json_depth(value, text)
    return value


def parse_json_lines(
    source_name: str, lines: Iterable[tuple[int, str]]
) -> Iterator[tuple[int, Any]]:
    for line_number, line in lines:
        try:
            value = parse_json(line) if line and not line.isspace() else None
        except ValueError as error:
            reason = describe_json_error(error, "one JSON object per line")
            raise FileError(source_name, line_number, reason) from error
        yield line_number, value


def describe_json_error(error: Exception, expected: str) -> str:
    if is_nesting_error(error):
        return f"this JSON is {NestingError()}"
    if isinstance(error, json.JSONDecodeError):
        return f"expected {expected}: {error.msg}"
    return "a number in this JSON has thousands of digits: enclose it in quotation marks"


def read_json_file(path: Path) -> Any:
    """Return the file's value. Raise `FileError` if it is unreadable or is not valid JSON."""
    with translate_os_errors(path):
        data = path.read_bytes()
    try:
        return parse_json(data)
    except json.JSONDecodeError as error:
        raise FileError(path, error.lineno, f"not valid JSON: {error.msg}") from error
    except ValueError as error:
        raise FileError(path, None, f"not valid JSON: {error}") from error
