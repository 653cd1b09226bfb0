"""Reading an entry point's argument, a str or a tuple of str, in groups of consecutive texts."""

from typing import Any, NamedTuple

import numpy as np

from .cpython import (
    PyByteArray_AsString,
    PyByteArray_Size,
    PyTuple_GetItem,
    PyTuple_Size,
    PyUnicode_AsUCS4,
    PyUnicode_GetLength,
    get_object_address,
)
from .kernels import inline_kernel
from .memory import get_array_address, view_array

_BYTES_PER_SPAN = 8


class Texts(NamedTuple):
    source: int  # a borrowed reference: a tuple if `is_batch`, else the only text
    is_batch: bool
    text_count: int


class TextGroup(NamedTuple):
    """The texts with indices from `start` to `end` (exclusive), which are segmented together."""

    texts: Texts
    start: int
    end: int
    size: int  # their characters, plus one separator after each; 0 if TypeError is set


@inline_kernel
def wrap_texts(argument: Any, is_batch: bool) -> Texts:
    """If `is_batch`, `argument` must be a tuple. `select_group` checks the type of each text."""
    source = get_object_address(argument)
    return Texts(source, is_batch, PyTuple_Size(source) if is_batch else 1)


@inline_kernel
def _get_text(texts: Texts, index: int) -> int:
    return PyTuple_GetItem(texts.source, index) if texts.is_batch else texts.source


@inline_kernel
def get_text_length(texts: Texts, index: int) -> int:
    """Return the length of a text. If it is not a str, set TypeError and return -1."""
    return PyUnicode_GetLength(_get_text(texts, index))


@inline_kernel
def select_group(texts: Texts, start: int, target_size: int) -> TextGroup:
    """Take texts from index `start` until their size reaches `target_size` or none is left."""
    end, size, length = start, 0, 0
    while end < texts.text_count and size < target_size and length >= 0:
        length = get_text_length(texts, end)
        size, end = size + length + 1, end + 1
    return TextGroup(texts, start, end, size if length >= 0 else 0)


@inline_kernel
def unpack_text_and_spans(argument: Any) -> tuple[TextGroup, np.ndarray]:
    """Read a tuple of a str and a bytearray of int32 spans. Their types are not checked."""
    pair = get_object_address(argument)
    text, span_bytes = PyTuple_GetItem(pair, 0), PyTuple_GetItem(pair, 1)
    span_count = PyByteArray_Size(span_bytes) // _BYTES_PER_SPAN
    spans = view_array(PyByteArray_AsString(span_bytes), (span_count, 2), np.int32)
    return TextGroup(Texts(text, False, 1), 0, 1, PyUnicode_GetLength(text) + 1), spans


@inline_kernel
def copy_code_points(group: TextGroup, separator: int, codes: np.ndarray) -> None:
    """Fill `codes`, which has `group.size` items, with each text followed by `separator`."""
    position = 0
    for index in range(group.start, group.end):
        text = _get_text(group.texts, index)
        destination = get_array_address(codes) + position * codes.itemsize
        PyUnicode_AsUCS4(text, destination, group.size - position, 0)
        position = position + PyUnicode_GetLength(text) + 1 if group.texts.is_batch else group.size
        codes[position - 1] = separator
