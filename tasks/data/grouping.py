"""Divide a sequence into groups of similar size: sentences into shards, and shards into tasks."""

from collections.abc import Iterator, Sequence

import numpy as np

_HASH_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93)


def group_by_size[Item](
    items: Sequence[Item], sizes: Sequence[int] | np.ndarray, group_size: int
) -> Iterator[list[Item]]:
    """Yield consecutive groups, each ending as soon as its items' `sizes` reach `group_size`."""
    group, total_size = [], 0
    for item, size in zip(items, sizes, strict=True):
        group.append(item)
        total_size += size
        if total_size >= group_size:
            yield group
            group, total_size = [], 0
    if group:
        yield group


def find_chunk_boundaries(hashes: np.ndarray, sizes: np.ndarray, mean_size: int) -> list[int]:
    """Return the end index of each complete chunk. Items after the last end form no chunk yet.

    This is content-defined chunking: an item's hash decides whether a chunk ends with it, so an
    edit changes only nearby chunks. A chunk's size is from 0.25 to 2.5 times `mean_size`.
    """
    min_size, max_size = mean_size // 4, 5 * mean_size // 2
    ends = np.cumsum(sizes, dtype=np.int64)
    # Candidates are 0.75 * mean_size apart on average, and a chunk skips those before min_size.
    candidates = np.flatnonzero(hash_to_unit_interval(hashes, salt=1) < sizes / (0.75 * mean_size))
    boundaries, start_offset = list[int](), 0
    while True:
        min_index, max_index = ends.searchsorted([start_offset + min_size, start_offset + max_size])
        next_candidate = candidates[candidates.searchsorted(min_index) :][:1]
        last_index = int(next_candidate.min(initial=max_index))
        if last_index >= len(ends):
            return boundaries
        boundaries.append(last_index + 1)
        start_offset = ends[last_index]


def hash_to_unit_interval(numbers: np.ndarray, salt: int) -> np.ndarray:
    """Hash each number to a float from 0 to 1. Different salts give independent hashes."""
    hashes = numbers.astype(np.uint64) + np.uint64(salt)
    for multiplier in _HASH_MULTIPLIERS:
        hashes *= np.uint64(multiplier)
        hashes ^= hashes >> 32
    return hashes / 2.0**64
