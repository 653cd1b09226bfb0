"""The scratch buffers of one call. One allocation backs them all, since a call may be a query."""

from typing import Any, NamedTuple

import numpy as np

from .cpython import PyErr_NoMemory, PyMem_Free, PyMem_Malloc
from .interpreter import NULL
from .kernels import inline_kernel, signed
from .memory import get_array_address, view_array

_MAX_CHARACTER_COUNT = (1 << 31) - 1  # Spans are int32.
_BYTES_PER_CHARACTER = 24  # The sum over the fields from `spans` to `margins`.
_BYTES_PER_SPAN = 8
_BYTES_PER_CACHE_KEY = 8
_SEARCH_BYTES_PER_CHARACTER = 10  # for `search_spans` and `word_masks`
_TERM_FIELD_COUNT, _TERM_SCRATCH_ROW_COUNT = 3, 5
_BYTES_PER_TERM = 44  # The sum over the arrays of `TermBuffers`.


class Buffers(NamedTuple):
    """Uninitialised arrays with one row per character of a text, including its final line feed."""

    address: int  # NULL if the allocation failed. No other field may then be used.
    spans: np.ndarray  # int32 [n, 2]: the dictionary's matches, and later the tokens
    normalized: np.ndarray  # uint32: code points with case, width and script folded
    model_input: np.ndarray  # uint32: the code points that the model receives
    codes: np.ndarray  # uint32: the original code points
    classes: np.ndarray  # uint16: bit flags of each character's classes, and later the tag ids
    boundaries: np.ndarray  # uint8: the model's word starts, and later the boundary flags
    margins: np.ndarray  # uint8: the model's confidence in the gap before each character
    # The next two have no rows, except in search mode.
    search_spans: np.ndarray  # int32 [n, 2]: the tokens and the words that search mode adds
    word_masks: np.ndarray  # uint16: the lengths of the listed words that begin at each character
    # int64: each token's key in the string cache. It shares memory with `normalized` and
    # `model_input`, so it may be written only after their last use.
    cache_keys: np.ndarray


class OverflowBuffers(NamedTuple):
    """Replace two fields of `Buffers` when search mode finds more words than characters."""

    address: int
    search_spans: np.ndarray
    cache_keys: np.ndarray


class TermBuffers(NamedTuple):
    """Uninitialised arrays for `analyze_text`, with an item for each character and each span."""

    address: int
    cache_keys: np.ndarray
    terms: np.ndarray  # int32 [n, 3]
    scratch: np.ndarray  # int32 [5, n]
    codes: np.ndarray  # uint32, with an item for each character only


@inline_kernel
def allocate_buffers(size: int, is_search: bool) -> Buffers:
    """Allocate buffers for `size` characters. On failure, set MemoryError."""
    search_size = size if is_search else 0
    byte_count = size * _BYTES_PER_CHARACTER + search_size * _SEARCH_BYTES_PER_CHARACTER
    address = _allocate_block(byte_count, size <= _MAX_CHARACTER_COUNT)
    # This order keeps every array aligned to its item size.
    spans, end = _take_array(address, (size, 2), np.int32)
    normalized, end = _take_array(end, (size,), np.uint32)
    model_input, end = _take_array(end, (size,), np.uint32)
    codes, end = _take_array(end, (size,), np.uint32)
    classes, end = _take_array(end, (size,), np.uint16)
    boundaries, end = _take_array(end, (size,), np.uint8)
    margins, end = _take_array(end, (size,), np.uint8)
    search_spans, end = _take_array(end, (search_size, 2), np.int32)
    return Buffers(
        address,
        spans,
        normalized,
        model_input,
        codes,
        classes,
        boundaries,
        margins,
        search_spans,
        view_array(end, (search_size,), np.uint16),
        view_array(get_array_address(normalized), (size,), np.int64),
    )


@inline_kernel
def allocate_overflow_buffers(span_count: int) -> OverflowBuffers:
    """Allocate buffers for `span_count` words. On failure, set MemoryError."""
    address = _allocate_block(span_count * (_BYTES_PER_SPAN + _BYTES_PER_CACHE_KEY), True)
    search_spans, end = _take_array(address, (span_count, 2), np.int32)
    return OverflowBuffers(address, search_spans, view_array(end, (span_count,), np.int64))


@inline_kernel
def allocate_term_buffers(size: int, span_count: int) -> TermBuffers:
    """Allocate buffers for `size` characters and their spans. On failure, set MemoryError."""
    capacity = size + span_count
    address = _allocate_block(capacity * _BYTES_PER_TERM, capacity <= _MAX_CHARACTER_COUNT)
    cache_keys, end = _take_array(address, (capacity,), np.int64)
    terms, end = _take_array(end, (capacity, signed(_TERM_FIELD_COUNT)), np.int32)
    scratch, end = _take_array(end, (signed(_TERM_SCRATCH_ROW_COUNT), capacity), np.int32)
    return TermBuffers(address, cache_keys, terms, scratch, view_array(end, (size,), np.uint32))


@inline_kernel
def free_buffers(address: int) -> None:
    """Free the buffers that have this `address`."""
    PyMem_Free(address)


@inline_kernel
def _allocate_block(byte_count: int, is_within_limit: bool) -> int:
    return (PyMem_Malloc(byte_count) if is_within_limit else NULL) or PyErr_NoMemory()


@inline_kernel
def _take_array(address: int, shape: tuple[int, ...], dtype: Any) -> tuple[np.ndarray, int]:
    """Return the array that starts at `address`, and the address after its end."""
    array = view_array(address, shape, dtype)
    return array, address + array.size * array.itemsize
