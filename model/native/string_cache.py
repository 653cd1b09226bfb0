"""A process-wide, direct-mapped cache of the str objects of short words.

Creating and freeing a str takes longer than `fast` takes to find the word. Only the GIL protects
the cache, so a free-threaded build bypasses it.
"""

import sysconfig
from typing import NamedTuple

import numpy as np

from .arrays import copy_to_huge_pages
from .cpython import Py_DecRef, Py_IncRef, PyUnicode_FromKindAndData
from .kernels import inline_kernel, signed, unsigned
from .memory import get_array_address, view_array
from .prefetch import prefetch

_ROW_BITS = 15
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio
_CODE_POINT_BITS = 21
_MAX_WORD_LENGTH = 3  # Three code points make an exact 63-bit key.
_UCS4_KIND = 4  # PyUnicode_4BYTE_KIND
_COLUMN_COUNT = 2
_KEY, _STRING = range(_COLUMN_COUNT)

# Each row owns one reference to its string. An empty row has key 0, which no word has.
_ROWS = copy_to_huge_pages({"rows": np.zeros((1 << _ROW_BITS, _COLUMN_COUNT), np.int64)})["rows"]


class StringCache(NamedTuple):
    rows: np.ndarray
    max_word_length: int  # 0 bypasses the cache: `rows` is then never written.


def get_string_cache() -> StringCache:
    is_free_threaded = sysconfig.get_config_var("Py_GIL_DISABLED")
    return StringCache(_ROWS, 0 if is_free_threaded else _MAX_WORD_LENGTH)


@inline_kernel
def _compute_key(codes: np.ndarray, start: int, length: int) -> int:
    """Pack the first three code points, each plus 1. A loop's exit would be mispredicted."""
    first = signed(codes[unsigned(start)]) + 1
    second = (signed(codes[unsigned(start + 1)]) + 1) * (length > 1)
    third = (signed(codes[unsigned(start + 1 + (length > 2))]) + 1) * (length > 2)
    return first | second << _CODE_POINT_BITS | third << 2 * _CODE_POINT_BITS


@inline_kernel
def _compute_row(key: int) -> np.uint64:
    return unsigned(key) * _HASH_MULTIPLIER >> unsigned(64 - _ROW_BITS)


@inline_kernel
def prefetch_strings(
    cache: StringCache, codes: np.ndarray, spans: np.ndarray, keys: np.ndarray
) -> None:
    """Write each span's key to `keys`. Prefetch all their rows, and then all their strings."""
    for index in range(len(spans)):
        start = signed(spans[index, 0])
        keys[index] = _compute_key(codes, start, spans[index, 1] - start)
        prefetch(cache.rows, unsigned(_COLUMN_COUNT) * _compute_row(keys[index]))
    for index in range(len(spans)):
        string = cache.rows[_compute_row(keys[index]), _STRING]
        prefetch(view_array(string, (1,), np.int64), unsigned(0))


@inline_kernel
def get_or_create_string(
    cache: StringCache, key: int, codes: np.ndarray, start: int, end: int
) -> int:
    """Return a new reference to the str of `codes[start:end]`, or NULL."""
    rows, row = cache.rows, _compute_row(key)
    is_cacheable = end - start <= cache.max_word_length
    if (rows[row, _KEY] == key) & is_cacheable:
        Py_IncRef(rows[row, _STRING])
        return rows[row, _STRING]
    data = get_array_address(codes) + start * codes.itemsize
    string = PyUnicode_FromKindAndData(_UCS4_KIND, data, end - start)
    if is_cacheable and string:
        Py_IncRef(string)
        Py_DecRef(rows[row, _STRING])
        rows[row, _KEY], rows[row, _STRING] = key, string
    return string
