"""Segmented records as Parquet."""

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..files.raw import Block
from ..files.records import resolve_column_names
from ..files.tables import build_record_columns
from .arrow import TAG_FIELD, TOKEN_SCHEMA, to_token_columns
from .batch import SegmentedBatch, SpanSource, find_tokens

_ORIGIN_SCHEMA = pa.schema([("file", pa.string()), ("row", pa.int64())])
_ROW_GROUP_BYTES = 1 << 25


def build_output_schema(input_schema: pa.Schema, with_origin: bool, pos: bool) -> pa.Schema:
    """Append the output's columns. An input column with one of their names is renamed."""
    added_fields = [*(_ORIGIN_SCHEMA if with_origin else ()), *TOKEN_SCHEMA]
    added_fields += [TAG_FIELD] if pos else []
    names = resolve_column_names(input_schema.names, [field.name for field in added_fields])
    return pa.schema([*zip(names, input_schema.types, strict=True), *added_fields])


def build_record_batch(
    segmenter: SpanSource,
    search: bool,
    pos: bool,
    text_column: str,
    input_schema: pa.Schema,
    block: Block,
) -> pa.RecordBatch:
    """Segment `block`, and return its records in the schema of `build_output_schema`."""
    spans, tags = find_tokens(segmenter, block.lines, search, pos)
    token_columns = to_token_columns(SegmentedBatch.from_lines(block.lines, spans), tags)
    columns = build_record_columns(block, text_column, input_schema)
    if block.origin:
        file_name, first_row = block.origin
        rows = np.arange(first_row, first_row + len(token_columns[0]))
        columns += [pa.repeat(file_name, len(rows)), pa.array(rows)]
    schema = build_output_schema(input_schema, bool(block.origin), pos)
    return pa.record_batch([*columns, *token_columns], schema=schema)


def write_batches(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    """Write `batches` as Parquet, holding one row group in memory at a time."""
    # The minimum and maximum of a list's items are slow to compute, and help no query.
    scalar_columns = [field.name for field in schema if not pa.types.is_nested(field.type)]
    options = {
        "write_statistics": scalar_columns,
        "use_dictionary": [*scalar_columns, "words.list.element", "tags.list.element"],
        "column_encoding": {"offsets.list.element.list.element": "DELTA_BINARY_PACKED"},
    }
    with pq.ParquetWriter(file, schema, **options) as writer:
        row_group, byte_count = [], 0
        for batch in batches:
            row_group.append(batch)
            byte_count += batch.nbytes
            if byte_count >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(row_group))
                row_group, byte_count = [], 0
        if row_group:
            writer.write_table(pa.Table.from_batches(row_group))
