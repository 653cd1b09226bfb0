"""Tokens as Arrow list arrays."""

import numpy as np
import pyarrow as pa

from ..errors import InputError
from ..tagging.spans import TaggedSpans
from .batch import SegmentedBatch

WORDS_TYPE = pa.list_(pa.string())
TOKEN_SCHEMA = pa.schema([("words", WORDS_TYPE), ("offsets", pa.list_(pa.list_(pa.int32())))])
TAG_FIELD = pa.field("tags", WORDS_TYPE)
MAX_STRING_BYTES = np.iinfo(np.int32).max  # in one array of the type `string`


def to_word_array(batch: SegmentedBatch) -> pa.StringArray:
    """Return the words of all texts of `batch` as one flat array."""
    utf8, byte_offsets = batch.to_utf8_words()
    if len(utf8) > MAX_STRING_BYTES:
        raise InputError("the words of one line exceed 2 GB, the limit of an Arrow string array")
    buffers = pa.py_buffer(byte_offsets.astype(np.int32)), pa.py_buffer(utf8)
    return pa.StringArray.from_buffers(len(batch.spans), *buffers)


def to_token_columns(batch: SegmentedBatch, tags: TaggedSpans | None = None) -> list[pa.ListArray]:
    """Return the columns of TOKEN_SCHEMA, and TAG_FIELD with `tags`. Each text is a row."""
    token_offsets, words = batch.get_token_offsets(), to_word_array(batch)
    text_starts = np.repeat(batch.texts.offsets[:-1].astype(np.int32), np.diff(token_offsets))
    spans = batch.spans - text_starts[:, None]
    pairs = pa.ListArray.from_arrays(np.arange(0, spans.size + 1, 2, dtype=np.int32), spans.ravel())
    tag_arrays = [] if tags is None else [pa.array(tags.tag_names, pa.string()).take(tags.tag_ids)]
    return [
        pa.ListArray.from_arrays(token_offsets, values) for values in (words, pairs, *tag_arrays)
    ]
