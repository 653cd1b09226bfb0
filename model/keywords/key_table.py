"""A read-only hash table from word keys to numbers, which numpy alone can build."""

from typing import NamedTuple

import numpy as np

from ..native.kernels import inline_kernel, unsigned
from ..text.hashing import reduce_hash
from ..text.packing import lengths_to_offsets


class KeyTable(NamedTuple):
    """Keys are uniformly distributed, so the high bits of sorted keys select a small bucket."""

    keys: np.ndarray  # uint64, sorted
    bucket_offsets: np.ndarray  # int32: bucket i has the keys from this index on
    values: np.ndarray  # float32: one for each key, and then the default for all other keys


def build_key_table(keys: np.ndarray, values: np.ndarray, default: float) -> KeyTable:
    """Among equal keys, the first one applies."""
    keys, indices = np.unique(keys, return_index=True)
    bucket_count = len(keys) + 1
    buckets = reduce_hash.py_func(keys, bucket_count).astype(np.int64)
    bucket_offsets = lengths_to_offsets(np.bincount(buckets, minlength=bucket_count))
    values = np.append(values[indices], default)
    return KeyTable(keys, bucket_offsets.astype(np.int32), values.astype(np.float32))


@inline_kernel
def look_up_value(
    keys: np.ndarray, bucket_offsets: np.ndarray, values: np.ndarray, key: np.uint64
) -> float:
    bucket = reduce_hash(key, len(bucket_offsets) - 1)
    for index in range(bucket_offsets[bucket], bucket_offsets[bucket + unsigned(1)]):
        if keys[unsigned(index)] == key:
            return values[unsigned(index)]
    return values[len(keys)]
