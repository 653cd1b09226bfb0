"""File format names and detection. This module has no heavy imports, so the CLI starts quickly."""

import re
from pathlib import PurePath
from typing import Literal

CorpusFormat = Literal["auto", "plain", "slash", "underscore", "conllu", "bmes", "trees", "columns"]
OutputFormat = Literal["text", "jsonl", "parquet"]
GraphFormat = Literal["parquet", "conllu"]
InputFormat = Literal["lines", "jsonl", "json", "csv", "tsv", "parquet"]

COMPRESSION_SUFFIXES = (".gz", ".bz2", ".zst")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_FORMATS_BY_SUFFIX: dict[str, InputFormat] = {".csv": "csv", ".tsv": "tsv", ".parquet": "parquet"}
_JSON_OBJECT_START = re.compile(r'\s*\{\s*"[^"\n]*"\s*:')
_JSON_OBJECT_ARRAY_START = re.compile(r"\s*\[\s*\{")


def get_format_suffix(filename: str) -> str:
    """Return the lower-case suffix before any compression suffix: `.jsonl` for `a.JSONL.gz`."""
    path = PurePath(filename.lower())
    return PurePath(path.stem).suffix if path.suffix in COMPRESSION_SUFFIXES else path.suffix


def detect_input_format(filename: str, head: str = "") -> InputFormat:
    """Detect the format from `filename` and from `head`, the start of the file's text.

    The text is needed because JSONL files often have another suffix.
    """
    suffix, head = get_format_suffix(filename), head.removeprefix("\ufeff")
    if suffix in JSON_SUFFIXES:
        is_array = head.lstrip().startswith("[") if suffix == ".json" else None
        return "json" if is_array or _JSON_OBJECT_ARRAY_START.match(head) else "jsonl"
    return _FORMATS_BY_SUFFIX.get(suffix) or (
        "jsonl" if _JSON_OBJECT_START.match(head) else "lines"
    )
