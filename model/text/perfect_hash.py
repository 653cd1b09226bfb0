"""A perfect hash table from n-grams to 32-bit values. A look-up has two loads and no branch.

Keys are hashed into small buckets. Each bucket has a pilot: a hash seed that maps the bucket's keys
to free slots. A slot stores its key's fingerprint in the high 32 bits and the value in the low 32.
"""

import numpy as np

from ..native.branchless import select_value
from ..native.kernels import kernel
from ..native.prefetch import prefetch
from .hashing import reduce_hash

EMPTY_KEY = np.uint64(1)  # the key of the empty n-gram
_KEYS_PER_BUCKET = 3
_LOAD_FACTOR = 0.9
_EXTRA_SLOT_COUNT = 64
_PILOT_COUNT = 1 << 16  # A pilot is a uint16.
_FINGERPRINT_SHIFT = np.uint64(32)
# Stored tables depend on these three constants.
_KEY_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_KEY_SHIFT = np.uint64(29)
_SLOT_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)


@kernel(refcounts=True)
def extend_key(key: np.uint64, character: np.uint64) -> np.uint64:
    """Return the key of the n-gram `key` followed by `character`. Both may also be arrays."""
    product = (key + character) * _KEY_MULTIPLIER
    return product ^ (product >> _KEY_SHIFT)


@kernel(refcounts=False, forceinline=True)
def _compute_slot(key: np.uint64, pilot: int, slot_count: int) -> np.uint64:
    return reduce_hash(key * (_SLOT_MULTIPLIER + np.uint64(2 * pilot)), slot_count)


@kernel(refcounts=False, forceinline=True)
def locate_slot(
    pilots: np.ndarray, slots: np.ndarray, key: np.uint64
) -> tuple[np.uint64, np.uint32]:
    """Return the slot index and the fingerprint of `key`, and prefetch that slot."""
    slot = _compute_slot(key, pilots[reduce_hash(key, len(pilots))], len(slots))
    prefetch(slots, slot)
    return slot, np.uint32(key)


@kernel(refcounts=False, forceinline=True)
def read_slot_value(slots: np.ndarray, slot: np.uint64, fingerprint: np.uint32) -> np.uint32:
    """Return the value in `slot`, or 0 if the slot has another `fingerprint`."""
    entry = slots[slot]
    return select_value(entry >> _FINGERPRINT_SHIFT == fingerprint, np.uint32(entry), np.uint32(0))


@kernel(refcounts=False, forceinline=True)
def look_up_key(pilots: np.ndarray, slots: np.ndarray, key: np.uint64) -> np.uint32:
    """Return the value of `key`, or 0 if it is not in the table."""
    return read_slot_value(slots, *locate_slot(pilots, slots, key))


@kernel
def assign_slots(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the pilots, each key's slot index and the slot count. `keys` must be distinct."""
    slot_count = int(len(keys) / _LOAD_FACTOR) + _EXTRA_SLOT_COUNT
    pilots = np.zeros(len(keys) // _KEYS_PER_BUCKET + 1, np.uint16)
    buckets = np.array([np.int64(reduce_hash(key, len(pilots))) for key in keys])
    keys_by_bucket, bucket_sizes = np.argsort(buckets), np.bincount(buckets)
    bucket_ends = np.cumsum(bucket_sizes)
    slot_indices, is_occupied = np.empty(len(keys), np.int64), np.zeros(slot_count, np.bool_)
    for bucket in np.argsort(-bucket_sizes):  # the largest buckets first, while most slots are free
        members = keys_by_bucket[bucket_ends[bucket] - bucket_sizes[bucket] : bucket_ends[bucket]]
        for pilot in range(_PILOT_COUNT):
            assigned_count = 0
            for member in members:
                slot_indices[member] = _compute_slot(keys[member], pilot, slot_count)
                if is_occupied[slot_indices[member]]:
                    break
                is_occupied[slot_indices[member]] = True
                assigned_count += 1
            if assigned_count == len(members):
                pilots[bucket] = pilot
                break
            is_occupied[slot_indices[members[:assigned_count]]] = False
        else:
            raise RuntimeError("no pilot maps all keys of a bucket to free slots")
    return pilots, slot_indices, slot_count


def fill_slots(
    keys: np.ndarray, values: np.ndarray, slot_indices: np.ndarray, slot_count: int
) -> np.ndarray:
    """Return the slots for `keys` and `values`, given the results of `assign_slots`."""
    slots = np.zeros(slot_count, np.uint64)
    slots[slot_indices] = keys << _FINGERPRINT_SHIFT | values.astype(np.uint64)
    return slots
