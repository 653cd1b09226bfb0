"""Building an entry point's result from spans. Every kernel here needs the GIL."""

from typing import NamedTuple

import numpy as np

from .cpython import (
    Py_DecRef,
    PyByteArray_AsString,
    PyByteArray_FromStringAndSize,
    PyErr_CheckSignals,
    PyGC_Disable,
    PyGC_Enable,
    PyList_New,
    PyList_SetItem,
    PyLong_FromSsize_t,
)
from .interpreter import NULL
from .kernels import inline_kernel, signed, unsigned
from .memory import view_array
from .object_layout import LIST_ITEMS_OFFSET, TUPLE_ITEMS_OFFSET
from .string_cache import StringCache, get_or_create_string, prefetch_strings
from .text_groups import TextGroup, Texts, get_text_length
from .token_pool import allocate_named_tuple, build_token

_MAX_TAG_COUNT = 1 << 16  # Tag ids are uint16.
_PLACEHOLDER = -1  # Not NULL, and never dereferenced.
_TERM_FIELD_COUNT = 4


class TokenFormat(NamedTuple):
    """Which object `build_lists` creates for each span."""

    token_class: int  # a NamedTuple of (word, start, end) or (word, start, end, tag); NULL for str
    pool: np.ndarray  # the token pool of that class
    tag_names: int  # a borrowed tuple of str if the class has a tag, else NULL
    tag_ids: np.ndarray  # an index into `tag_names` for each span; not read without `tag_names`


@inline_kernel
def create_result(texts: Texts) -> int:
    """Return a new list with an unset item for each text of a batch, or NULL.

    For a single text, return a placeholder that `update_result` replaces.
    """
    return PyList_New(texts.text_count) if texts.is_batch else _PLACEHOLDER


@inline_kernel
def update_result(texts: Texts, result: int, group_result: int) -> int:
    """Return the result after one group. A batch is released on an error or a signal (Ctrl-C)."""
    if texts.is_batch and (not group_result or PyErr_CheckSignals()):
        Py_DecRef(result)
        return NULL
    return group_result


@inline_kernel
def build_span_bytes(spans: np.ndarray, tag_ids: np.ndarray) -> int:
    """Return a new bytearray with `spans` and then `tag_ids`, which may be empty, or NULL."""
    span_byte_count = spans.size * spans.itemsize
    result = PyByteArray_FromStringAndSize(NULL, span_byte_count + len(tag_ids) * tag_ids.itemsize)
    if result:
        address = PyByteArray_AsString(result)
        output_spans = view_array(address, (len(spans), 2), np.int32)
        for index in range(len(spans)):
            output_spans[index, 0], output_spans[index, 1] = spans[index, 0], spans[index, 1]
        output_ids = view_array(address + span_byte_count, (len(tag_ids),), np.uint16)
        for index in range(len(tag_ids)):
            output_ids[index] = tag_ids[index]
    return result


@inline_kernel
def build_lists(
    cache: StringCache,
    token_format: TokenFormat,
    group: TextGroup,
    codes: np.ndarray,
    spans: np.ndarray,
    keys: np.ndarray,
    result: int,
) -> int:
    """Build a list for each text of `group`. `keys` is scratch space with an item for each span.

    Return a single text's new list, or a batch's `result` with the lists stored in it, or NULL.
    """
    prefetch_strings(cache, codes, spans, keys)
    if not group.texts.is_batch:
        is_pooled = len(codes) < len(token_format.pool)
        return _build_list(cache, token_format, is_pooled, codes, spans, keys, signed(0), signed(0))
    was_gc_enabled = PyGC_Disable()  # The collector would traverse the new lists repeatedly.
    text_start = end_span = 0
    for index in range(group.start, group.end):
        text_end, start_span = text_start + get_text_length(group.texts, index), end_span
        while end_span < len(spans) and spans[unsigned(end_span), 0] < text_end:
            end_span += 1
        text_spans = spans[start_span:end_span]
        text_list = _build_list(
            cache, token_format, np.bool_(False), codes, text_spans, keys, start_span, text_start
        )
        if not text_list:
            result = NULL
            break
        PyList_SetItem(result, index, text_list)
        text_start = text_end + 1
    if was_gc_enabled:
        PyGC_Enable()
    return result


@inline_kernel
def _build_list(
    cache: StringCache,
    token_format: TokenFormat,
    is_pooled: bool,
    codes: np.ndarray,
    spans: np.ndarray,
    keys: np.ndarray,
    start_span: int,
    text_start: int,
) -> int:
    """Return a new list, or NULL. Token offsets are relative to `text_start`.

    `start_span` is the index of the first of `spans` in `keys` and in the tag ids.
    """
    token_class, pool, tag_names, tag_ids = token_format
    tags = view_array(tag_names + TUPLE_ITEMS_OFFSET, (_MAX_TAG_COUNT,), np.int64)
    new_list = PyList_New(len(spans))
    if not new_list:
        return NULL
    items_address = view_array(new_list + LIST_ITEMS_OFFSET, (1,), np.int64)[0]
    items = view_array(items_address, (len(spans),), np.int64)
    for index in range(len(spans)):
        start, end = signed(spans[index, 0]), signed(spans[index, 1])
        row = unsigned(start_span + index)
        item = get_or_create_string(cache, keys[row], codes, start, end)
        if token_class:
            tag = tags[tag_ids[row]] if tag_names else NULL
            item = build_token(
                pool, is_pooled, token_class, item, start - text_start, end - text_start, tag
            )
        if not item:
            Py_DecRef(new_list)
            return NULL
        items[index] = item
    return new_list


@inline_kernel
def build_term_list(
    cache: StringCache, term_class: int, codes: np.ndarray, terms: np.ndarray, keys: np.ndarray
) -> int:
    """Return a new list, or NULL. The fields of `term_class` are a str and a row of `terms`."""
    prefetch_strings(cache, codes, terms, keys)
    new_list = PyList_New(len(terms))
    for index in range(len(terms) if new_list else 0):
        term = allocate_named_tuple(term_class, _TERM_FIELD_COUNT)
        PyList_SetItem(new_list, index, term)
        fields = view_array(term + TUPLE_ITEMS_OFFSET, (_TERM_FIELD_COUNT,), np.int64)
        if term:
            start, end = signed(terms[index, 0]), signed(terms[index, 1])
            fields[0] = get_or_create_string(cache, keys[index], codes, start, end)
            for column in range(_TERM_FIELD_COUNT - 1):
                fields[column + 1] = PyLong_FromSsize_t(terms[index, column])
        if not (term and fields[0] and fields[1] and fields[2] and fields[3]):
            Py_DecRef(new_list)
            return NULL
    return new_list
