"""Open an input, and read its records from JSONL, a JSON array, CSV, TSV or Parquet."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

from ..errors import FileError
from .decoding import MAX_LINE_LENGTH, get_source_name, read_text, to_numbered_lines
from .file_splits import FileSplit, open_parquet
from .formats import InputFormat, detect_input_format
from .nesting import check_json_depth, describe_json_error, parse_json_lines
from .spreadsheets import describe_missing_column, read_table

Record = dict[str, Any]

_BATCH_BYTES = 1 << 20
_MAX_BATCH_ROWS = 4096
_WHITE_SPACE = re.compile(r"[\s\ufeff]*")
# A JSON error within this many characters of the buffer's end may be due to an incomplete token.
_MAX_TRUNCATED_TOKEN_LENGTH = 20


class OpenedInput(NamedTuple):
    """An input with a detected format. `chunks` yields its text, and is empty for Parquet."""

    file_split: FileSplit | None  # None for standard input
    input_format: InputFormat
    chunks: Iterator[str]


def open_input(
    file_split: FileSplit | None, encoding: str | None, column: str | None
) -> OpenedInput:
    """Open `file_split`, or standard input, which is parsed as JSON if `column` is specified."""
    if file_split and file_split.is_parquet:
        return OpenedInput(file_split, "parquet", iter(()))
    chunks = read_text(file_split, encoding or (file_split.encoding if file_split else None))
    head = next(chunks, "")
    if file_split:
        input_format = file_split.input_format or detect_input_format(file_split.name, head)
    else:
        input_format = detect_input_format("a.jsonl", head) if column else "lines"
    return OpenedInput(file_split, input_format, chain([head], chunks))


def read_records(
    source: OpenedInput, columns: Sequence[str], optional_columns: Sequence[str] = ()
) -> Iterator[tuple[int, Record]]:
    """Yield each record with its line number. A record with none of `columns` is an error.

    A JSON value that is not an object is treated as the value of `columns[0]`. From Parquet, only
    `columns` and `optional_columns` are read.
    """
    file_split, source_name = source.file_split, get_source_name(source.file_split)
    values: Iterator[tuple[int, Any]]
    if file_split and source.input_format == "parquet":
        batches = read_parquet_batches(file_split, columns, optional_columns)
        values = enumerate((record for batch in batches for record in batch.to_pylist()), 1)
    elif source.input_format == "json":
        values = _parse_json_array(source_name, source.chunks)
    elif source.input_format == "jsonl":
        values = parse_json_lines(source_name, to_numbered_lines(file_split, source.chunks))
    else:
        lines = to_numbered_lines(file_split, source.chunks)
        values = read_table(source_name, source.input_format, lines, columns)
    for line_number, value in values:
        record = value if isinstance(value, dict) else {columns[0]: value}
        if record.keys().isdisjoint(columns):
            reason = describe_missing_column(columns, list(record))
            raise FileError(source_name, line_number, reason)
        yield line_number, record


def read_parquet_batches(
    file_split: FileSplit, columns: Sequence[str], optional_columns: Sequence[str] | None
) -> Iterator[Any]:
    """Yield Arrow batches of about one megabyte. `optional_columns=None` reads every column."""
    with open_parquet(file_split) as file:
        names = file.schema_arrow.names
        if set(names).isdisjoint(columns):
            raise FileError(file_split, None, describe_missing_column(columns, names))
        if len(set(names)) < len(names):
            raise FileError(file_split, None, "two columns have the same name")
        selected_names = (
            None
            if optional_columns is None
            else [name for name in names if name in {*columns, *optional_columns}]
        )
        for index in range(*file_split.span or (file.num_row_groups,)):
            group = file.metadata.row_group(index)
            row_count = group.num_rows * _BATCH_BYTES // max(1, group.total_byte_size)
            batch_size = min(max(1, row_count), _MAX_BATCH_ROWS)
            yield from file.iter_batches(batch_size, [index], selected_names, use_threads=False)


def read_parquet_schemas(file_splits: Iterable[FileSplit]) -> Iterator[Any]:
    for file_split in file_splits:
        with open_parquet(file_split) as file:
            yield file.schema_arrow


def resolve_column_names(names: Sequence[str], reserved_names: Collection[str]) -> list[str]:
    """Return the output name of each input column in `names`.

    A name in `reserved_names` is prefixed until it is unique: `row` becomes `input_row`.
    """
    output_names = []
    for name in names:
        if name in reserved_names:
            while name in reserved_names or name in names:
                name = f"input_{name}"
        output_names.append(name)
    return output_names


def _parse_json_array(source_name: str, chunks: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Yield each item of a JSON array with its line number, buffering only a few items."""
    buffer, position, line_number = "", 0, 1
    decode_value = json.JSONDecoder().raw_decode

    def extend_buffer() -> bool:
        """Read more text, and return whether there was any.

        The unparsed text is at least doubled, so that a long item is parsed only a few times.
        """
        nonlocal buffer, position
        parts = [buffer[position:]]
        length = len(parts[0])
        while length <= 2 * len(parts[0]) and (chunk := next(chunks, None)) is not None:
            parts.append(chunk)
            length += len(chunk)
        buffer, position = "".join(parts), 0
        return length > len(parts[0])

    def skip_white_space(offset: int) -> str:
        """Move to the first character at or after `offset` that is not white space. Return it."""
        nonlocal position, line_number
        while True:
            offset = _WHITE_SPACE.match(buffer, offset).end()  # type: ignore[union-attr]
            line_number, position = line_number + buffer.count("\n", position, offset), offset
            if position < len(buffer) or not extend_buffer():
                return buffer[position : position + 1]
            offset = position

    skip_white_space(0)
    next_character = skip_white_space(position + 1)
    while next_character != "]":
        try:
            value, end = decode_value(buffer, position)
            check_json_depth(value, buffer, position, end)
        except (ValueError, RecursionError) as error:
            # A partially buffered item fails at the end of the buffer or in an unterminated string.
            is_truncated = isinstance(error, json.JSONDecodeError) and (
                error.pos > len(buffer) - _MAX_TRUNCATED_TOKEN_LENGTH
                or error.msg.startswith("Unterminated")
            )
            if is_truncated and len(buffer) - position <= MAX_LINE_LENGTH and extend_buffer():
                continue
            reason = describe_json_error(error, "a JSON array")
            raise FileError(source_name, line_number, reason) from error
        yield line_number, value
        next_character = skip_white_space(end)
        if next_character == ",":
            skip_white_space(position + 1)
        elif next_character != "]":
            reason = "expected a JSON array: a comma or the closing bracket is missing"
            raise FileError(source_name, line_number, reason)
    if skip_white_space(position + 1):
        reason = "text follows the array; if this is a file of JSON lines, rename it to .jsonl"
        raise FileError(source_name, line_number, reason)
