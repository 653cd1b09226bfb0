"""Writing segmented text to a file as lines, JSONL or Parquet. A record keeps its other columns."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, BinaryIO

from ..errors import InputError, Parameter
from ..files.formats import OutputFormat
from ..files.paths import InputPath
from ..files.raw import TEXT_COLUMN, Block, read_raw_blocks
from ..files.records import Record
from .batch import SpanSource
from .formatting import format_lines
from .json_records import encode_record_prefix, rename_conflicting_columns

MapFunction = Callable[[Callable[[Block], Any], Iterable[Block]], Iterable[Any]]


def check_token_options(search: bool, pos: bool) -> None:
    if search and pos:
        reason = " cannot be combined: the overlapping words of search mode have no tags"
        raise InputError((Parameter("pos"), " and ", Parameter("search"), reason))


@dataclass(frozen=True)
class FileWriter:
    format: OutputFormat
    search: bool = False
    text_column: str = TEXT_COLUMN
    input_schema: Any = None  # The records' Arrow schema. If None, it is inferred from them.
    with_origin: bool = False  # Whether the blocks have an `origin`, which adds `file` and `row`.
    pos: bool = False  # Whether to write each word's part-of-speech tag.

    def __post_init__(self) -> None:
        check_token_options(self.search, self.pos)

    def read_blocks(
        self, paths: Iterable[InputPath | None], encoding: str | None, column: str | None
    ) -> Iterator[Block]:
        """Yield the blocks of `paths` for `write`. The path None means standard input."""
        for path in paths:
            yield from read_raw_blocks(path, encoding, column, self.format != "text")

    def write(
        self,
        file: BinaryIO,
        segmenter: SpanSource,
        blocks: Iterable[Block],
        map_function: MapFunction = map,
    ) -> None:
        """Segment `blocks` into `file`. `map_function` may be parallel, but must keep the order."""
        if self.pos:
            segmenter.tag_spans("")  # Report a missing tagger before reading or writing anything.
        if self.format == "parquet":
            self._write_parquet(file, segmenter, blocks, map_function)
            return
        for output in map_function(partial(self._format_block, segmenter), blocks):
            file.write(output)
            file.flush()

    def _format_block(self, segmenter: SpanSource, block: Block) -> bytes:
        output = format_lines(segmenter, self.format, self.search, block.lines, self.pos)
        if self.format == "text" or (block.records is None and block.origin is None):
            return output
        lines = output.split(b"\n")[:-1]
        prefixes = map(encode_record_prefix, _generate_records(block, len(lines), self.pos))
        return b"".join(
            b"%s, %s\n" % (prefix, line[1:])  # without the line's opening brace
            for prefix, line in zip(prefixes, lines, strict=True)
        )

    def _write_parquet(
        self,
        file: BinaryIO,
        segmenter: SpanSource,
        blocks: Iterable[Block],
        map_function: MapFunction,
    ) -> None:
        # Imported here, so that segmenting plain text never imports pyarrow.
        from ..files.tables import infer_block_schema, merge_schemas
        from .parquet import build_output_schema, build_record_batch, write_batches

        with tempfile.TemporaryFile() as spool:
            schema = self.input_schema
            if schema is None:  # Parquet needs the schema first, and a pipe can be read only once.
                spooled_blocks = _copy_to_spool(blocks, spool)
                schema = merge_schemas(
                    infer_block_schema(block, self.text_column) for block in spooled_blocks
                )
                blocks = _read_spool(spool)
            build = partial(
                build_record_batch, segmenter, self.search, self.pos, self.text_column, schema
            )
            output_schema = build_output_schema(schema, self.with_origin, self.pos)
            write_batches(file, output_schema, map_function(build, blocks))


def _copy_to_spool(blocks: Iterable[Block], spool: IO[bytes]) -> Iterator[Block]:
    for block in blocks:
        pickle.dump(block, spool)
        yield block


def _read_spool(spool: IO[bytes]) -> Iterator[Block]:
    end = spool.tell()
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)


def _generate_records(block: Block, line_count: int, pos: bool) -> Iterator[Record]:
    """Yield each line's input columns, with `file` and `row` if the block has an origin."""
    records = [{}] * line_count if block.records is None else block.records
    reserved_names = {"words", "offsets", *(("file", "row") if block.origin else ())}
    reserved_names |= {"tags"} if pos else set()
    file_name, first_row = block.origin or ("", 0)
    record_list = records if isinstance(records, list) else records.to_pylist()
    for row, record in enumerate(record_list, first_row):
        record = rename_conflicting_columns(record, reserved_names)
        yield record | {"file": file_name, "row": row} if block.origin else record
