"""The only code that touches raw memory, CPython's object layout or numba's private API.

Passing a few arrays to a numba function takes longer than `fast` takes to segment a query. So the
segmenter's kernels reach their tables through one address, keep no array reference counts, and
create their Python results themselves. An error here corrupts memory instead of raising, so every
change must preserve these invariants:

1. An array that views raw memory does not own it. A pinned array is valid while its
   `PinnedRecord` is alive, a scratch buffer until `free_buffers`, and a stack array until the
   kernel that allocated it returns.
2. No index is bounds-checked. Every per-character buffer has the same length, and the text ends
   with a line feed, so reading the character after a token, or at index -1, stays in bounds.
3. A Python object is passed as its address. NULL means that an exception is set, and the caller
   must release what it owns and return NULL. Each function's docstring says who owns a reference.
4. Between `release_gil` and `acquire_gil`, a kernel must not allocate or free buffers, change a
   Python object or its reference count, or use the string cache.
5. Objects are written in place only at the offsets in `object_layout`, which checks them at import.

The modules `memory`, `cpython`, `object_layout` and `numba_adapter` are private to this package.
"""
