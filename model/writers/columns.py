"""Segmenting a string column of Arrow, Polars or pandas into an Arrow list array."""

from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..text.packing import PackedStrings, encode, lengths_to_offsets
from .arrow import MAX_STRING_BYTES, WORDS_TYPE, to_word_array
from .batch import SegmentedBatch, SpanSource

_SLICE_BYTES = 1 << 19  # Rows are segmented in slices of about this size, which bounds the buffers.
_STRING_TYPES = (pa.string(), pa.large_string(), pa.string_view())
_EMPTY, _NEWLINE = pa.scalar("", pa.large_string()), pa.scalar("\n", pa.large_string())


def segment_column(segmenter: SpanSource, column: Any, search: bool) -> pa.Array | pa.ChunkedArray:
    """Return each row's words. The result is chunked only if it exceeds an array's limit."""
    slices = [
        _segment_slice(segmenter, strings, search)
        for chunk in _to_string_column(column).chunks
        for strings in _split_by_size(chunk)
    ]
    result = pa.chunked_array(slices, WORDS_TYPE)
    return result.combine_chunks() if result.nbytes <= MAX_STRING_BYTES else result


def _to_string_column(column: Any) -> pa.ChunkedArray:
    if isinstance(column, str | bytes | dict) or hasattr(column, "columns"):
        actual = type(column).__name__
        raise TypeError(f"array must be one column of strings, but is a {actual}")
    # pandas has a stream too, but it is exported with NaN as a float instead of a null.
    is_stream = hasattr(column, "__arrow_c_stream__") and not hasattr(column, "iloc")
    try:
        array = pa.chunked_array(column) if is_stream else pa.array(column, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, TypeError) as error:
        raise TypeError(f"array must be one column of strings and nulls: {error}") from None
    if array.null_count == len(array):  # pandas gives an empty CSV column the type float64
        return pa.chunked_array([pa.nulls(len(array), pa.large_string())])
    chunks = array.chunks if isinstance(array, pa.ChunkedArray) else [array]
    is_dictionary = pa.types.is_dictionary(array.type)
    if (array.type.value_type if is_dictionary else array.type) not in _STRING_TYPES:
        raise TypeError(f"array must be a column of strings, but has the type {array.type}")
    return pa.chunked_array(
        chunk.dictionary.cast(pa.large_string()).take(chunk.indices)
        if is_dictionary
        else chunk.cast(pa.large_string())
        for chunk in chunks
    )


def _split_by_size(strings: pa.Array) -> list[pa.Array]:
    row_ends = np.cumsum(pc.binary_length(strings).fill_null(0).to_numpy() + 1)
    starts = np.flatnonzero(np.diff(row_ends // _SLICE_BYTES, prepend=-1))
    return [strings[start:end] for start, end in pairwise([*starts.tolist(), len(strings)])]


def _segment_slice(segmenter: SpanSource, strings: pa.Array, search: bool) -> pa.ListArray:
    texts = strings.fill_null(_EMPTY)
    single_list = pa.LargeListArray.from_arrays([0, len(texts)], texts)
    joined = pc.binary_join(single_list, _NEWLINE)[0].as_py()
    offsets = lengths_to_offsets(pc.utf8_length(texts).to_numpy() + 1)
    batch = SegmentedBatch(PackedStrings(encode(joined), offsets), segmenter.spans(joined, search))
    null_mask = strings.is_null() if strings.null_count else None
    return pa.ListArray.from_arrays(batch.get_token_offsets(), to_word_array(batch), mask=null_mask)
