"""A reader for raw text: plain lines, or one column of a file of records."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple

from ..errors import FileError
from .decoding import get_source_name, reject_nul_bytes, to_line_blocks
from .file_splits import FileSplit, to_file_split
from .paths import InputPath
from .records import OpenedInput, Record, open_input, read_parquet_batches, read_records

TEXT_COLUMN = "text"
_BLOCK_CHARACTERS = 1 << 17
_MAX_BLOCK_RECORDS = 2048


class Block(NamedTuple):
    """Complete lines of text, optionally with the record that each line was read from."""

    lines: str
    records: Any = None  # a list of dicts or an Arrow batch
    origin: tuple[str, int] | None = None  # the file name, and the row number of the first line

    def split(self, offset: int) -> tuple["Block", "Block"]:
        """Return the lines before the character `offset`, and the remaining lines."""
        head, tail = self.lines[:offset], self.lines[offset:]
        if self.records is None:
            return Block(head), Block(tail)
        row_count = head.count("\n")
        return Block(head, self.records[:row_count]), Block(tail, self.records[row_count:])


def read_raw_text(
    source: InputPath | FileSplit | None,
    encoding: str | None = None,
    column: str | None = None,
    allow_nul: bool = True,
) -> Iterator[str]:
    """Yield blocks of complete lines from `source`, or from standard input if it is `None`.

    Each record gives one line: a line feed in its text is replaced with a carriage return.
    """
    return (block.lines for block in read_raw_blocks(source, encoding, column, False, allow_nul))


def read_raw_blocks(
    source: InputPath | FileSplit | None,
    encoding: str | None,
    column: str | None,
    keep_records: bool,
    allow_nul: bool = True,
) -> Iterator[Block]:
    """Like `read_raw_text`, but yield `Block`s, which include the records if `keep_records`."""
    file_split = None if source is None else to_file_split(source)
    with file_split.offset_error_lines() if file_split else nullcontext():
        opened_input = open_input(file_split, encoding, column)
        if opened_input.input_format == "lines":
            blocks: Iterator[Block] = map(Block, to_line_blocks(file_split, opened_input.chunks))
        elif file_split and opened_input.input_format == "parquet":
            blocks = _read_parquet_blocks(file_split, column or TEXT_COLUMN, keep_records)
        else:
            blocks = _read_record_blocks(opened_input, column or TEXT_COLUMN, keep_records)
        line_number = 1
        for block in blocks:
            if not allow_nul:
                reject_nul_bytes(file_split, line_number, block.lines)
                line_number += block.lines.count("\n")
            yield block


def _read_record_blocks(source: OpenedInput, column: str, keep_records: bool) -> Iterator[Block]:
    texts: list[str] = []
    records: list[Record] = []
    character_count = 0

    def create_block() -> Block:
        # Replace lone surrogates such as \ud83d, which remain when a tool truncates an emoji.
        lines = _join_lines(texts).encode(errors="replace").decode()
        return Block(lines, records if keep_records else None)

    for line_number, record in read_records(source, [column]):
        texts.append(_to_text(source.file_split, line_number, column, record[column]))
        character_count += len(texts[-1])
        if keep_records:
            records.append(record)
        if character_count >= _BLOCK_CHARACTERS or len(texts) >= _MAX_BLOCK_RECORDS:
            yield create_block()
            texts, records, character_count = [], [], 0
    if texts:
        yield create_block()


def _read_parquet_blocks(file_split: FileSplit, column: str, keep_records: bool) -> Iterator[Block]:
    first_row = 1
    for batch in read_parquet_batches(file_split, [column], None if keep_records else ()):
        texts = batch[column].to_pylist()
        if set(map(type, texts)) != {str}:
            texts = [
                _to_text(file_split, row, column, text) for row, text in enumerate(texts, first_row)
            ]
        first_row += len(texts)
        if texts:
            yield Block(_join_lines(texts), batch if keep_records else None)


def _to_text(file_split: FileSplit | None, line_number: int, column: str, value: object) -> str:
    """Return a string `value` unchanged, and "" for a missing one. Other types are errors."""
    if isinstance(value, str):
        return value
    if value is None or value != value:  # pandas represents an empty cell as NaN
        return ""
    actual = f"a {type(value).__name__}" if isinstance(value, list | dict) else f"{value!r:.40}"
    reason = f"column {column!r} contains {actual}, not text"
    raise FileError(get_source_name(file_split), line_number, reason)


def _join_lines(texts: list[str]) -> str:
    return "\n".join([*(text.replace("\n", "\r") for text in texts), ""])
