"""An input record's own columns, as the first part of a JSONL output line."""

import base64
import json
from datetime import date, time

from ..files.records import Record, resolve_column_names


def rename_conflicting_columns(record: Record, reserved_names: set[str]) -> Record:
    """Return `record` with a new name for each column that is in `reserved_names`."""
    if reserved_names.isdisjoint(record):
        return record
    return dict(
        zip(resolve_column_names(list(record), reserved_names), record.values(), strict=True)
    )


def _to_json_string(value: object) -> str:
    """Convert a value whose Parquet type has no JSON equivalent."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date | time) else str(value)


_encode_json = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_to_json_string).encode


def encode_record_prefix(record: Record) -> bytes:
    """Encode `record` as a JSON object without its closing brace. NaN and infinity become null."""
    try:
        text = _encode_json(record)
    except ValueError:
        nonstandard_json = json.dumps(record, default=_to_json_string)
        text = _encode_json(json.loads(nonstandard_json, parse_constant=lambda name: None))
    return text[:-1].encode(errors="backslashreplace")
