"""Hash functions for kernels.

All arithmetic is unsigned, because numba assumes that signed arithmetic never overflows.
"""

import numpy as np

from ..native.kernels import kernel

_HALF_BITS = np.uint64(32)


@kernel(refcounts=False, forceinline=True)
def update_hash(state: np.uint64, value: int) -> np.uint64:
    """Mix `value` into a strong 64-bit hash. Sentence hashes and the data split depend on this."""
    state = (state ^ np.uint64(value)) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> _HALF_BITS)) * np.uint64(0xD6E8FEB86659FD93)
    return state ^ (state >> np.uint64(29))


@kernel(refcounts=False, forceinline=True)
def reduce_hash(hash_value: np.uint64, size: int) -> np.uint64:
    """Map `hash_value` to an index below `size`, without a division."""
    return (hash_value >> _HALF_BITS) * np.uint64(size) >> _HALF_BITS


@kernel(refcounts=False, forceinline=True)
def hash_to_index(key: int, size: int) -> np.int64:
    """Hash an arbitrary integer `key` to an index below `size`."""
    return np.int64(reduce_hash(np.uint64(key) * np.uint64(0x9E3779B97F4A7C15), size))
