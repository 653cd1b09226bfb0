"""Creating tokens, with a process-wide ring of recent ones that are reused once nobody holds them.

Allocating and freeing a named tuple takes about as long as `fast` takes to find its word. CPython's
`zip` and `enumerate` reuse their result tuples in the same way. Only the GIL protects the pool.
"""

import numpy as np

from .cpython import Py_DecRef, Py_IncRef, PyLong_FromSsize_t, PyObject_GC_UnTrack, PyTuple_New
from .interpreter import NULL
from .kernels import inline_kernel, unsigned
from .memory import view_array
from .object_layout import (
    IS_FREE_THREADED,
    TUPLE_HASH_OFFSET,
    TUPLE_ITEMS_OFFSET,
    TYPE_OFFSET,
    UNSET_HASH,
)

_SLOT_COUNT = 128
_TOKEN_FIELD_COUNT = 3  # A tagged token has one more.

# Each slot is NULL, or owns one reference to a token. The last item is the latest slot's index.
_SLOTS, _TAGGED_SLOTS = np.zeros((2, _SLOT_COUNT + 1), np.int64)


def get_token_pool(is_tagged: bool = False) -> np.ndarray:
    """Return a pool. Use it only for a text that is shorter, so that it retains no long word."""
    slots = _TAGGED_SLOTS if is_tagged else _SLOTS
    return slots[:0] if IS_FREE_THREADED else slots


@inline_kernel
def build_token(
    pool: np.ndarray, is_pooled: bool, token_class: int, word: int, start: int, end: int, tag: int
) -> int:
    """Return a new reference to a token, or NULL.

    It steals `word`, which may be NULL. `tag` is borrowed, and is NULL for a token without a tag.
    """
    field_count = _TOKEN_FIELD_COUNT + (tag != NULL)
    token = (
        _take_pooled_token(pool, token_class, field_count)
        if is_pooled
        else allocate_named_tuple(token_class, field_count)
    )
    start_object, end_object = PyLong_FromSsize_t(start), PyLong_FromSsize_t(end)
    if not (token and word and start_object and end_object):
        for reference in (token, word, start_object, end_object):
            Py_DecRef(reference)
        return NULL
    items = view_array(token + TUPLE_ITEMS_OFFSET, (field_count,), np.int64)
    if is_pooled:  # A pooled token's offsets are small ints, which are immortal.
        Py_DecRef(items[0])
    items[0], items[1], items[2] = word, start_object, end_object
    if tag:
        Py_IncRef(tag)
        Py_DecRef(items[_TOKEN_FIELD_COUNT])
        items[_TOKEN_FIELD_COUNT] = tag
    return token


@inline_kernel
def _take_pooled_token(pool: np.ndarray, token_class: int, field_count: int) -> int:
    """Return a new reference to a token that only the pool shares, or NULL."""
    slot = unsigned(pool[_SLOT_COUNT] + 1 & _SLOT_COUNT - 1)
    pool[_SLOT_COUNT], token = slot, pool[slot]
    if not token or view_array(token, (1,), np.uint32)[0] != 1:  # the reference count
        Py_DecRef(token)
        pool[slot] = token = allocate_named_tuple(token_class, field_count)
    elif TUPLE_HASH_OFFSET:
        view_array(token + TUPLE_HASH_OFFSET, (1,), np.int64)[0] = UNSET_HASH
    Py_IncRef(token)
    return token


@inline_kernel
def allocate_named_tuple(tuple_class: int, field_count: int) -> int:
    """Return a new instance whose items are NULL, or NULL. They may be set to str and int only."""
    instance = PyTuple_New(field_count)
    if instance:
        PyObject_GC_UnTrack(instance)  # Such items cannot form a reference cycle.
        # A named tuple has a tuple's layout, and its constructor is far slower than this.
        Py_IncRef(tuple_class)
        view_array(instance + TYPE_OFFSET, (1,), np.int64)[0] = tuple_class
    return instance
