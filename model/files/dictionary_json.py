"""Dictionaries in JSON or JSON Lines: words, records, or an object with words as its keys."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from ..errors import FileError
from .dictionary_columns import find_named_columns, infer_columns, select_cells, take_sample
from .dictionary_lines import Row
from .nesting import describe_json_error, parse_json, parse_json_lines


def parse_json_dictionary(source_name: str, lines: Sequence[tuple[int, str]]) -> Iterator[Row]:
    items = _parse_items(source_name, lines)
    records = [item for _, item in take_sample(items) if isinstance(item, dict)]
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    rows = [(line_number, _to_cells(item, keys)) for line_number, item in items]
    if not rows:
        return iter(())
    columns = find_named_columns([key if len(key) > 1 or key == "词" else "" for key in keys])
    sample = [cells for _, cells in take_sample(rows)]
    return select_cells(
        source_name, rows, columns or infer_columns(source_name, rows[0][0], sample)
    )


def _parse_items(
    source_name: str, lines: Sequence[tuple[int, str]]
) -> list[tuple[int | None, Any]]:
    """Return one item for each entry, with its line number if the file has one item per line."""
    try:
        document = parse_json("\n".join(line for _, line in lines))
    except ValueError as error:
        if not isinstance(error, json.JSONDecodeError):
            raise FileError(source_name, None, describe_json_error(error, "JSON")) from error
        if error.msg == "Extra data" and error.lineno == 2:  # the first line is a complete value
            return list(parse_json_lines(source_name, lines))
        reason = describe_json_error(error, "JSON")
        raise FileError(source_name, lines[error.lineno - 1][0], reason) from error
    return [(None, item) for item in _list_items(document)]


def _list_items(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    columns = find_named_columns(list(document))
    words = list(document.values())[columns.word] if columns else None
    if isinstance(words, str | list):
        return [document] if isinstance(words, str) else words
    groups = [value for value in document.values() if _is_word_group(value)]
    if groups:  # a list for each category
        return list(chain.from_iterable(groups))
    return [[key, *_to_cells(value, None)] for key, value in document.items()]


def _is_word_group(value: Any) -> bool:
    """Return whether `value` is a list of entries, and not the frequency and tag of one word."""
    return isinstance(value, list) and any(
        isinstance(item, dict | list) or (isinstance(item, str) and not item.isascii())
        for item in value
    )


def _to_cells(item: Any, keys: Sequence[str] | None) -> list[str]:
    if isinstance(item, dict):
        item = [item.get(key) for key in keys or item]
    values = item if isinstance(item, list) else [item]
    return ["" if value is None else str(value).strip() for value in values]
