"""Convert records without a fixed schema to Arrow columns, and write tables of n-grams."""

import codecs
import json
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq

from ..errors import InputError
from .raw import Block

_CONVERSION_ERRORS = (pa.ArrowException, OverflowError, UnicodeError, RecursionError, TypeError)
_FORMULA_PREFIX = r"^([=+\-@＝＋－＠])"


def infer_block_schema(block: Block, text_column: str) -> pa.Schema:
    """Return the schema of the block's records. Plain lines have only `text_column`."""
    if block.records is None:
        return pa.schema([(text_column, pa.string())])
    if isinstance(block.records, pa.RecordBatch):
        return block.records.schema.remove_metadata()
    names = dict.fromkeys(name for record in block.records for name in record)
    return pa.schema(
        [(name, _infer_type(_get_column_values(block, name, text_column))) for name in names]
    )


def merge_schemas(schemas: Iterable[pa.Schema]) -> pa.Schema:
    """Return the union of `schemas`. A column with incompatible types becomes a string column."""
    types: dict[str, pa.DataType] = {}
    for schema in schemas:
        for name, data_type in zip(schema.names, schema.types, strict=True):
            if types.setdefault(name, data_type) != data_type:
                pair = [pa.schema([(name, option)]) for option in (types[name], data_type)]
                try:
                    types[name] = pa.unify_schemas(pair, promote_options="permissive").types[0]
                except pa.ArrowException:
                    types[name] = pa.string()
    return pa.schema(types)


def build_record_columns(block: Block, text_column: str, schema: pa.Schema) -> list[pa.Array]:
    """Return the block's records as the columns of `schema`, a result of `merge_schemas`."""
    columns = []
    for field in schema:
        is_arrow_column = (
            isinstance(block.records, pa.RecordBatch) and field.name in block.records.schema.names
        )
        if is_arrow_column and block.records[field.name].type == field.type:
            columns.append(block.records[field.name])
            continue
        values = _get_column_values(block, field.name, text_column)
        if field.type == pa.string():
            values = [value if value is None else _to_text(value) for value in values]
        try:
            columns.append(pa.array(values, field.type))
        except _CONVERSION_ERRORS as error:
            message = (
                f"the values of column {field.name!r} cannot be converted to one type: {error}"
            )
            raise InputError(message) from error
    return columns


def _get_column_values(block: Block, name: str, text_column: str) -> list[Any]:
    if block.records is None:
        lines = block.lines.split("\n")[:-1]
        return [line.removesuffix("\r") if name == text_column else None for line in lines]
    if isinstance(block.records, pa.RecordBatch):
        has_column = name in block.records.schema.names
        return block.records[name].to_pylist() if has_column else [None] * len(block.records)
    values = [record.get(name) for record in block.records]
    if name == text_column:
        return [value if isinstance(value, str) else None for value in values]
    return values


def _infer_type(values: Sequence[object]) -> pa.DataType:
    """Return the Arrow type of `values`, or the string type if Parquet cannot store them."""
    try:
        table = pa.table({"values": values})
        # Parquet has no type for {}, and its reader rejects a deeply nested schema.
        pq.write_table(table[:0], stream := pa.BufferOutputStream())
        pq.read_schema(pa.BufferReader(stream.getvalue()))
    except (*_CONVERSION_ERRORS, OSError):
        return pa.string()
    return table.schema.types[0]


def _to_text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text.encode(errors="replace").decode()


def write_ngrams(rows: pa.RecordBatchReader, file: BinaryIO, suffix: str) -> int:
    """Write `rows` as Parquet, CSV or TSV, according to `suffix`, and return the row count.

    In CSV and TSV, an n-gram that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    if suffix == ".parquet":
        writer = pq.ParquetWriter(file, rows.schema)
    else:
        if suffix == ".csv":  # Without a byte order mark, Excel assumes the system's code page.
            file.write(codecs.BOM_UTF8)
        # N-grams contain no punctuation, so they need no quoting and the apostrophe is unambiguous.
        delimiter = "," if suffix == ".csv" else "\t"
        options = csv.WriteOptions(delimiter=delimiter, quoting_style="none", quoting_header="none")
        writer = csv.CSVWriter(file, rows.schema, write_options=options)
    row_count = 0
    with writer:
        for batch in rows:
            if suffix != ".parquet":
                escaped = pc.replace_substring_regex(batch["ngram"], _FORMULA_PREFIX, r"'\1")
                batch = batch.set_column(0, "ngram", escaped)
            writer.write_batch(batch)
            row_count += len(batch)
    return row_count
