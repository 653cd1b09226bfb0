"""A Bloom filter of the first three characters of each dictionary entry.

It rejects most positions of a text without a trie lookup. The first two characters select a
32-bit block, and the third selects two bits in it. A shorter entry is padded with _PADDING.
"""

import numpy as np

from ..native.kernels import inline_kernel, kernel, signed, unsigned
from ..text.hashing import hash_to_index, reduce_hash
from ..text.matching import ROOT, get_child_node, prefetch_node
from .normalization import CODE_POINT_BITS

_PADDING = np.uint32(0)
_MIN_BLOCK_COUNT = 256
_HASH_BITS = 32
_BIT_INDEX_BITS = 5
_BIT_INDEX_MASK = (1 << _BIT_INDEX_BITS) - 1
_THIRD_CHARACTER_MULTIPLIER = 613


def allocate_prefix_filter(entry_count: int) -> np.ndarray:
    """Return an empty filter. For an `entry_count` of 0, it has no blocks and cannot be filled."""
    return np.zeros(max(_MIN_BLOCK_COUNT, entry_count) if entry_count else 0, np.uint32)


@inline_kernel
def _hash_pair(prefix_filter: np.ndarray, first: int, second: int) -> tuple[np.uint64, int]:
    """Return the block index and the hash of two characters."""
    pair_hash = hash_to_index(signed(first) << CODE_POINT_BITS | signed(second), 1 << _HASH_BITS)
    return reduce_hash(unsigned(pair_hash) << unsigned(_HASH_BITS), len(prefix_filter)), pair_hash


@inline_kernel
def _compute_mask(pair_hash: int, third: int) -> int:
    bits = pair_hash + signed(third) * _THIRD_CHARACTER_MULTIPLIER
    return 1 << (bits & _BIT_INDEX_MASK) | 1 << (bits >> _BIT_INDEX_BITS & _BIT_INDEX_MASK)


@kernel
def insert_prefixes(prefix_filter: np.ndarray, codes: np.ndarray, offsets: np.ndarray) -> None:
    """Add the normalised entries that `codes` and `offsets` pack."""
    for index in range(len(offsets) - 1):
        start, length = offsets[index], offsets[index + 1] - offsets[index]
        second = codes[start + 1] if length > 1 else _PADDING
        third = codes[start + 2] if length > 2 else _PADDING
        block, pair_hash = _hash_pair(prefix_filter, codes[start], second)
        prefix_filter[block] |= _compute_mask(pair_hash, third)


@inline_kernel
def find_prefix_matches(
    entries: np.ndarray,
    prefix_filter: np.ndarray,
    has_single_characters: int,
    normalized: np.ndarray,
    matches: np.ndarray,
) -> int:
    """Write each position at which an entry may begin to `matches[:, 0]`, and return the count.

    It also prefetches the rows of `entries` that `apply_dictionary` will read first.
    """
    match_count, last = unsigned(0), len(normalized) - 1
    for position in range(last if len(prefix_filter) else 0):
        block, pair_hash = _hash_pair(prefix_filter, normalized[position], normalized[position + 1])
        pair_mask = _compute_mask(pair_hash, _PADDING)
        triple_mask = _compute_mask(pair_hash, normalized[min(position + 2, last)])
        bits = prefix_filter[block]
        is_match = (bits & pair_mask == pair_mask) | (bits & triple_mask == triple_mask)
        if has_single_characters:
            block, pair_hash = _hash_pair(prefix_filter, normalized[position], _PADDING)
            single_mask = _compute_mask(pair_hash, _PADDING)
            is_match |= prefix_filter[block] & single_mask == single_mask
        matches[match_count, 0] = position
        match_count += unsigned(is_match)
    for index in range(signed(match_count)):
        position = signed(matches[index, 0])
        pair_node = get_child_node(
            get_child_node(ROOT, normalized[position]), normalized[position + 1]
        )
        prefetch_node(entries, pair_node)
        prefetch_node(entries, get_child_node(pair_node, normalized[min(position + 2, last)]))
    return signed(match_count)
